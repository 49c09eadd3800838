package framework

import (
	"slices"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

// Step is one step of a canary.
type Step = rolloutsv1.CanaryStep

// Weight returns a setWeight step.
func Weight(weight int32) Step { return Step{SetWeight: &weight} }

// Pause returns a step that waits for Promote.
func Pause() Step { return Step{Pause: &rolloutsv1.RolloutPause{}} }

// Pauses returns a setWeight step and a pause for each weight.
func Pauses(weights ...int32) []Step {
	var steps []Step
	for _, weight := range weights {
		steps = append(steps, Weight(weight), Pause())
	}
	return steps
}

// Scale returns a step that gives the canary pods, whatever its weight.
func Scale(replicas int32) Step {
	return Step{SetCanaryScale: &rolloutsv1.SetCanaryScale{Replicas: &replicas}}
}

// HeaderRoute returns a step that sends requests with a matching header to the canary.
func HeaderRoute(name, header string, value rolloutsv1.StringMatch) Step {
	return Step{SetHeaderRoute: &rolloutsv1.SetHeaderRoute{
		Name: name, Match: []rolloutsv1.HeaderRoutingMatch{{HeaderName: header, HeaderValue: &value}},
	}}
}

// managedRoutes adds the names of header and mirror steps to those that the spec listed.
func managedRoutes(strategy *rolloutsv1.CanaryStrategy) []rolloutsv1.MangedRoutes {
	routes := strategy.TrafficRouting.ManagedRoutes
	add := func(name string) {
		if route := (rolloutsv1.MangedRoutes{Name: name}); !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
	}
	for _, step := range strategy.Steps {
		if step.SetHeaderRoute != nil {
			add(step.SetHeaderRoute.Name)
		}
		if step.SetMirrorRoute != nil {
			add(step.SetMirrorRoute.Name)
		}
	}
	return routes
}
