package history

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Share returns the percentage of a rule's traffic that goes to one of the owners' Services.
func (r Route) Share(rule gatewayv1.HTTPRouteRule, service string) float64 {
	i := r.indexOf(rule, service)
	if i < 0 || weight(rule.BackendRefs[i]) == 0 {
		return 0
	}
	var total int32
	for _, ref := range rule.BackendRefs {
		total += weight(ref)
	}
	return 100 * float64(weight(rule.BackendRefs[i])) / float64(total)
}

// ReachesCanary reports whether a version sends anything to an owner's canary Service.
func (r Route) ReachesCanary(version *gatewayv1.HTTPRoute) bool {
	return slices.ContainsFunc(version.Spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool {
		return slices.ContainsFunc(r.Owners, func(o Owner) bool { return r.Share(rule, o.Canary) > 0 })
	})
}

func weight(ref gatewayv1.HTTPBackendRef) int32 { return ptr.Deref(ref.Weight, 1) }

// owned reports whether some Rollout may set a rule's weights.
func (r Route) owned(rule gatewayv1.HTTPRouteRule) bool {
	return slices.ContainsFunc(r.Owners, func(o Owner) bool { return r.ownedBy(o, rule) })
}

func (r Route) ownedBy(o Owner, rule gatewayv1.HTTPRouteRule) bool {
	fixed := rule.Name != nil && slices.Contains(r.Fixed, *rule.Name)
	return !fixed && r.indexOf(rule, o.Stable) >= 0 && (o.OnDemand || r.indexOf(rule, o.Canary) >= 0)
}

// indexOf returns the index of a rule's reference to a Service in ServiceNamespace, or -1.
func (r Route) indexOf(rule gatewayv1.HTTPRouteRule, service string) int {
	return slices.IndexFunc(rule.BackendRefs, func(ref gatewayv1.HTTPBackendRef) bool {
		return string(ref.Name) == service && string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(r.Namespace))) == r.ServiceNamespace
	})
}

// withoutWeights returns a copy of the rules without the weights that a Rollout may set.
func (r Route) withoutWeights(rules []gatewayv1.HTTPRouteRule) []gatewayv1.HTTPRouteRule {
	copies := make([]gatewayv1.HTTPRouteRule, len(rules))
	for i, rule := range rules {
		copies[i] = *rule.DeepCopy()
		if !r.owned(rule) {
			continue
		}
		for _, owner := range r.Owners {
			for _, service := range []string{owner.Stable, owner.Canary} {
				if at := r.indexOf(rule, service); at >= 0 {
					copies[i].BackendRefs[at].Weight = nil
				}
			}
		}
	}
	return copies
}

// intersect returns the rules of a that b has too, in the order of a.
func intersect(a, b []gatewayv1.HTTPRouteRule) []gatewayv1.HTTPRouteRule {
	return subtract(a, subtract(a, b))
}

// subtract takes each rule of b out of a, once.
func subtract(a, b []gatewayv1.HTTPRouteRule) []gatewayv1.HTTPRouteRule {
	a = slices.Clone(a)
	for _, rule := range b {
		if i := slices.IndexFunc(a, func(other gatewayv1.HTTPRouteRule) bool { return equality.Semantic.DeepEqual(rule, other) }); i >= 0 {
			a = slices.Delete(a, i, i+1)
		}
	}
	return a
}
