package rehearse

import (
	"cmp"
	"fmt"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/traffic"
)

// TableRoute is a route of any kind, in the form that package framework gives it. A gRPC method is the path /SERVICE/METHOD.
type TableRoute struct {
	*gatewayv1.HTTPRoute
	Protocol traffic.Protocol
	// Title names the route to a person.
	Title string
}

// Table is the routes of one Gateway. Those of a kind that has hostnames must name at least one.
type Table []TableRoute

// Place is one match, by its indexes in a table. A rule with no matches has one, which takes every request.
type Place struct{ Route, Rule, Match int }

// Places returns every match, in order.
func (t Table) Places() []Place {
	var places []Place
	for i, route := range t {
		for j, rule := range route.Spec.Rules {
			for k := range max(1, len(rule.Matches)) {
				places = append(places, Place{i, j, k})
			}
		}
	}
	return places
}

// Rule names a place's rule to a person, who counts from 1.
func (t Table) Rule(at Place) string {
	route := t[at.Route]
	if name := route.Spec.Rules[at.Rule].Name; name != nil {
		return fmt.Sprintf("%s rule %s", route.Title, *name)
	}
	return fmt.Sprintf("%s rule %d", route.Title, at.Rule+1)
}

func (t Table) match(at Place) match {
	var written gatewayv1.HTTPRouteMatch
	if matches := t[at.Route].Spec.Rules[at.Rule].Matches; len(matches) > 0 {
		written = matches[at.Match]
	}
	return newMatch(t[at.Route].Protocol, written)
}

// Request returns a request for a match, which lacks only the gateway's address. The error says why there is none.
func (t Table) Request(at Place) (traffic.Request, error) {
	candidates, err := t.match(at).candidates()
	if err != nil {
		return traffic.Request{}, err
	}
	return t.firstServed(at, candidates)
}

// firstServed returns the first candidate that the place's rule serves, on any of its route's hostnames.
func (t Table) firstServed(at Place, candidates []traffic.Request) (traffic.Request, error) {
	hosts := t[at.Route].Spec.Hostnames
	if len(hosts) == 0 {
		hosts = []gatewayv1.Hostname{""}
	}
	var taker string
	for _, host := range hosts {
		for _, request := range candidates {
			request.Host = strings.Replace(string(host), "*", filler, 1)
			rival, taken := t.rival(at, request)
			if !taken {
				return request, nil
			}
			taker = cmp.Or(taker, t.Rule(rival))
		}
	}
	return traffic.Request{}, fmt.Errorf("%s may take its requests", taker)
}

// rival finds a match of another rule that a gateway may prefer for the request. Between routes the API lets age
// break a tie, which manifests do not show.
func (t Table) rival(at Place, request traffic.Request) (Place, bool) {
	own, ownHost := t.match(at), t[at.Route].specificity(request.Host)
	for _, other := range t.Places() {
		route := t[other.Route]
		host := route.specificity(request.Host)
		if route.Protocol != request.Protocol || host < ownHost || other.Route == at.Route && other.Rule == at.Rule {
			continue
		}
		// Some gateways never fall back from a more specific hostname, whatever its rules match.
		if host > ownHost {
			return other, true
		}
		m := t.match(other)
		order, settled := m.compare(own)
		if m.accepts(request) && (!settled || order > 0 || order == 0 && (other.Route != at.Route || other.Rule < at.Rule)) {
			return other, true
		}
	}
	return Place{}, false
}

// specificity is higher the more closely a route names a host, and negative if it does not serve the host.
func (r TableRoute) specificity(host string) int {
	best := -min(1, len(r.Spec.Hostnames))
	for _, name := range r.Spec.Hostnames {
		if suffix, wild := strings.CutPrefix(string(name), "*"); suffix == host || wild && strings.HasSuffix(host, suffix) {
			best = max(best, len(suffix))
		}
	}
	return best
}
