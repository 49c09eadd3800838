package rehearse

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// maxNeighbourRoutes keeps a rehearsal small among hundreds of routes.
const maxNeighbourRoutes = 8

// Route is a route with no parents yet.
type Route struct {
	*gatewayv1.HTTPRoute
	Kind framework.Kind
	// Managed is set if the plugin is told to drive the route. Fixed then names the rules that ruleName keeps from it.
	Managed bool
	Fixed   []gatewayv1.SectionName
	// Detached keeps the route off the Gateway.
	Detached bool
	// Sections are as in framework.Route. Refusal says why the user's Gateway does not take the route.
	Sections []gatewayv1.SectionName
	Refusal  string

	// served has what its hostnames have in common with its listeners'.
	served   []gatewayv1.Hostname
	title    string
	settings config.Route
	gateways []key
}

var routeFeatures = map[framework.Kind]feature.Feature{
	framework.GRPCRoute: feature.GRPCRoute, framework.TCPRoute: feature.TCPRoute, framework.TLSRoute: feature.TLSRoute, framework.UDPRoute: feature.UDPRoute,
}

// ownsListener reports whether a route of the kind takes all the traffic of its listener.
func ownsListener(kind framework.Kind) bool {
	return kind == framework.TCPRoute || kind == framework.UDPRoute
}

// chooseRoutes takes the Rollout's routes, and then the neighbours that it could most easily harm.
func (p *planner) chooseRoutes() error {
	var managed, others []*sourceRoute
	for _, route := range p.inventory.routes {
		if _, selected := p.source.selects(route); selected {
			managed = append(managed, route)
		} else {
			others = append(others, route)
		}
	}
	for _, named := range p.config.Routes {
		if !slices.ContainsFunc(managed, func(r *sourceRoute) bool { return string(r.kind) == string(named.Kind) && r.Name == named.Name }) {
			return fmt.Errorf("its %s %s/%s is not in the manifests: add the file that holds it", named.Kind, p.config.Namespace, named.Name)
		}
	}
	if len(managed) == 0 {
		return errors.New("its selector matches no route in the manifests: add the files that hold them")
	}

	for _, route := range slices.Concat(managed, p.neighbours(managed, others)) {
		p.addRoute(route)
	}
	p.changed("the routes and listeners are on the cell's Gateway and ports, under namespaces and hostnames of their own")
	return nil
}

func (p *planner) neighbours(managed, others []*sourceRoute) []*sourceRoute {
	const adjacent, sameNamespace, far = 0, 1, 2
	distance := func(route *sourceRoute) int {
		switch {
		case slices.ContainsFunc(managed, route.sharesHost) || slices.ContainsFunc(route.Spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool {
			return p.holds(route.Namespace, rule, p.Stable) || p.holds(route.Namespace, rule, p.Canary)
		}):
			return adjacent
		case route.Namespace == p.config.Namespace:
			return sameNamespace
		}
		return far
	}
	// Another Rollout's route has a rehearsal of its own.
	others = slices.DeleteFunc(others, func(route *sourceRoute) bool { return route.claimed && distance(route) != adjacent })
	slices.SortStableFunc(others, func(a, b *sourceRoute) int { return cmp.Compare(distance(a), distance(b)) })

	var chosen []*sourceRoute
	for i, route := range others {
		title := p.title(string(route.kind), key{Namespace: route.Namespace, Name: route.Name})
		switch needed, needs := routeFeatures[route.kind]; {
		case len(chosen) == maxNeighbourRoutes:
			p.leftOut("%s and %d more routes, since a rehearsal takes the nearest %d neighbours", title, len(others)-i-1, maxNeighbourRoutes)
			return chosen
		case ownsListener(route.kind):
			p.leftOut("the neighbour %s, which would need a listener of its own", title)
		case needs && !p.site.Has(needed):
			p.leftOut("the neighbour %s, since the cell lacks that kind", title)
		case slices.ContainsFunc(p.inventory.attachments(route), func(a attachment) bool { return a.refusal != "" }):
			p.leftOut("the neighbour %s, since its Gateway refuses it", title)
		default:
			chosen = append(chosen, route)
		}
	}
	return chosen
}

func (r *sourceRoute) sharesHost(other *sourceRoute) bool {
	return listenerOf(r) == listenerOf(other) && (len(r.Spec.Hostnames)+len(other.Spec.Hostnames) == 0 ||
		slices.ContainsFunc(r.Spec.Hostnames, func(name gatewayv1.Hostname) bool { return slices.Contains(other.Spec.Hostnames, name) }))
}

// listenerOf tells apart routes that may share a hostname without meeting, such as a redirect to HTTPS and the route behind it.
func listenerOf(route *sourceRoute) string {
	if len(route.Spec.ParentRefs) == 0 {
		return ""
	}
	parent := route.Spec.ParentRefs[0]
	return fmt.Sprintf("%s %s %d", manifest.Resolve(route.Namespace, parent.Namespace, parent.Name), ptr.Deref(parent.SectionName, ""), ptr.Deref(parent.Port, 0))
}

func (p *planner) addRoute(source *sourceRoute) {
	r := &Route{HTTPRoute: &gatewayv1.HTTPRoute{ObjectMeta: keptMeta(source), Spec: *source.Spec.DeepCopy()}, Kind: source.kind}
	r.title = p.title(string(r.Kind), key{Namespace: r.Namespace, Name: r.Name})
	r.settings, r.Managed = p.source.selects(source)
	p.use(string(r.Kind), r.Namespace, r.Name)
	p.namespace(r.Namespace)
	for _, field := range source.lost {
		p.leftOut("%s of %s, which is not in the Gateway API that this release knows", field, r.title)
	}
	for _, parent := range r.Spec.ParentRefs {
		r.gateways = append(r.gateways, manifest.Resolve(r.Namespace, parent.Namespace, parent.Name))
	}
	r.Spec.CommonRouteSpec = gatewayv1.CommonRouteSpec{}
	if needed, needs := routeFeatures[r.Kind]; needs && r.Managed {
		p.need(needed)
	}

	if ownsListener(r.Kind) {
		p.Alone = true
		r.Detached = slices.ContainsFunc(p.Routes, func(other *Route) bool { return other.Kind == r.Kind })
	}
	p.placeRoute(r, source)
	for i := range r.Spec.Rules {
		p.adaptRule(r, i)
	}
	p.Routes = append(p.Routes, r)
}

func (p *planner) adaptRule(r *Route, index int) {
	rule := &r.Spec.Rules[index]
	if names := r.settings.RuleNames; r.Managed && len(names) > 0 {
		p.need(feature.RuleNames)
		// The judge knows such a rule by its name.
		if rule.Name == nil && p.holds(r.Namespace, *rule, p.Stable) {
			rule.Name = new(gatewayv1.SectionName(fmt.Sprintf("unnamed-%d", index+1)))
			p.changed("rule %d of %s has the name %s", index+1, r.title, *rule.Name)
		}
		if rule.Name != nil && !slices.Contains(names, string(*rule.Name)) {
			r.Fixed = append(r.Fixed, *rule.Name)
		}
	}
	p.dropFilters(r, rule, func(filter gatewayv1.HTTPRouteFilter) string {
		if filter.Type == gatewayv1.HTTPRouteFilterExternalAuth {
			return "no stand-in could decide as your service does"
		}
		return ""
	})
	for _, ref := range references(rule) {
		if kind := ptr.Deref(ref.Kind, "Service"); kind != "Service" {
			p.changed("the backend %s %s of %s is a Service", kind, ref.Name, r.title)
			ref.Group, ref.Kind, ref.Port = nil, nil, cmp.Or(ref.Port, new(gatewayv1.PortNumber(80)))
		}
	}
}

// dropFilters removes the filters for which there is a reason, from the rule and from its backends.
func (p *planner) dropFilters(r *Route, rule *gatewayv1.HTTPRouteRule, reason func(gatewayv1.HTTPRouteFilter) string) {
	for _, filters := range filterLists(rule) {
		*filters = slices.DeleteFunc(*filters, func(filter gatewayv1.HTTPRouteFilter) bool {
			why := reason(filter)
			if why != "" {
				p.leftOut("an %s filter of %s, since %s", filter.Type, r.title, why)
			}
			return why != ""
		})
	}
}

func filterLists(rule *gatewayv1.HTTPRouteRule) []*[]gatewayv1.HTTPRouteFilter {
	lists := []*[]gatewayv1.HTTPRouteFilter{&rule.Filters}
	for i := range rule.BackendRefs {
		lists = append(lists, &rule.BackendRefs[i].Filters)
	}
	return lists
}

// references returns every backend that a rule sends or mirrors requests to.
func references(rule *gatewayv1.HTTPRouteRule) []*gatewayv1.BackendObjectReference {
	var refs []*gatewayv1.BackendObjectReference
	for i := range rule.BackendRefs {
		refs = append(refs, &rule.BackendRefs[i].BackendObjectReference)
	}
	for _, filters := range filterLists(rule) {
		for _, filter := range *filters {
			if filter.RequestMirror != nil {
				refs = append(refs, &filter.RequestMirror.BackendRef)
			}
		}
	}
	return refs
}

// holds reports whether a rule in a namespace leads to a Service in the Rollout's.
func (p *planner) holds(namespace string, rule gatewayv1.HTTPRouteRule, service string) bool {
	return slices.ContainsFunc(rule.BackendRefs, func(ref gatewayv1.HTTPBackendRef) bool {
		return manifest.Resolve(namespace, ref.Namespace, ref.Name) == key{Namespace: p.source.Namespace, Name: service}
	})
}

// owns reports whether a rule must follow the Rollout's weights. It goes by the documented contract and not by the
// plugin's code, so that any plugin is held to it.
func (p *planner) owns(r *Route, rule gatewayv1.HTTPRouteRule) bool {
	holds := func(rule gatewayv1.HTTPRouteRule, service string) bool {
		return r.Managed && !slices.Contains(r.Fixed, ptr.Deref(rule.Name, "")) && p.holds(r.Namespace, rule, service)
	}
	declares := func(rule gatewayv1.HTTPRouteRule) bool { return holds(rule, p.Canary) }
	onDemand := p.config.OnDemand || !p.config.Declared && p.source.Spec.Strategy.Canary.PingPong == nil && !slices.ContainsFunc(r.Spec.Rules, declares)
	return holds(rule, p.Stable) && (onDemand || declares(rule))
}

func (p *planner) moveRoutes() {
	for _, r := range p.Routes {
		r.Namespace = p.namespace(r.Namespace)
		for i := range r.Spec.Rules {
			for _, ref := range references(&r.Spec.Rules[i]) {
				if ref.Namespace != nil {
					ref.Namespace = new(gatewayv1.Namespace(p.namespace(string(*ref.Namespace))))
				}
			}
		}
	}
}
