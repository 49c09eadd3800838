package decide

import (
	"cmp"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// destinations returns the weighted Services of the running experiment.
//
// The controller records a Service's name only in the reconcile that creates it, and loses it for good if the next
// one starts from a stale cache. It lists the weighted templates in order, so a lost name follows from the step.
func (c *Call) destinations(given []v1alpha1.WeightDestination) []route.Destination {
	// A template's weight of 0 arrives as nil, so leaving those out of both lists keeps them in step.
	given = slices.DeleteFunc(slices.Clone(given), func(d v1alpha1.WeightDestination) bool { return d.Weight == 0 })
	names := c.experimentServices()
	var list []route.Destination
	for i, d := range given {
		if d.ServiceName == "" && len(names) == len(given) {
			d.ServiceName = names[i]
		}
		list = append(list, route.Destination{Service: d.ServiceName, Weight: int64(d.Weight)})
	}
	return list
}

// experimentServices returns the names that the controller gives the Services of the current step's weighted templates.
func (c *Call) experimentServices() []string {
	reached, experiment := c.reachedSteps(), c.Rollout.Status.Canary.CurrentExperiment
	if len(reached) == 0 || reached[len(reached)-1].Experiment == nil || experiment == "" {
		return nil
	}
	var names []string
	for _, template := range reached[len(reached)-1].Experiment.Templates {
		if template.Weight == nil || *template.Weight == 0 {
			continue
		}
		service := cmp.Or(template.Service, &v1alpha1.TemplateService{})
		names = append(names, cmp.Or(service.Name, experiment+"-"+template.Name))
	}
	return names
}
