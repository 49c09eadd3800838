package doctor

import (
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin"
)

// surroundings is the snapshot as the plugin's planner reads it.
func (e *exam) surroundings(c *canary, routes []*driven) plugin.Cluster {
	cluster := plugin.Cluster{
		Ports:           func(service string) []corev1.ServicePort { return e.ports(c.Namespace, service) },
		RequireFeatures: func(key types.NamespacedName, features ...string) error { return e.requireFeatures(c, key, features) },
		Controller:      func(key types.NamespacedName) string { return ptr.Deref(e.gateway(key), gateway{}).controller },
		Policies:        func(namespace string) []*unstructured.Unstructured { return e.policiesAbout(routes, namespace) },
		Neighbours:      sync.OnceValue(func() []*unstructured.Unstructured { return e.neighbours(routes) }),
	}
	for _, r := range routes {
		cluster.Routes = append(cluster.Routes, r.whole)
	}
	return cluster
}

// requireFeatures gives a gateway the benefit of any doubt, and says so.
func (e *exam) requireFeatures(c *canary, key types.NamespacedName, features []string) error {
	g := e.gateway(key)
	switch {
	case !e.live:
		e.add(Unchecked, "step-unsupported", c.object(), "on this gateway the plugin mirrors only if the GatewayClass's status lists "+strings.Join(features, " and "),
			"run doctor without -f, or set allowMirror: true if you know that the gateway can mirror")
		return nil
	case g == nil || g.controller == "" && g.class != "" && e.covers(classKind, ""):
		return fmt.Errorf("Gateway %s or its class does not exist", key) //nolint:staticcheck // It begins with a kind.
	case g.controller == "":
		return nil // The read that failed has been reported.
	}
	for _, name := range features {
		if !g.advertises(name) {
			return fmt.Errorf("GatewayClass %s does not list %s in status.supportedFeatures", g.class, name)
		}
	}
	e.needs = append(e.needs, right{"gateways", key.Namespace, key.Name, "get"}, right{"gatewayclasses", "", g.class, "get"})
	return nil
}

// stepName is how findings refer to a step of the plugin's preview.
func (c *canary) stepName(index int) string {
	if index >= len(c.strategy.Steps) {
		return "the promotion"
	}
	return fmt.Sprintf("steps[%d]", index)
}

// checkSteps has the plugin plan every step, on the routes that it can use at all.
func (e *exam) checkSteps(c *canary) {
	routes := c.usable()
	if len(routes) == 0 {
		return
	}
	c.steps, _ = plugin.Preview(c.Rollout, e.surroundings(c, routes)) // Its error is c.invalid.
	for _, step := range c.steps {
		for _, planned := range step.Routes {
			r := c.driven(planned)
			r.versions, r.planned = append(r.versions, planned), append(r.planned, rulesOf(planned))
		}
	}
	e.reportRefusals(c)
	e.reportWarnings(c)
}

// reportRefusals gives each reason once, with all the steps that it stops.
func (e *exam) reportRefusals(c *canary) {
	var refusals []plugin.Refusal
	stopped := map[string][]string{}
	for _, step := range c.steps {
		for _, refusal := range step.Refusals {
			reason := refusal.Err.Error()
			if stopped[reason] = append(stopped[reason], c.stepName(step.Index)); len(stopped[reason]) == 1 {
				refusals = append(refusals, refusal)
			}
		}
	}
	for _, refusal := range refusals {
		severity, code, reason := Error, "step-refused", refusal.Err.Error()
		if plugin.Unsupported(refusal.Err) {
			code = "step-unsupported"
		}
		if refusal.Route < 0 && c.partial {
			severity = Unchecked // A route that is not here may suit the step.
		}
		e.add(severity, code, c.object(), fmt.Sprintf("the plugin stops at %s: %s", strings.Join(stopped[reason], ", "), reason), "change the step or the route as that says")
	}
}

// warnings are the findings for the plugin's Events, by their reason. Other checks say more than the Events that are not here.
var warnings = map[string]Finding{
	"ThirdBackend":      {Severity: Note, Code: "third-backend", Remedy: "none is needed, unless a step is meant to be a share of the whole rule"},
	"WeightsOverridden": {Severity: Warning, Code: "weights-overridden", Remedy: "let the controller list backendtrafficpolicies, as deploy/rbac.yaml does, so that the plugin sees the policy; or give both references a filter of your own"},
	"ReferenceRemoved":  {Severity: Warning, Code: "reference-removed", Remedy: "list only the stable Service in the rule"},
	"RouteStepSkipped":  {Severity: Warning, Code: "step-unsupported", Remedy: "change the step or the settings as that says"},
	"RuleOutranked":     {Severity: Warning, Code: "rule-outranked", Remedy: "narrow the Rollout's rule, unless that is what you want"},
	"RuleLeftAlone":     {Severity: Warning, Code: "rule-leftover", Remedy: "delete the rule, unless it is yours"},
	"RuleUnnamed":       {Severity: Note, Code: "rule-unnamed", Remedy: "rename the managed route, if anything refers to its rules by name"},
}

// reportWarnings gives each at the first step that has it. The shares beside a third backend are given for one step only.
func (e *exam) reportWarnings(c *canary) {
	seen, thirdBackendAt := sets.New[string](), -1
	for _, step := range c.steps {
		for _, event := range step.Warnings {
			f, reported := warnings[event.Reason]
			if f.Code == "third-backend" && thirdBackendAt < 0 {
				thirdBackendAt = step.Index
			}
			if !reported || seen.Has(event.Message) || f.Code == "third-backend" && step.Index != thirdBackendAt {
				continue
			}
			seen.Insert(event.Message)
			if f.Object, f.Problem = c.object(), event.Message; step.Index >= 0 {
				f.Problem = fmt.Sprintf("at %s, %s", c.stepName(step.Index), event.Message)
			}
			e.record(f)
		}
	}
}
