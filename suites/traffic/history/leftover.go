package history

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Leftover names the first way in which the live route differs from what the spec wrote. Weights may differ, as
// long as the idle Service has none.
func (r Route) Leftover(live *gatewayv1.HTTPRoute, idleService string) error {
	written, rules := r.replay(), r.withoutWeights(live.Spec.Rules)
	if extra := subtract(rules, written.rules); len(extra) > 0 {
		return fmt.Errorf("the rule %s", asJSON(extra[0]))
	}
	if lost := subtract(written.rules, rules); len(lost) > 0 {
		return fmt.Errorf("no rule %s", asJSON(lost[0]))
	}
	for _, rule := range live.Spec.Rules {
		if i := r.indexOf(rule, idleService); i >= 0 && r.owned(rule) && weight(rule.BackendRefs[i]) != 0 {
			return fmt.Errorf("weight %d on Service %s", weight(rule.BackendRefs[i]), idleService)
		}
	}
	finalizers := slices.DeleteFunc(slices.Clone(live.Finalizers), func(f string) bool { return slices.Contains(r.GatewayFinalizers, f) })
	switch {
	case !maps.Equal(live.Labels, written.labels):
		return fmt.Errorf("the labels %s", labels.FormatLabels(live.Labels))
	case !maps.Equal(live.Annotations, written.annotations):
		return fmt.Errorf("the annotations %s", labels.FormatLabels(live.Annotations))
	case !slices.Equal(finalizers, written.created.Finalizers):
		return fmt.Errorf("the finalizers %s", asJSON(live.Finalizers))
	case !equality.Semantic.DeepEqual(live.OwnerReferences, written.created.OwnerReferences):
		return fmt.Errorf("the owners %s", asJSON(live.OwnerReferences))
	case !equality.Semantic.DeepEqual(besideRules(live), written.rest):
		return fmt.Errorf("the spec %s", asJSON(live.Spec))
	}
	return nil
}

// besideRules returns all of a route's spec but its rules.
func besideRules(route *gatewayv1.HTTPRoute) gatewayv1.HTTPRouteSpec {
	spec := route.Spec
	spec.Rules = nil
	return spec
}
