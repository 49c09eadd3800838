package target

// System is a program of a platform besides the gateway and Argo Rollouts. It runs only if a selected spec needs it.
type System string

// The systems.
const (
	ArgoCD     System = "argo-cd"
	Flux       System = "flux"
	Prometheus System = "prometheus"
)

// Access is how a spec uses a running system.
type Access struct {
	// URL is that of Prometheus, or of the Git server that Argo CD or Flux can read, as the cluster's programs reach it.
	URL string
	// Entry is the same server as specs reach it. A PUT of manifests to Entry/NAME commits them to the branch main of
	// the repository URL/NAME, and answers with the commit's hash.
	Entry string
	// AnalysisTemplate is the YAML that judges a canary by what Prometheus scrapes on this cell.
	AnalysisTemplate string
}
