package doctor

import (
	"fmt"
	"slices"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// A header or mirror step with no match only removes a route.
func setsHeader(step rolloutsv1.CanaryStep) bool {
	return step.SetHeaderRoute != nil && len(step.SetHeaderRoute.Match) > 0
}

func setsMirror(step rolloutsv1.CanaryStep) bool {
	return step.SetMirrorRoute != nil && len(step.SetMirrorRoute.Match) > 0
}

func (e *exam) checkStepsOnRollouts(c *canary) {
	weighted := func(step rolloutsv1.CanaryStep) bool {
		return step.Experiment != nil &&
			slices.ContainsFunc(step.Experiment.Templates, func(t rolloutsv1.RolloutExperimentTemplate) bool { return t.Weight != nil })
	}
	for _, use := range []struct {
		used    bool
		feature feature.Feature
		what    string
	}{
		{slices.ContainsFunc(c.strategy.Steps, func(s rolloutsv1.CanaryStep) bool { return s.SetMirrorRoute != nil }), feature.MirrorStep, "a setMirrorRoute step"},
		{c.strategy.PingPong != nil, feature.PingPong, "pingPong"},
		{slices.ContainsFunc(c.strategy.Steps, weighted), feature.WeightedExperiment, "a weighted experiment"},
		{c.maxWeight() > 100, feature.MaxTrafficWeight, "a maxTrafficWeight above 100"},
	} {
		switch version, needed := e.controller.version, providers.RolloutsFeatures[use.feature]; {
		case !use.used:
		case version == "":
			e.add(Unchecked, "step-unsupported", c.object(), fmt.Sprintf("it uses %s, and the controller's version is unknown", use.what),
				"check that Argo Rollouts is "+needed.String())
		case !needed.Include(version):
			e.add(Error, "step-unsupported", c.object(), fmt.Sprintf("Argo Rollouts %s cannot do %s with a plugin", version, use.what),
				fmt.Sprintf("upgrade Argo Rollouts to %s, or do without it", needed))
		}
	}
}

func (e *exam) checkAbort(c *canary) {
	if weight, key := plugin.AbortStallsAt(c.Rollout); weight > 0 {
		e.add(Warning, "abort-stalls", c.object(),
			fmt.Sprintf("with both dynamicStableScale and %s, an abort can stop at an earlier step's weight, such as %d, and stay there", key, weight),
			"remove "+key)
	}
}

// checkPersistence finds sessions that a gateway keeps on the canary's pods even when their weight is 0.
func (e *exam) checkPersistence(c *canary, r *driven) {
	for _, source := range r.sources {
		if rl := r.Spec.Rules[source.Index]; rl.SessionPersistence != nil && rl.lists(c.next) && !c.config.OnDemand {
			e.add(Warning, "session-outlasts-abort", r.object(),
				fmt.Sprintf("%s has sessionPersistence, which can outrank a weight of 0, so an abort of %s would leave those clients on the canary", rl.label(source.Index), c.object()),
				"remove it and use the plugin's sticky key, or list only the stable Service")
		}
	}
}

// checkStepsOnGateway knows of limits that a gateway does not advertise, and that the plugin therefore cannot see.
func (e *exam) checkStepsOnGateway(c *canary, r *driven, g *gateway) {
	needsRegex := func(m rolloutsv1.HeaderRoutingMatch) bool { return m.HeaderValue != nil && m.HeaderValue.Exact == "" }
	if r.takesPins(c) && g.lacks(feature.HeaderRegex) {
		e.add(Error, "step-unsupported", c.object(), fmt.Sprintf("sticky matches a header by regex, which %s cannot do", g), "remove sticky, or upgrade the gateway")
	}
	if g.controller == "" && !e.live {
		e.noteUnknownGateway(c, r)
	}
	for i, step := range c.strategy.Steps {
		if setsHeader(step) && r.takesHeaderSteps() && g.lacks(feature.HeaderRegex) && slices.ContainsFunc(step.SetHeaderRoute.Match, needsRegex) {
			e.add(Error, "step-unsupported", c.object(), fmt.Sprintf("steps[%d] matches a header by prefix or regex, which %s cannot do", i, g),
				"match an exact value, or upgrade the gateway")
		}
		if setsMirror(step) && r.takesMirrorSteps() {
			e.checkMirror(c, g, i)
		}
	}
}

// noteUnknownGateway lists what the plugin allows only on some gateways, and has been given the benefit of the doubt.
func (e *exam) noteUnknownGateway(c *canary, r *driven) {
	mirrors := r.takesMirrorSteps() && slices.ContainsFunc(c.strategy.Steps, setsMirror)
	copies := mirrors || r.takesPins(c) || r.takesHeaderSteps() && slices.ContainsFunc(c.strategy.Steps, setsHeader)
	for _, use := range []struct {
		used      bool
		what, key string
	}{
		{mirrors && !c.config.AllowMirror, "mirrors", "allowMirror"},
		{r.takesPins(c) && c.config.Sticky.Cookie != nil && !c.config.Sticky.Cookie.AnyGateway, "sets the sticky cookie", "sticky.cookie.anyGateway"},
		{copies && !c.config.AllowNamedRuleCopies && slices.ContainsFunc(r.sources, func(rule plugin.Rule) bool { return rule.Name != "" }), "copies a named rule", "allowNamedRuleCopies"},
	} {
		if use.used {
			e.add(Unchecked, "step-unsupported", c.object(), fmt.Sprintf("without %s, the plugin %s only on some gateways", use.key, use.what),
				"add the Gateway and its GatewayClass with another -f, or run doctor without -f")
		}
	}
}

func (e *exam) checkMirror(c *canary, g *gateway, step int) {
	severity := Error
	// Unless it is told to mirror, the plugin leaves the step to the other router.
	if routing := c.strategy.TrafficRouting; !c.config.AllowMirror && (routing.Istio != nil || len(routing.Plugins) > 1) {
		severity = Warning
	}
	refuse := func(problem, remedy string) {
		e.add(severity, "step-unsupported", c.object(), fmt.Sprintf("steps[%d] mirrors %s", step, problem), remedy)
	}
	switch percentage := ptr.Deref(c.strategy.Steps[step].SetMirrorRoute.Percentage, 100); {
	case percentage == 0:
	case percentage == 100 && g.profile().Mirror:
	case g.lacks(feature.Mirror):
		refuse(fmt.Sprintf("requests, which %s cannot do", g), "remove the step, or use a gateway that mirrors")
	case percentage < 100 && g.lacks(feature.MirrorPercent):
		refuse("a percentage, and the HTTPRoute CRD has no field for one", "remove percentage, or install Gateway API v1.3 or later")
	}
}
