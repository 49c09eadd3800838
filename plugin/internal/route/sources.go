package route

import (
	"errors"
	"fmt"
	"slices"
)

// ErrUnrelated marks a route that has no reference to the Rollout's Services at all.
var ErrUnrelated = errors.New("the route refers to neither Service")

// findSources chooses the rules that the Rollout drives, and says why if the route is not fit for it.
func (p *planner) findSources() {
	for _, r := range p.users {
		if !p.drives(r) {
			continue
		}
		if others := p.thirdBackends(r); p.OnDemand && len(others) > 0 {
			p.refuse(fmt.Errorf("%s: %s has the third backend %q, beside which the plugin adds no canary (onDemand): leave the rule out with ruleName, "+
				"or list Service %q of namespace %q in it and do not set onDemand", p.notFoundPhrase(), r, others[0].text("name"), p.Canary, p.Namespace))
			continue
		}
		p.sources = append(p.sources, r)
	}
	if len(p.sources) == 0 {
		p.refuse(p.notFound())
	}
}

func (p *planner) thirdBackends(r rule) []object {
	added := slices.Concat([]string{p.Stable, p.Canary}, p.ExperimentServices, p.before.Added())
	return slices.DeleteFunc(r.backends(), func(ref object) bool {
		return slices.ContainsFunc(added, func(service string) bool { return p.refersTo(ref, service) })
	})
}

func (p *planner) weightedThirds(r rule) []object {
	return slices.DeleteFunc(p.thirdBackends(r), func(ref object) bool { return weightOf(ref) == 0 })
}

// notFoundPhrase is what users of the community plugin search for.
func (p *planner) notFoundPhrase() string {
	if p.route.Kind.HasHeaders() {
		return "backendRef was not found in " + p.route.Kind.Key()
	}
	return "backendRef list was not found in " + p.route.Kind.Key()
}

func (p *planner) notFound() error {
	which := "no rule"
	if len(p.RuleNames) > 0 {
		which = fmt.Sprintf("no rule named in ruleName %q (older CRDs drop rule names)", p.RuleNames)
	}
	wanted := fmt.Sprintf("both Services %q and %q", p.Stable, p.Canary)
	if p.OnDemand {
		wanted = fmt.Sprintf("Service %q", p.Stable)
	}
	err := fmt.Errorf("%s: %s lists %s of namespace %q in its backendRefs", p.notFoundPhrase(), which, wanted, p.Namespace)
	if !slices.ContainsFunc(p.users, func(r rule) bool { return p.holds(r, p.Stable) || p.holds(r, p.Canary) }) {
		return fmt.Errorf("%w; %w", err, ErrUnrelated)
	}
	return err
}
