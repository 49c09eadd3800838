package router

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// reachedSteps returns the steps up to and including the current one. An index of 0 arrives as nil.
func (c *call) reachedSteps() []v1alpha1.CanaryStep {
	index := 0
	if current := c.ro.Status.CurrentStepIndex; current != nil {
		index = max(0, int(*current))
	}
	steps := c.canary().Steps
	return steps[:min(index+1, len(steps))]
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
func (c *call) stepsInForce(ctx context.Context) []route.Step {
	steps, _ := c.facts.steps.get(ctx, c.asideTimeout(), func(ctx context.Context) ([]route.Step, error) {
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
			if index := origin[step.Name]; step.IsMirror() && reached[index].SetMirrorRoute.Percentage == nil {
				inForce[i].Percent, inForce[i].Denied = c.storedPercent(ctx, index, step.Name)
			}
		}
		precedence := func(s route.Step) int {
			return slices.IndexFunc(c.canary().TrafficRouting.ManagedRoutes, func(m v1alpha1.MangedRoutes) bool { return m.Name == s.Name })
		}
		slices.SortStableFunc(inForce, func(a, b route.Step) int { return precedence(a) - precedence(b) })
		return inForce, nil
	})
	return steps
}

// storedPercent tells a percentage of 0 from none, which means 100. Over RPC both arrive as nil.
func (c *call) storedPercent(ctx context.Context, index int, name string) (int64, error) {
	stored, err := c.kube.Steps(ctx, c.ro)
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
func stepsFor(t target, steps []route.Step) []route.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s route.Step) bool {
		return s.IsMirror() && t.Kind != config.HTTPRoute || !s.IsMirror() && !t.HeaderRoutes
	})
}

// addSteps puts the steps in force into the intent, with the facts that they depend on.
// It reports whether their rules only wait for the canary's endpoints.
func (c *call) addSteps(ctx context.Context, intent *route.Intent, t target, live *route.Route, mayWait bool) (waiting bool) {
	intent.Steps = stepsFor(t, c.stepsInForce(ctx))
	if len(intent.Steps) == 0 {
		return false
	}
	// Rules that are already there must leave an empty canary at once.
	subject := c.subject(t.RuleNames)
	record, _ := live.Record(subject)
	canary, err := c.sight(ctx, lookout{subject.Canary, c.ro.Status.CurrentPodHash, mayWait && !record.HasRules()})
	intent.CanaryEmpty = canary.state != serving && (err == nil || !record.HasRules())

	for i, step := range intent.Steps {
		if !step.IsMirror() || step.Percent == 0 || step.Denied != nil {
			continue
		}
		if intent.Steps[i].Denied = c.mirrorPermitted(ctx, live, step); intent.Steps[i].Denied == nil {
			intent.Neighbours, intent.Steps[i].Denied = c.neighbours(ctx)
		}
	}
	for _, other := range intent.Neighbours {
		if c.configured(other) {
			intent.Siblings = append(intent.Siblings, other.GetName())
		}
	}
	return intent.CanaryEmpty && (canary.state == noEndpoints || err != nil)
}

// mirrorPermitted asks the GatewayClass, because some gateways answer 500 to a mirror filter and report no fault.
func (c *call) mirrorPermitted(ctx context.Context, live *route.Route, step route.Step) error {
	if c.cfg.AllowMirror {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.asideTimeout())
	defer cancel()
	features := []string{"HTTPRouteRequestMirror"}
	if step.Percent != 100 {
		features = append(features, "HTTPRouteRequestPercentageMirror")
	}
	err := errors.New("the route has no parent")
	for _, parent := range live.Parents() {
		if !parent.IsGateway() {
			err = fmt.Errorf("%s has no GatewayClass", parent)
			break
		}
		if err = c.kube.RequireFeatures(ctx, parent, features...); err != nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%w. Either use a GatewayClass that lists mirroring and let the controller get gateways and gatewayclasses "+
			"(deploy/rbac-mirror.yaml), or set allowMirror: true if you know that the gateway can mirror", err)
	}
	return nil
}
