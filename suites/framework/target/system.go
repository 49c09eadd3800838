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
	// URL is that of Prometheus, or of the Git server that Argo CD or Flux can read. A PUT of manifests to URL/NAME
	// commits them to the branch main of the repository at that address, and answers with the commit's hash.
	URL string
	// AnalysisTemplate is the YAML that judges a canary by what Prometheus scrapes on this cell.
	AnalysisTemplate string
}
