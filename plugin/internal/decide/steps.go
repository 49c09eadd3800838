package decide

import (
	"errors"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// stepIndex allows for an index of 0, which arrives as nil.
func (c *Call) stepIndex() int { return max(0, int(ptr.Deref(c.Rollout.Status.CurrentStepIndex, 0))) }

// currentStep is nil once all steps are done.
func (c *Call) currentStep() *v1alpha1.CanaryStep {
	if steps := c.strategy().Steps; c.stepIndex() < len(steps) {
		return &steps[c.stepIndex()]
	}
	return nil
}

// reachedSteps returns the steps up to and including the current one.
func (c *Call) reachedSteps() []v1alpha1.CanaryStep {
	steps := c.strategy().Steps
	return steps[:min(c.stepIndex()+1, len(steps))]
}

// actions returns a step's header and mirror actions. One without a match is a removal.
func actions(step v1alpha1.CanaryStep) []route.Step {
	var list []route.Step
	if h := step.SetHeaderRoute; h != nil {
		list = append(list, route.Step{Name: h.Name, Headers: h.Match})
	}
	if m := step.SetMirrorRoute; m != nil {
		action := route.Step{Name: m.Name, Mirror: m.Match, Percent: 100}
		if m.Percentage != nil {
			action.Percent = int64(*m.Percentage)
		}
		list = append(list, action)
	}
	return list
}

func isRemoval(step route.Step) bool { return len(step.Headers) == 0 && !step.IsMirror() }

// additions returns every action that adds rules.
func additions(steps []v1alpha1.CanaryStep) []route.Step {
	var list []route.Step
	for _, step := range steps {
		list = append(list, slices.DeleteFunc(actions(step), isRemoval)...)
	}
	return list
}

// stepsInForce replays the steps reached so far. The controller calls for each only once, and not at all while
// stable is short of pods, so this is what brings back a rule that was lost or never written.
func (c *Call) stepsInForce() []route.Step {
	var inForce []route.Step
	origin := map[string]int{}
	reached := c.reachedSteps()
	for i, step := range reached {
		for _, action := range actions(step) {
			inForce = slices.DeleteFunc(inForce, func(s route.Step) bool { return s.Name == action.Name })
			if !isRemoval(action) {
				inForce, origin[action.Name] = append(inForce, action), i
			}
		}
	}
	for i, step := range inForce {
		inForce[i].Optional = step.IsMirror() && c.othersMayMirror()
		if index := origin[step.Name]; step.IsMirror() && reached[index].SetMirrorRoute.Percentage == nil {
			inForce[i].Percent, inForce[i].Denied = c.storedPercent(index, step.Name)
		}
	}
	slices.SortStableFunc(inForce, c.byPrecedence)
	return inForce
}

// everyStep returns one header step and one mirror step of each name that the Rollout has.
func (c *Call) everyStep() (each []route.Step) {
	for _, step := range additions(c.strategy().Steps) {
		if !slices.ContainsFunc(each, func(s route.Step) bool { return s.Name == step.Name && s.IsMirror() == step.IsMirror() }) {
			each = append(each, step)
		}
	}
	slices.SortStableFunc(each, c.byPrecedence)
	return each
}

func (c *Call) byPrecedence(a, b route.Step) int {
	managed := ptr.Deref(c.strategy().TrafficRouting, v1alpha1.RolloutTrafficRouting{}).ManagedRoutes
	return slices.Index(managed, v1alpha1.MangedRoutes{Name: a.Name}) - slices.Index(managed, v1alpha1.MangedRoutes{Name: b.Name})
}

// othersMayRouteHeaders reports whether a header step may be meant for another of the Rollout's traffic routers.
func (c *Call) othersMayRouteHeaders() bool {
	routing := c.strategy().TrafficRouting
	return c.othersMayMirror() || routing.ALB != nil || routing.Apisix != nil
}

// othersMayMirror reports whether a mirror step may be meant for another of the Rollout's traffic routers.
// Of the built-in ones, only Istio mirrors.
func (c *Call) othersMayMirror() bool {
	routing := c.strategy().TrafficRouting
	return routing.Istio != nil || len(routing.Plugins) > 1
}

// storedPercent tells a percentage of 0 from none, which means 100. Over RPC both arrive as nil.
func (c *Call) storedPercent(index int, name string) (int64, error) {
	stored, err := c.facts.StoredSteps()
	switch {
	case err != nil:
		return 100, fmt.Errorf("cannot read its percentage from the Rollout: %w", err)
	case index >= len(stored) || stored[index].SetMirrorRoute == nil || stored[index].SetMirrorRoute.Name != name:
		return 100, errors.New("the Rollout's steps have just changed")
	case stored[index].SetMirrorRoute.Percentage == nil:
		return 100, nil
	}
	return int64(*stored[index].SetMirrorRoute.Percentage), nil
}

// stepsFor keeps the steps that apply to a route. Header steps are opt-in, and only HTTPRoutes are mirrored.
func stepsFor(t Target, steps []route.Step) []route.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s route.Step) bool {
		return s.IsMirror() && t.Kind != config.HTTPRoute || !s.IsMirror() && !t.HeaderRoutes
	})
}

// ErrGateway marks a refusal for what a gateway is not known to do.
var ErrGateway = errors.New("the gateway is not known to")

// mirrorPermitted asks the GatewayClass where the profile does not vouch for mirroring. Some gateways answer 500 to the
// filter, or copy every request whatever the percentage, and report no fault.
func (c *Call) mirrorPermitted(live *route.Route, step route.Step) error {
	if c.Config.AllowMirror {
		return nil
	}
	what, features := "mirror", []string{"HTTPRouteRequestMirror"}
	if step.Percent != 100 {
		what, features = "mirror a percentage", append(features, "HTTPRouteRequestPercentageMirror")
	}
	if len(live.Parents()) == 0 {
		return fmt.Errorf("%w %s: the route has no parent", ErrGateway, what)
	}
	for _, parent := range live.Parents() {
		known := live.ProfileOf(parent)
		if known.Mirror && (step.Percent == 100 || known.MirrorPercent) {
			continue
		}
		err := fmt.Errorf("%s has no GatewayClass", parent)
		if parent.IsGateway() {
			err = c.facts.RequireFeatures(parent, features...)
		}
		switch {
		case err != nil && known.Tested:
			return fmt.Errorf("%w %s: %s has failed at that, and %w. Change or remove the step", ErrGateway, what, known.Name, err)
		case err != nil:
			return fmt.Errorf("%w %s: %w. Set allowMirror: true if you know that it can", ErrGateway, what, err)
		}
	}
	return nil
}
