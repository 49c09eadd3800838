package route

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/plugin/config"
)

// ErrUnrelated marks a route that has no reference to the Rollout's Services at all.
var ErrUnrelated = errors.New("the route refers to neither Service")

// undoSplits puts the users' rules back to rest, so that what follows is computed from the users' own input.
func (p *planner) undoSplits() {
	open := slices.DeleteFunc(slices.Clone(p.users), func(r rule) bool { return !p.holds(r, p.Stable) })
	take := func(record splitRecord, fits func(rule) bool) bool {
		i := slices.IndexFunc(open, fits)
		if i >= 0 {
			p.undoSplit(open[i], record)
			open = slices.Delete(open, i, i+1)
		}
		return i >= 0
	}
	var edited []splitRecord
	for _, record := range p.before.Splits {
		if !take(record, func(r rule) bool { return p.identity(r) == record.Rule && p.bears(r, record) }) {
			edited = append(edited, record)
		}
	}
	// A rule whose matches were edited is known by the references that were added to it.
	for _, record := range edited {
		take(record, func(r rule) bool { return p.bearsExactly(r, record) })
	}
	// The community plugin leaves no record of its experiment references.
	for _, r := range p.users {
		if p.drives(r) {
			p.removeRefs(r, p.ExperimentServices)
		}
	}
}

// bears reports whether the recorded change is still on the rule. A sync from Git may have replaced it.
func (p *planner) bears(r rule, record splitRecord) bool {
	switch {
	case len(record.StableWeights) == 0:
		return p.holds(r, p.Canary)
	case !p.OnDemand:
		return p.bearsExactly(r, record) // The user may have declared the canary since.
	}
	for service := range record.Added {
		if p.holds(r, service) {
			return true
		}
	}
	return false
}

func (p *planner) bearsExactly(r rule, record splitRecord) bool {
	for service, weight := range record.Added {
		if refs := p.refs(r, service); len(refs) == 0 || weightOf(refs[0]) != weight && p.weight(r, service) != weight {
			return false
		}
	}
	return len(record.Added) > 0
}

func (p *planner) undoSplit(r rule, record splitRecord) {
	for service := range record.Added {
		p.removeRefs(r, []string{service})
	}
	switch {
	case len(record.StableWeights) > 0:
		assign(p.refs(r, p.Stable), record.StableWeights)
		return
	case len(record.Proportions) > 0 && (p.weight(r, p.Canary) > 0 || len(record.Added) > 0):
		// Otherwise the rule is at rest already, and a sync from Git may have brought new proportions.
		assign(p.refs(r, p.Stable), record.Proportions)
	}
	p.rest(r)
}

// rest gives stable all of a declared rule's traffic. If the rule lists it twice, the user's weights divide that.
func (p *planner) rest(r rule) {
	if stable := p.refs(r, p.Stable); len(stable) == 1 || p.weight(r, p.Stable) == 0 {
		assign(stable, []int64{idleWeight})
	}
	assign(p.refs(r, p.Canary), []int64{0})
}

// assign sets the references' weights in order. The last weight serves for any further references.
func assign(refs []object, weights []int64) {
	for i, ref := range refs {
		ref["weight"] = weights[min(i, len(weights)-1)]
	}
}

func (p *planner) removeRefs(r rule, services []string) {
	r.setBackends(slices.DeleteFunc(r.backends(), func(ref object) bool {
		return slices.ContainsFunc(services, func(s string) bool { return s != p.Stable && p.refersTo(ref, s) })
	}))
}

// setWeights divides each Service's weight among its references, in the proportions that stable has at rest.
func (p *planner) setWeights(r rule, stableWeight, canaryWeight int64) {
	stable, canary := p.refs(r, p.Stable), p.refs(r, p.Canary)
	proportions := make([]int64, len(canary))
	for i, ref := range canary {
		twin := slices.IndexFunc(stable, func(s object) bool { return s.text("kind") == ref.text("kind") })
		if twin < 0 {
			clear(proportions)
			break
		}
		proportions[i] = weightOf(stable[twin])
	}
	assign(canary, spread(canaryWeight, proportions))
	assign(stable, spread(stableWeight, weightsOf(stable)))
}

// findSources chooses the rules that the Rollout drives, and says why if the route is not fit for it.
func (p *planner) findSources() {
	for _, r := range p.users {
		if !p.drives(r) {
			continue
		}
		if others := p.thirdBackends(r); p.OnDemand && len(others) > 0 {
			p.refuse(fmt.Errorf("canaryBackend: onDemand cannot share %s with backend %q: "+
				"leave the rule out with ruleName, or use canaryBackend: declared", r, others[0].text("name")))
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

// notFound keeps the phrases that users of the community plugin search for.
func (p *planner) notFound() error {
	phrase := "backendRef was not found in " + p.route.Kind.Key()
	if p.route.Kind != config.HTTPRoute && p.route.Kind != config.GRPCRoute {
		phrase = "backendRef list was not found in " + p.route.Kind.Key()
	}
	which := "no rule"
	if len(p.RuleNames) > 0 {
		which = fmt.Sprintf("no rule named in ruleName %q (older CRDs drop rule names)", p.RuleNames)
	}
	wanted := fmt.Sprintf("both Services %q and %q", p.Stable, p.Canary)
	if p.OnDemand {
		wanted = fmt.Sprintf("Service %q", p.Stable)
	}
	err := fmt.Errorf("%s: %s lists %s of namespace %q in its backendRefs", phrase, which, wanted, p.Namespace)
	if !slices.ContainsFunc(p.users, func(r rule) bool { return p.holds(r, p.Stable) || p.holds(r, p.Canary) }) {
		return fmt.Errorf("%w; %w", err, ErrUnrelated)
	}
	return err
}

// applySplit writes the weights to one source rule.
func (p *planner) applySplit(r rule) {
	declared := p.holds(r, p.Canary)
	if p.Split.Idle() {
		if declared {
			p.rest(r)
		}
		return
	}
	split, experiments := p.experimentRefs(r)
	weights := split.weights()
	record := splitRecord{Rule: p.identity(r), Added: map[string]int64{}}
	refs, stable := r.backends(), p.refs(r, p.Stable)
	if declared && len(stable) > 1 {
		p.rest(r)
		record.Proportions = weightsOf(stable)
	}
	if !declared {
		record.StableWeights = weightsOf(stable)
		for _, ref := range stable {
			if weights[1] > 0 {
				refs = append(refs, p.canaryRefFrom(ref))
				record.Added[p.Canary] = weights[1]
			}
		}
		if weights[1] == 0 && len(experiments) == 0 {
			return
		}
	}
	for i, ref := range experiments {
		ref["weight"] = weights[2+i]
		refs = append(refs, ref)
		record.Added[ref.text("name")] = weights[2+i]
	}
	if len(refs) > maxBackends {
		p.refuse(fmt.Errorf("%s would have %d backendRefs, and the limit is %d: use fewer weighted templates", r, len(refs), maxBackends))
		return
	}
	r.setBackends(refs)
	p.setWeights(r, weights[0], weights[1])
	p.after.Splits = append(p.after.Splits, record)
	p.noteRealShares(r)
}

func (p *planner) noteRealShares(r rule) {
	if !slices.ContainsFunc(p.thirdBackends(r), func(ref object) bool { return weightOf(ref) > 0 }) {
		return
	}
	var total int64
	for _, ref := range r.backends() {
		total += weightOf(ref)
	}
	var shares []string
	for _, ref := range r.backends() {
		shares = append(shares, fmt.Sprintf("%s %.1f%%", ref.text("name"), 100*float64(weightOf(ref))/float64(total)))
	}
	p.note(ReasonThirdBackend, "%s has a backend that is not the Rollout's, so the real shares are %s", r, strings.Join(shares, ", "))
}
