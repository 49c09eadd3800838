package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// compareSteps covers all but the weights. What needs no route is found also where the routes are not in the snapshot.
func (e *exam) compareSteps(c *canary) {
	takesHeaders := slices.ContainsFunc(c.config.Routes, func(r config.Route) bool { return r.HeaderRoutes })
	hadPods, inForce := false, sets.New[string]()
	for i, step := range c.strategy.Steps {
		pods, _ := c.pods(c.asked(i))
		at := c.stepName(i)
		if hadPods && pods == 0 {
			e.differs(c, "migrate-scale-to-zero", at+" scales the canary to no pods", "its weight and rules go after the pods, so some requests fail", "they go first", nothingToDo)
		}
		hadPods = pods > 0
		var refusals []plugin.Refusal
		if c.steps != nil {
			refusals = c.steps[i+1].Refusals
		}
		switch header := step.SetHeaderRoute; {
		case setsMirror(step):
			e.compareMirror(c, i, refusals)
		case len(refusals) > 0 && (setsHeader(step) || step.Experiment != nil):
			e.differs(c, "migrate-step-refused", at+" cannot be carried out as it is written", "the plugin writes what it can, and goes on unless the API server objects",
				"the Rollout stops there: "+refusals[0].Err.Error(), "change the step or the route as that says")
		case header == nil || !takesHeaders:
		case setsHeader(step):
			inForce.Insert(header.Name)
			e.compareHeaderStep(c, at, header, hadPods)
		case inForce.Delete(header.Name).Len() > 0:
			e.differs(c, "migrate-header-removal", fmt.Sprintf("%s removes the header route %q", at, header.Name), "every header route goes",
				fmt.Sprintf("only that one goes, and %q stay", sets.List(inForce)), "add a step with no match for each other route that should go")
		}
	}
}

func (e *exam) compareMirror(c *canary, index int, refusals []plugin.Refusal) {
	mirror := c.strategy.Steps[index].SetMirrorRoute
	percentage := ptr.Deref(mirror.Percentage, 100)
	after := fmt.Sprintf("%d%% of the matching requests are also sent to the canary, or the step is refused if the gateway cannot mirror", percentage)
	switch {
	case len(refusals) > 0:
		after = "the Rollout stops there: " + refusals[0].Err.Error()
	case percentage == 0:
		return
	}
	e.differs(c, "migrate-mirror", c.stepName(index)+" is a mirror step", "it does nothing", after, "remove the step, unless the canary may get copies of real requests")
}

func (e *exam) compareHeaderStep(c *canary, at string, header *rolloutsv1.SetHeaderRoute, hasPods bool) {
	if !hasPods {
		e.differs(c, "migrate-header-early", at+" sets a header route before the canary has a pod", "the rule points at a Service with no canary pods, and is then removed",
			"it takes effect when a later step gives the canary a ready pod", "put a setCanaryScale step before it")
	}
	for _, m := range header.Match {
		if m.HeaderValue != nil && m.HeaderValue.Exact == "" && m.HeaderValue.Prefix != "" {
			e.comparePrefix(c, at, m.HeaderName, m.HeaderValue.Prefix)
		}
	}
	for _, r := range c.usable() {
		for _, source := range r.sources {
			rl := r.Spec.Rules[source.Index]
			if lost := r.lostInCopy(c, rl); r.takesHeaderSteps() && len(lost) > 0 {
				e.differs(c, "migrate-header-copy", fmt.Sprintf("header steps copy %s of %s", rl.label(source.Index), r.object()),
					"the copy lacks its "+strings.Join(lost, " and "), "the copy has the whole rule", nothingToDo)
				break
			}
		}
	}
}

func (e *exam) comparePrefix(c *canary, at, header, prefix string) {
	subject := fmt.Sprintf("%s matches header %s by the prefix %q", at, header, prefix)
	after := fmt.Sprintf("only values that begin with the very text %q match", prefix)
	remedy := fmt.Sprintf("to keep the old meaning, write regex: %q", prefix+".*")
	switch {
	case regexp.QuoteMeta(prefix) != prefix:
		e.differs(c, "migrate-prefix", subject, fmt.Sprintf("it is the regex %q", prefix+".*"), after, remedy)
	case !c.matchesWholeValues():
		e.differs(c, "migrate-prefix", subject, "on a gateway that searches with a regex, as Traefik and Kong do, values match that have it anywhere", after, remedy)
	}
}

// matchesWholeValues reports whether every gateway is known to anchor a regex, as Envoy does.
func (c *canary) matchesWholeValues() bool {
	return !c.partial && !slices.ContainsFunc(c.routes, func(r *driven) bool {
		return len(r.gateways) == 0 || slices.ContainsFunc(r.gateways, func(g *gateway) bool { return !slices.Contains([]string{"istio", "envoy", "contour"}, g.provider) })
	})
}

// lostInCopy lists what the community plugin leaves out of a header rule.
func (r *route) lostInCopy(c *canary, rl rule) (lost []string) {
	var ref backendRef
	if refs := r.refs(rl, c, c.next); len(refs) > 0 {
		ref = refs[0]
	}
	for what, has := range map[string]bool{
		"timeouts": rl.Timeouts != nil, "retry": rl.Retry != nil, "sessionPersistence": rl.SessionPersistence != nil,
		"backend's filters": len(ref.Filters) > 0, "backend's namespace": r.Metadata.Namespace != c.Namespace, "backend's kind": ref.Kind == "ServiceImport",
	} {
		if has {
			lost = append(lost, what)
		}
	}
	slices.Sort(lost)
	return lost
}
