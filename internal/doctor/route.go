package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// route has the fields that all kinds of route share, in every version.
type route struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		gatewayv1.CommonRouteSpec
		Rules []struct {
			BackendRefs []gatewayv1.BackendRef `json:"backendRefs"`
		} `json:"rules"`
	} `json:"spec"`
	Status gatewayv1.RouteStatus `json:"status"`

	kind         config.Kind
	headerRoutes bool
	live         *unstructured.Unstructured
	// sources are the rules that carry the Rollout's weights, and copies those that the plugin has added.
	sources, copies []plugin.Rule
}

func (r *route) object() string {
	return fmt.Sprintf("%s %s/%s", r.kind, r.Metadata.Namespace, r.Metadata.Name)
}

// readRoutes returns the Rollout's routes that exist, and reports the others.
func (e *exam) readRoutes(ctx context.Context, c canary) []*route {
	wanted := slices.Clone(c.config.Routes)
	for _, selector := range c.config.Selectors {
		for _, name := range e.selectRoutes(ctx, c, selector) {
			if !slices.ContainsFunc(wanted, func(r config.Route) bool { return r.Kind == selector.Kind && r.Name == name }) {
				wanted = append(wanted, config.Route{Kind: selector.Kind, Name: name})
			}
		}
	}
	var routes []*route
	for _, named := range wanted {
		if !e.checkServed(c, named.Kind) {
			continue
		}
		r, key := &route{kind: named.Kind, headerRoutes: named.HeaderRoutes}, client.ObjectKey{Namespace: c.config.Namespace, Name: named.Name}
		var err error
		if r.live, err = get(ctx, e, string(named.Kind), key, r); apierrors.IsNotFound(err) {
			e.add(Error, "route-missing", c.object(), fmt.Sprintf("%s %s does not exist", named.Kind, key),
				"create it, or correct its name or the namespace key in the plugin's settings")
		} else if e.readable(fmt.Sprintf("%s %s", named.Kind, key), err) {
			routes = append(routes, r)
		}
	}
	return routes
}

func (e *exam) selectRoutes(ctx context.Context, c canary, selector config.Selector) []string {
	if !e.checkServed(c, selector.Kind) {
		return nil
	}
	e.checkAccess(ctx, c.config.Namespace, selector.Kind.Resource(), "", "list")
	kind, _ := e.gatewayKind(string(selector.Kind))
	selected, err := e.list(ctx, kind, client.InNamespace(c.config.Namespace), client.MatchingLabelsSelector{Selector: selector.Labels})
	if e.readable(fmt.Sprintf("%ss in %s", selector.Kind, c.config.Namespace), err) && len(selected) == 0 {
		e.add(Error, "route-missing", c.object(), fmt.Sprintf("no %s in %s has the labels %q", selector.Kind, c.config.Namespace, selector.Labels),
			fmt.Sprintf("label the routes, or correct %sSelector", selector.Kind.Key()))
	}
	var names []string
	for _, object := range selected {
		names = append(names, object.GetName())
	}
	return names
}

func (e *exam) checkServed(c canary, kind config.Kind) bool {
	_, served := e.gatewayKind(string(kind))
	if !served {
		e.add(Error, "kind-not-served", c.object(), fmt.Sprintf("the cluster does not serve %s", kind),
			"install the Gateway API CRDs: the experimental channel has every kind, and the standard one from v1.6")
	}
	return served
}

// checkRules asks the plugin's own code whether it would drive the route.
func (e *exam) checkRules(c canary, r *route) bool {
	var err error
	if r.sources, r.copies, err = plugin.Rules(c.Rollout, c.config, r.live); err != nil {
		stable, next := config.Services(c.Rollout)
		remedy := fmt.Sprintf("give one rule backendRefs to both %s and %s in %s", stable, next, c.Namespace)
		if c.config.OnDemand {
			remedy = fmt.Sprintf("give one rule %s in %s as its only backendRef", stable, c.Namespace)
		}
		e.add(Error, "route-unusable", r.object(), err.Error(), remedy)
	}
	return err == nil
}

// checkParents returns the route's Gateways that exist.
func (e *exam) checkParents(ctx context.Context, r *route) []*gateway {
	if len(r.Spec.ParentRefs) == 0 {
		e.add(Error, "route-not-accepted", r.object(), "it has no parentRefs, so no gateway serves it", "name its Gateway in spec.parentRefs")
	}
	var gateways []*gateway
	for _, parent := range r.Spec.ParentRefs {
		key := r.parentKey(parent)
		// A mesh attaches routes to Services, whose implementation is unknown.
		if ptr.Deref(parent.Kind, "Gateway") == "Gateway" {
			g := e.gateway(ctx, key)
			if g == nil {
				e.add(Error, "route-not-accepted", r.object(), fmt.Sprintf("its Gateway %s does not exist", key), "create the Gateway, or correct spec.parentRefs")
				continue
			}
			if gateways = append(gateways, g); g.lacks(feature.RouteStatus) {
				continue
			}
		}
		e.checkStatus(r, parent)
	}
	return gateways
}

func (r *route) parentKey(parent gatewayv1.ParentReference) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(string(ptr.Deref(parent.Namespace, "")), r.Metadata.Namespace), Name: string(parent.Name)}
}

func (e *exam) checkStatus(r *route, parent gatewayv1.ParentReference) {
	key := r.parentKey(parent)
	var conditions []metav1.Condition
	for _, status := range r.Status.Parents {
		// A gateway may leave out the listener that the route names, or add one that it does not.
		section := status.ParentRef.SectionName
		if r.parentKey(status.ParentRef) == key && (section == nil || parent.SectionName == nil || *section == *parent.SectionName) {
			conditions = append(conditions, status.Conditions...)
		}
	}
	const reconsider = "correct the route or the Gateway's listeners as that says"
	accepted := meta.FindStatusCondition(conditions, string(gatewayv1.RouteConditionAccepted))
	resolved := meta.FindStatusCondition(conditions, string(gatewayv1.RouteConditionResolvedRefs))
	switch {
	case accepted == nil:
		e.add(Error, "route-not-accepted", r.object(), fmt.Sprintf("%s has written no status on it", key),
			fmt.Sprintf("check that the gateway's controller runs, watches this namespace and supports %s", r.kind))
	case accepted.Status != metav1.ConditionTrue:
		e.add(Error, "route-not-accepted", r.object(), fmt.Sprintf("%s does not accept it: %s: %q", key, accepted.Reason, accepted.Message), reconsider)
	case resolved != nil && resolved.Status == metav1.ConditionFalse:
		e.add(Error, "route-unresolved", r.object(), fmt.Sprintf("%s cannot use a backend: %s: %q", key, resolved.Reason, resolved.Message),
			"create the Service, correct its port, or add a ReferenceGrant if it is in another namespace")
	case accepted.ObservedGeneration != 0 && accepted.ObservedGeneration < r.Metadata.Generation:
		e.add(Warning, "route-status-stale", r.object(),
			fmt.Sprintf("%s has seen generation %d of %d, and weight steps wait for it", key, accepted.ObservedGeneration, r.Metadata.Generation),
			"if this lasts, check that the gateway's controller runs")
	}
}
