package decide

import (
	"cmp"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// arm is a weighted template of an experiment, under the name that the controller gives its Service.
type arm struct {
	template string
	route.Destination
}

// arms returns those of the current step.
func (c *Call) arms() []arm {
	step, experiment := c.currentStep(), c.Rollout.Status.Canary.CurrentExperiment
	if step == nil || step.Experiment == nil || experiment == "" {
		return nil
	}
	var arms []arm
	for _, template := range step.Experiment.Templates {
		if template.Weight != nil && *template.Weight > 0 {
			service := cmp.Or(template.Service, &v1alpha1.TemplateService{})
			arms = append(arms, arm{template.Name, route.Destination{Service: cmp.Or(service.Name, experiment+"-"+template.Name), Weight: int64(*template.Weight)}})
		}
	}
	return arms
}

// destinations returns the experiment's Services that the controller asks for.
//
// It records a Service's name only in the reconcile that creates it, and loses it for good if the next
// one starts from a stale cache. It lists the weighted templates in order, so a lost name follows from the step.
func (c *Call) destinations(given []v1alpha1.WeightDestination) []route.Destination {
	// A template's weight of 0 arrives as nil, so leaving those out of both lists keeps them in step.
	given = slices.DeleteFunc(slices.Clone(given), func(d v1alpha1.WeightDestination) bool { return d.Weight == 0 })
	arms := c.arms()
	var list []route.Destination
	for i, d := range given {
		if d.ServiceName == "" && len(arms) == len(given) {
			d.ServiceName, d.Weight = arms[i].Service, int32(arms[i].Weight)
		}
		list = append(list, route.Destination{Service: d.ServiceName, Weight: int64(d.Weight)})
	}
	return list
}

// chooseArms returns the experiment's Services that get traffic, and whether one that is on the route has to leave it.
// The controller says nothing of an experiment's end while stable is short of pods, so the Experiment itself is read.
func (p *planning) chooseArms() (chosen []route.Destination, leave bool) {
	arms, onRoute := p.arms(), p.armsOnRoute()
	switch {
	case p.stopped() || p.released():
	case p.Method == SetWeight:
		chosen = slices.Clone(p.Split.Experiments)
	case p.Phase == Advancing:
		for _, a := range arms {
			if slices.Contains(onRoute, a.Service) {
				chosen = append(chosen, a.Destination)
			}
		}
	}
	chosen = slices.DeleteFunc(chosen, func(d route.Destination) bool {
		if d.Service == "" {
			return p.Repeated // The step that would give the name has passed.
		}
		running, err := p.facts.RunningArms()
		return err == nil && !slices.ContainsFunc(arms, func(a arm) bool { return a.Service == d.Service && slices.Contains(running, a.template) })
	})
	return chosen, slices.ContainsFunc(onRoute, func(service string) bool {
		return !slices.ContainsFunc(chosen, func(d route.Destination) bool { return d.Service == service })
	})
}

func (p *planning) armsOnRoute() []string {
	return slices.DeleteFunc(p.record.Added(), func(service string) bool { return service == p.Subject.Canary })
}
