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
	precedence := func(s route.Step) int {
		return slices.IndexFunc(c.strategy().TrafficRouting.ManagedRoutes, func(m v1alpha1.MangedRoutes) bool { return m.Name == s.Name })
	}
	slices.SortStableFunc(inForce, func(a, b route.Step) int { return precedence(a) - precedence(b) })
	return inForce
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

// mirrorPermitted asks the GatewayClass, because some gateways answer 500 to a mirror filter and report no fault.
func (c *Call) mirrorPermitted(live *route.Route, step route.Step) error {
	if c.Config.AllowMirror {
		return nil
	}
	features := []string{"HTTPRouteRequestMirror"}
	if step.Percent != 100 {
		features = append(features, "HTTPRouteRequestPercentageMirror")
	}
	if err := eachGateway(live, func(gateway route.Parent) error { return c.facts.RequireFeatures(gateway, features...) }); err != nil {
		return fmt.Errorf("%w. Either use a GatewayClass that lists mirroring and let the controller get gateways and gatewayclasses "+
			"(deploy/rbac-mirror.yaml), or set allowMirror: true if you know that the gateway can mirror", err)
	}
	return nil
}

// eachGateway returns the first error of a check on the classes of the route's parents.
func eachGateway(live *route.Route, check func(route.Parent) error) error {
	parents := live.Parents()
	if len(parents) == 0 {
		return errors.New("the route has no parent")
	}
	for _, parent := range parents {
		if !parent.IsGateway() {
			return fmt.Errorf("%s has no GatewayClass", parent)
		}
		if err := check(parent); err != nil {
			return err
		}
	}
	return nil
}
