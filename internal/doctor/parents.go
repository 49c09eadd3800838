package doctor

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework/feature"
)

// checkParents returns the route's Gateways, except those that do not exist.
func (e *exam) checkParents(r *route) []*gateway {
	if len(r.Spec.ParentRefs) == 0 && r.Spec.UseDefaultGateways != gatewayv1.GatewayDefaultScopeAll {
		e.add(Error, "route-not-accepted", r.object(), "it has no parentRefs, so no gateway serves it", "name its Gateway in spec.parentRefs")
	}
	var gateways []*gateway
	for _, parent := range r.Spec.ParentRefs {
		key := r.parentKey(parent)
		// A mesh attaches routes to Services, whose implementation is unknown.
		if ptr.Deref(parent.Kind, "Gateway") == "Gateway" {
			g := e.gateway(key)
			if g == nil {
				e.add(Error, "route-not-accepted", r.object(), fmt.Sprintf("its Gateway %s does not exist", key), "create the Gateway, or correct spec.parentRefs")
				continue
			}
			if gateways = append(gateways, g); g.lacks(feature.RouteStatus) {
				continue
			}
		}
		if e.live {
			e.checkStatus(r, parent)
		}
	}
	return gateways
}

func (r *route) parentKey(parent gatewayv1.ParentReference) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(string(ptr.Deref(parent.Namespace, "")), r.Metadata.Namespace), Name: string(parent.Name)}
}

// condition returns what a parent says of the route, or nil.
func (r *route) condition(parent gatewayv1.ParentReference, kind gatewayv1.RouteConditionType) *metav1.Condition {
	var conditions []metav1.Condition
	for _, status := range r.Status.Parents {
		// A gateway may leave out the listener that the route names, or add one that it does not.
		section := status.ParentRef.SectionName
		if r.parentKey(status.ParentRef) == r.parentKey(parent) && (section == nil || parent.SectionName == nil || *section == *parent.SectionName) {
			conditions = append(conditions, status.Conditions...)
		}
	}
	return meta.FindStatusCondition(conditions, string(kind))
}

func (r *route) isStale(accepted *metav1.Condition) bool {
	return accepted.ObservedGeneration != 0 && accepted.ObservedGeneration < r.Metadata.Generation
}

func (e *exam) checkStatus(r *route, parent gatewayv1.ParentReference) {
	const reconsider = "correct the route or the Gateway's listeners as that says"
	key := r.parentKey(parent)
	accepted, resolved := r.condition(parent, gatewayv1.RouteConditionAccepted), r.condition(parent, gatewayv1.RouteConditionResolvedRefs)
	switch {
	case accepted == nil:
		e.add(Error, "route-not-accepted", r.object(), fmt.Sprintf("%s has written no status on it", key),
			fmt.Sprintf("check that the gateway's controller runs, watches this namespace and supports %s", r.kind))
	case accepted.Status != metav1.ConditionTrue:
		e.add(Error, "route-not-accepted", r.object(), fmt.Sprintf("%s does not accept it: %s: %q", key, accepted.Reason, accepted.Message), reconsider)
	case resolved != nil && resolved.Status == metav1.ConditionFalse:
		e.add(Error, "route-unresolved", r.object(), fmt.Sprintf("%s cannot use a backend: %s: %q", key, resolved.Reason, resolved.Message),
			"create the Service, correct its port, or add a ReferenceGrant if it is in another namespace")
	case r.isStale(accepted):
		e.add(Warning, "route-status-stale", r.object(),
			fmt.Sprintf("%s has seen generation %d of %d, and weight steps wait for it", key, accepted.ObservedGeneration, r.Metadata.Generation),
			"if this lasts, check that the gateway's controller runs")
	}
}
