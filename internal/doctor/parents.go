package doctor

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// checkParents returns the route's Gateways, except those that do not exist.
func (e *exam) checkParents(r *route) []*gateway {
	if len(r.Spec.ParentRefs) == 0 && r.Spec.UseDefaultGateways != gatewayv1.GatewayDefaultScopeAll {
		e.add(Error, "route-not-accepted", r.object(), "it has no parentRefs, so no gateway serves it", "name its Gateway in spec.parentRefs")
	}
	var gateways []*gateway
	for _, parent := range r.Spec.ParentRefs {
		g, holder, exists := e.findParent(r, parent)
		if g != nil {
			gateways = append(gateways, g)
		}
		// What a gateway has said outranks what it should say.
		answered := e.live && r.condition(parent, gatewayv1.RouteConditionAccepted) != nil
		if !exists || !answered && holder != nil && !e.checkListeners(r, parent, holder.Spec.Listeners) {
			continue
		}
		if f, faulty := r.verdict(parent); faulty && e.live && (g == nil || !g.lacks(feature.RouteStatus)) {
			f.Problem = fmt.Sprintf("%s %s", r.parentKey(parent), f.Problem)
			e.record(f)
		}
	}
	return gateways
}

// findParent returns a parent's Gateway, and the object with its listeners, as far as they are known. A mesh's Service has neither.
func (e *exam) findParent(r *route, parent gatewayv1.ParentReference) (g *gateway, holder *gatewayFields, exists bool) {
	key, object := r.parentKey(parent), r.object()
	switch at := (address{listenerSetKind, key.Namespace, key.Name}); {
	case parentKind(parent) == listenerSetKind.Kind && !e.live:
		if holder, exists = find[gatewayFields](e, at.kind, at.namespace, at.name); holder == nil {
			if !exists {
				e.absent(reference{at, "route-not-accepted", "create it, or correct spec.parentRefs"}, object)
			}
			return nil, nil, false
		}
		key, object = types.NamespacedName{Namespace: cmp.Or(holder.Spec.Parent.Namespace, key.Namespace), Name: holder.Spec.Parent.Name}, at.String()
	case parentKind(parent) != gatewayKind.Kind:
		return nil, nil, true
	}
	switch g = e.gateway(key); {
	case g == nil:
		e.absent(reference{address{gatewayKind, key.Namespace, key.Name}, "route-not-accepted", "create the Gateway, or correct the reference to it"}, object)
	case holder == nil:
		holder = g.fields
	case g.fields != nil:
		allowed, namespace := g.fields.Spec.Sets.Namespaces, r.parentKey(parent).Namespace
		if admitted, _ := e.namespaces.Admit(allowed, key.Namespace, namespace); allowed.From == nil || !admitted {
			e.add(Error, "route-not-accepted", object, fmt.Sprintf("%s admits no ListenerSet from %s", key, namespace), "allow that namespace in the Gateway's allowedListeners")
		}
	}
	return g, holder, g != nil
}

func parentKind(parent gatewayv1.ParentReference) string {
	return string(ptr.Deref(parent.Kind, "Gateway"))
}

func (r *route) parentKey(parent gatewayv1.ParentReference) types.NamespacedName {
	return manifest.Resolve(r.Metadata.Namespace, parent.Namespace, parent.Name)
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

func (r *route) unresolvedBy(parent gatewayv1.ParentReference) bool {
	resolved := r.condition(parent, gatewayv1.RouteConditionResolvedRefs)
	return resolved != nil && resolved.Status == metav1.ConditionFalse
}

// verdict is what is wrong with a parent's status on the route. Its problem follows the parent's name.
func (r *route) verdict(parent gatewayv1.ParentReference) (f Finding, faulty bool) {
	accepted, resolved := r.condition(parent, gatewayv1.RouteConditionAccepted), r.condition(parent, gatewayv1.RouteConditionResolvedRefs)
	f = Finding{Severity: Error, Code: "route-not-accepted", Object: r.object()}
	switch {
	case accepted == nil:
		f.Problem, f.Remedy = "has written no status on it", fmt.Sprintf("check that the gateway's controller runs, watches this namespace and supports %s", r.kind)
	case accepted.Status != metav1.ConditionTrue:
		f.Problem, f.Remedy = fmt.Sprintf("does not accept it: %s: %q", accepted.Reason, accepted.Message), "correct the route or the Gateway's listeners as that says"
	case r.unresolvedBy(parent):
		f.Code, f.Problem = "route-unresolved", fmt.Sprintf("cannot use a backend: %s: %q", resolved.Reason, resolved.Message)
		f.Remedy = "create the Service, correct its port, or add a ReferenceGrant if it is in another namespace"
	case r.isStale(accepted):
		f.Severity, f.Code, f.Remedy = Warning, "route-status-stale", "if this lasts, check that the gateway's controller runs"
		f.Problem = fmt.Sprintf("has seen generation %d of %d, and weight steps wait for it", accepted.ObservedGeneration, r.Metadata.Generation)
	}
	return f, f.Problem != ""
}
