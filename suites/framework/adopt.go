package framework

import (
	"slices"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/traffic"
)

// adoptedRevisionLabel takes the place of the framework's own labels, which an adopted Rollout may use otherwise.
const adoptedRevisionLabel = "trueweight.test/revision"

// Adoption is a Rollout that was written elsewhere. It is in the spec's namespace, and its pods are made from PodTemplate.
type Adoption struct {
	Rollout *rolloutsv1.Rollout
	// Stable and Canary are the Services that have those roles after the first deploy. Env.Add must bring them.
	Stable, Canary string
	OnDemand       bool
}

// Adopt makes a Rollout the spec's App, in place of the default one and its route. Of the neighbours, only OtherHost
// stays. Call it first, and then AdoptRoute for at least one route that the App is to Manage.
func (e *Env) Adopt(adoption Adoption) *App {
	e.keepOnlyOtherHost()
	a := e.AddApp(adoption.Rollout.Name)
	a.StableService, a.CanaryService, a.onDemand = adoption.Stable, adoption.Canary, adoption.OnDemand
	a.Rollout, a.adopted = adoption.Rollout.DeepCopy(), adoption.Rollout.Spec.Template.DeepCopy()
	a.Rollout.Spec.Template, a.Strategy = a.podTemplate(FirstRevision), a.Rollout.Spec.Strategy.Canary.DeepCopy()
	if a.Strategy.StableService != "" {
		a.Strategy.PingPong = nil // The routes then hold the two Services that keep their roles.
	}
	for _, step := range a.Strategy.Steps {
		if step.Experiment != nil {
			for _, template := range step.Experiment.Templates {
				a.arms = append(a.arms, template.Name)
			}
		}
	}
	e.App = a
	return a
}

func (a *App) podTemplate(revision string, args ...string) corev1.PodTemplateSpec {
	if a.adopted == nil {
		return PodTemplate(a.env.Target.BackendImage, a.Name, revision, slices.Concat(a.args, args)...)
	}
	template := a.adopted.DeepCopy()
	template.Labels[adoptedRevisionLabel] = revision
	// Of two flags with one name, the last counts.
	container := &template.Spec.Containers[0]
	container.Args = slices.Concat(container.Args, []string{"--revision", revision}, args)
	return *template
}

func (a *App) podLabels(revision string) map[string]string {
	if a.adopted == nil {
		return podLabels(a.Name, revision)
	}
	return map[string]string{adoptedRevisionLabel: revision}
}

// AdoptRoute adds a route that was written elsewhere, in one of the spec's namespaces and with no parents.
// It stays off the Gateway until Attach.
func (e *Env) AdoptRoute(kind Kind, written *gatewayv1.HTTPRoute) *Route {
	r := e.AddRoute(kind, written.Name)
	r.HTTPRoute, r.detached = *written.DeepCopy(), true
	return r
}

// Attach puts an adopted route on the Gateway, or any other before Open does.
func (r *Route) Attach() {
	r.detached = false
	r.attach()
}

// Traffic describes a probe for any rule of an adopted route.
type Traffic struct {
	Name    string
	Request traffic.Request
	// App is nil for a neighbour. Otherwise the probe follows its split, unless ForHeaders says that a header step diverts it.
	App        *App
	ForHeaders bool
	// Also names the apps that may answer, besides App.
	Also []string
}

// AddTraffic is AddNeighbour, Follow or Watch, for a probe that may begin at once and so cannot be adjusted afterwards.
func (e *Env) AddTraffic(t Traffic) *Probe {
	probe := &Probe{Name: t.Name, Request: t.Request, Also: t.Also, app: t.App, follows: t.App != nil && !t.ForHeaders}
	if a := t.App; a != nil {
		probe.split, a.probes = a.Split(0), append(a.probes, probe)
	}
	return e.addProbe(probe)
}

// Named gives the app's next action another name, in results and messages.
func (a *App) Named(action string) *App {
	a.nextAction = action
	return a
}
