package rehearse

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/traffic"
)

const (
	// Each target gets 22 requests a second throughout, and a small machine keeps up with only so many.
	maxTargets = 48
	// With more targets than this, a rehearsal has the cell to itself.
	mostBesideOthers = 10
)

// Target is a request that is sent all through a rehearsal.
type Target struct {
	// Name gives the rule and the request.
	Name    string
	Route   *Route
	Request traffic.Request
	// Own is set if the rule is the Rollout's, and ForHeaders if the request was made for a header step.
	Own, ForHeaders bool
	// Others has the weight of each app that may answer, besides the Rollout on its own rules.
	Others traffic.Split

	at Place
	// ownWeight is what the rule gives the Rollout beside others.
	ownWeight float64
}

// Mirror is a request that a mirror step must copy.
type Mirror struct {
	Target
	Percent float64
	// Port is the Services'.
	Port int32
}

// Split returns what must answer one of the Rollout's own targets, given its two revisions.
func (p *Plan) Split(t Target, s State, stable, canary string) traffic.Split {
	if t.Route.settings.HeaderRoutes && (s.HasPods() || s.Stranded) && slices.ContainsFunc(slices.Collect(maps.Values(s.Headers)),
		func(step rolloutsv1.SetHeaderRoute) bool { return Diverts(step, t.Request) }) {
		return traffic.Split{canary: 100}
	}
	most := float64(p.maxWeight())
	split := traffic.Split{stable: most - float64(s.Weight)}
	split[canary] += float64(s.Weight)
	for arm, weight := range s.Arms {
		split[arm] += float64(weight)
		split[stable] -= float64(weight)
	}
	// A step divides only the part that the manifest gives the Rollout.
	for who := range split {
		split[who] *= cmp.Or(t.ownWeight, 100) / most
	}
	maps.Copy(split, t.Others)
	maps.DeleteFunc(split, func(_ string, weight float64) bool { return weight <= 0 })
	return split
}

func (p *planner) findTargets() error {
	var table Table
	var attached []*Route
	for _, r := range p.Routes {
		if r.Detached {
			p.notCovered("%s, since the cell's listener serves one such route", r.title)
			continue
		}
		served := *r.HTTPRoute
		served.Spec.Hostnames = r.served
		table, attached = append(table, TableRoute{HTTPRoute: &served, Protocol: r.Kind.Protocol(), Title: r.title}), append(attached, r)
	}
	for _, at := range table.Places() {
		r := attached[at.Route]
		target := Target{Route: r, Own: p.owns(r, r.Spec.Rules[at.Rule]), at: at}
		p.OnDemand = p.OnDemand || target.Own && !p.holds(r.Namespace, r.Spec.Rules[at.Rule], p.Canary)
		for _, ref := range r.Spec.Rules[at.Rule].BackendRefs {
			if p.answerers[manifest.Resolve(r.Namespace, ref.Namespace, ref.Name)] == p.source.Name {
				target.ownWeight += float64(ptr.Deref(ref.Weight, 1))
			}
		}
		var err error
		if target.Others, err = p.others(target); err == nil {
			target.Request, err = table.Request(at)
		}
		if err != nil {
			p.notCovered("%s, since %v", describe(table, at), err)
			continue
		}
		p.Targets = append(p.Targets, p.complete(target, table))
	}
	own := slices.DeleteFunc(slices.Clone(p.Targets), func(t Target) bool { return !t.Own })
	if len(own) == 0 {
		return p.nothingToJudge()
	}
	p.addHeaderTargets(table, own)
	p.addMirrors(table, own)
	p.limitTargets()
	return nil
}

func describe(table Table, at Place) string {
	if len(table[at.Route].Spec.Rules[at.Rule].Matches) > 1 {
		return fmt.Sprintf("match %d of %s", at.Match+1, table.Rule(at))
	}
	return table.Rule(at)
}

// complete gives a target its name, and has it use TLS if its listener does.
func (p *planner) complete(t Target, table Table) Target {
	t.Request.Secure = t.Request.Protocol.PerRequest() && slices.ContainsFunc(p.secure, func(suffix string) bool { return strings.HasSuffix(t.Request.Host, suffix) })
	if t.Name = table.Rule(t.at); t.Request.Protocol.PerRequest() {
		t.Name += ": " + t.Request.String()
	}
	return t
}

func (p *planner) nothingToJudge() error {
	for _, r := range p.Routes {
		if slices.ContainsFunc(r.Spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool { return p.owns(r, rule) }) {
			return fmt.Errorf("no request can be derived for any of its rules. %s", p.Notes[slices.IndexFunc(p.Notes, func(note string) bool {
				return strings.HasPrefix(note, "Not covered")
			})])
		}
	}
	return fmt.Errorf("no rule of its routes follows it: list Service %s in one, within any ruleName", p.Stable)
}

// others returns the weights of the apps that may answer a target's rule, or why its answers cannot be judged.
func (p *planner) others(t Target) (traffic.Split, error) {
	rule, others := t.Route.Spec.Rules[t.at.Rule], traffic.Split{}
	if slices.ContainsFunc(rule.Filters, func(f gatewayv1.HTTPRouteFilter) bool { return f.Type == gatewayv1.HTTPRouteFilterRequestRedirect }) {
		return nil, errors.New("it redirects")
	}
	for _, ref := range rule.BackendRefs {
		id, weight := manifest.Resolve(t.Route.Namespace, ref.Namespace, ref.Name), ptr.Deref(ref.Weight, 1)
		switch app := p.answerers[id]; {
		case weight == 0:
		case !t.Own || app != p.source.Name:
			others[app] += float64(weight)
		case id.Name != p.Stable && id.Name != p.Canary:
			return nil, fmt.Errorf("its third backend %s has the Rollout's pods too", id.Name)
		}
	}
	if !t.Own && len(others) == 0 {
		return nil, errors.New("it has no backend with any weight")
	}
	return others, nil
}

// addHeaderTargets adds, for each header step and each of the Rollout's matches, a request with the step's headers.
func (p *planner) addHeaderTargets(table Table, own []Target) {
	for _, step := range p.Rollout.Spec.Strategy.Canary.Steps {
		route := step.SetHeaderRoute
		if route == nil || len(route.Match) == 0 {
			continue
		}
		if !slices.ContainsFunc(own, func(t Target) bool { return t.Route.settings.HeaderRoutes }) {
			p.note("Warning", "the header route %s applies to no route: set useHeaderRoutes on one", route.Name)
		}
		for _, t := range own {
			if !t.Route.settings.HeaderRoutes {
				continue
			}
			var err error
			if t.Request, err = table.WithHeaders(t.at, *route); err != nil {
				p.notCovered("the header route %s on %s, since %v", route.Name, describe(table, t.at), err)
			} else if t = p.complete(t, table); !slices.ContainsFunc(p.Targets, func(other Target) bool { return reflect.DeepEqual(other.Request, t.Request) }) {
				t.ForHeaders = true
				p.Targets = append(p.Targets, t)
			}
		}
	}
}

// addMirrors gives each stop a request that its mirror step copies.
func (p *planner) addMirrors(table Table, own []Target) {
	for i := range p.Stops {
		stop := &p.Stops[i]
		for _, name := range slices.Sorted(maps.Keys(stop.Mirrors)) {
			mirror := p.findMirror(table, own, stop.Mirrors[name])
			switch {
			case len(stop.Mirrors) > 1:
				p.notCovered("the copies at %s, since several mirror routes are in force", stop.Name)
			case stop.Experiment:
				p.notCovered("the copies at %s", stop.Name)
			case !stop.HasPods():
				p.note("Warning", "at %s the canary has no pod, so nothing is mirrored", stop.Name)
			case mirror == nil:
				p.notCovered("the copies of the mirror route %s, since no request was found that both a rule and the step match", name)
			default:
				stop.Mirror = mirror
			}
		}
	}
}

func (p *planner) findMirror(table Table, own []Target, step rolloutsv1.SetMirrorRoute) *Mirror {
	for _, t := range own {
		for _, match := range step.Match {
			if request, err := table.Mirrored(t.at, match); err == nil && t.Route.Kind == framework.HTTPRoute && len(t.Others) == 0 {
				refs := t.Route.Spec.Rules[t.at.Rule].BackendRefs
				stable := refs[slices.IndexFunc(refs, func(ref gatewayv1.HTTPBackendRef) bool { return string(ref.Name) == p.Stable })]
				t.Request = request
				return &Mirror{p.complete(t, table), float64(ptr.Deref(step.Percentage, 100)), ptr.Deref(stable.Port, 0)}
			}
		}
	}
	return nil
}

// limitTargets keeps every rule's first match before any second one, and the Rollout's before the neighbours'.
func (p *planner) limitTargets() {
	rank := func(t Target) int {
		if t.Own {
			return 2 * t.at.Match
		}
		return 2*t.at.Match + 1
	}
	slices.SortStableFunc(p.Targets, func(a, b Target) int { return cmp.Compare(rank(a), rank(b)) })
	// The first is charted, so it must be the Rollout's even if no rule's first match has a request.
	charted := slices.IndexFunc(p.Targets, func(t Target) bool { return t.Own })
	p.Targets[0], p.Targets[charted] = p.Targets[charted], p.Targets[0]
	kept := min(len(p.Targets), maxTargets)
	for _, t := range p.Targets[kept:] {
		p.notCovered("%s, since a rehearsal sends at most %d kinds of request", t.Name, maxTargets)
	}
	p.Targets, p.Alone = p.Targets[:kept], p.Alone || kept > mostBesideOthers
}
