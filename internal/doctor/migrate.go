package doctor

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/plugin"
)

const nothingToDo = "none is needed"

// differs records a difference that follows from the Rollout's own manifests.
func (e *exam) differs(c *canary, code, subject, before, after, remedy string) {
	e.record(Finding{Severity: Warning, Code: code, Object: c.object(), Problem: subject, Before: before, After: after, Remedy: remedy})
}

// compare says how the Rollout will behave differently from under the community plugin.
func (e *exam) compare(c *canary) {
	e.compareRouteChoice(c)
	for _, r := range c.routes {
		e.compareWeights(c, r)
		e.compareClaimedRules(c, r)
	}
	e.compareSteps(c)
	if e.live && c.config.VerifyWeight {
		e.compareGateways(c)
	}
	if window := c.Spec.RollbackWindow; window != nil && window.Revisions > 0 && !c.strategy.DynamicStableScale {
		e.differs(c, "migrate-rollback-window", "it has a rollbackWindow", "a rollback inside it gets the last step's weight at its first ready pod",
			"its share follows its ready pods", nothingToDo)
	}
	for _, common := range commonDifferences {
		if f := common.Finding; common.applies == nil || common.applies(c) {
			f.Severity, f.Object, f.Remedy = Note, c.object(), cmp.Or(f.Remedy, nothingToDo)
			e.record(f)
		}
	}
}

// commonDifferences follow from no manifest, but from what may befall any canary.
var commonDifferences = []struct {
	Finding
	applies func(*canary) bool
}{
	{Finding{
		Code: "migrate-verification", Problem: "a weight step", Before: "completes at once", After: "waits until the gateway has accepted the route",
		Remedy: nothingToDo + "; verifyWeight: false turns that off",
	}, func(c *canary) bool { return c.config.VerifyWeight }},
	{Finding{Code: "migrate-first-weight", Problem: "a Service's first weight", Before: "is written at once", After: "is written once it has endpoints, or after 5 s"}, nil},
	{Finding{
		Code: "migrate-promotion", Problem: "at a promotion, traffic", Before: "goes back to the stable Service at once", After: "goes back once its endpoints are the new pods",
		Remedy: nothingToDo + "; promotionTimeout: 0s turns that off",
	}, func(c *canary) bool { return c.config.PromotionTimeout > 0 }},
	{Finding{
		Code: "migrate-abort", Problem: "an abort while a stable pod is unready, or the controller is busy",
		Before: "leaves traffic on the canary meanwhile", After: "goes back to stable at once, if that has a ready pod",
	}, func(c *canary) bool { return !c.strategy.DynamicStableScale }},
	{Finding{
		Code: "migrate-pods", Problem: "when the canary or stable loses ready pods",
		Before: "the weights stay, or follow at the controller's next call", After: "the share follows the pods",
	}, nil},
	{Finding{
		Code: "migrate-stop", Problem: "kubectl edit or kubectl patch that moves traffic toward stable",
		Before: "is undone at the next reconcile", After: "stays, and holds the Rollout (docs/on-call.md)",
	}, nil},
	{Finding{
		Code: "migrate-route-fails", Problem: "when one of its routes cannot be written", Before: "the later ones are not updated", After: "the others are updated",
	}, func(c *canary) bool { return len(c.config.Routes) > 1 || len(c.config.Selectors) > 0 }},
	{Finding{
		Code: "migrate-route-left", Problem: "a route that leaves its settings mid-canary, or whose Rollout is deleted",
		Before: "keeps its weights and rules", After: "goes back to stable, once that has the pods",
	}, nil},
	{Finding{
		Code: "migrate-drift", Problem: "after a sync or a pod restart in a pause",
		Before: "weights stay reset until the next reconcile, and header rules stay lost", After: "both return at once",
		Remedy: "if a GitOps tool corrects drift, have it ignore the rules (docs/gitops.md)",
	}, nil},
}

func (e *exam) compareRouteChoice(c *canary) {
	const (
		blocks = "every call fails, which stops aborts and first deploys too"
		holds  = "weight steps are held; aborts and first deploys go on"
	)
	for _, named := range c.missing {
		e.differs(c, "migrate-route-missing", fmt.Sprintf("%s %s/%s does not exist", named.Kind, c.config.Namespace, named.Name), blocks, holds, "create it, or take it out of the settings")
	}
	switch {
	case len(c.routes)+len(c.missing) == 0 && !c.partial:
		e.differs(c, "migrate-route-missing", "its selectors find none of its routes", blocks, holds, "label the routes, or correct the selector")
	case len(c.unrelated) > 0 && len(c.routes) > 0:
		e.names.Insert(c.unrelated[0].name())
		e.differs(c, "migrate-unrelated-route", fmt.Sprintf("it selects routes that refer to neither of its Services, such as %s", c.unrelated[0].object()),
			"every weight fails with backendRef was not found", "those routes are skipped, and the canary goes on", nothingToDo)
	}
}

// compareGateways finds what gateways say now that will hold the next canary.
func (e *exam) compareGateways(c *canary) {
	var served bool
	var unserved []string
	for _, r := range c.usable() {
		if why := plugin.Unresolved(r.whole, c.Namespace, c.next); why != "" {
			e.differs(c, "migrate-unresolved", why, "the canary gets its weight, and those requests fail", "the step is held at the old weight, if the gateway still says so then",
				"correct the Service or its reference")
		}
		for _, parent := range r.Spec.ParentRefs {
			switch accepted := r.condition(parent, gatewayv1.RouteConditionAccepted); {
			case accepted == nil:
			case accepted.Status == metav1.ConditionTrue && !r.isStale(accepted):
				served = true
			case accepted.ObservedGeneration != 0:
				unserved = append(unserved, r.object())
			}
		}
	}
	// One gateway that serves any of the routes excuses those that did not before the canary either.
	if served {
		return
	}
	for _, route := range slices.Compact(unserved) {
		e.differs(c, "migrate-not-accepted", fmt.Sprintf("no gateway has accepted %s as it is now", route), "weight steps complete",
			"the first weight step is held until one does", "correct the route or its Gateway, or set verifyWeight: false")
	}
}
