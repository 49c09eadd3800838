package route

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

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
	if len(record.StableWeights) > 0 {
		assign(p.refs(r, p.Stable), record.StableWeights)
		return
	}
	// Unless the rule is shifted, or a person has ended that, a sync from Git has put it at rest and may have brought new weights.
	shifted := p.weight(r, p.Canary) > 0 || len(record.Added) > 0 || p.route.EditedByHand() || p.before.Stop != Stop{}
	others := p.weightedThirds(r)
	scaled, kept := slices.Equal(weightsOf(others), record.Scaled), slices.Equal(weightsOf(others), record.Others)
	if shifted && (len(record.Others) == 0 || scaled || kept) || scaled && !kept {
		if len(record.Proportions) > 0 {
			assign(p.refs(r, p.Stable), record.Proportions)
		} else if len(others) > 0 {
			assign(p.refs(r, p.Stable), []int64{idleWeight}) // The record is from before the third backend, or an earlier release's.
		}
		assign(p.refs(r, p.Canary), []int64{0})
		if len(record.Others) > 0 {
			assign(others, record.Others)
		}
	}
	p.rest(r)
}

// rest gives stable all of the Rollout's part of a declared rule. If the rule lists it twice, the user's weights divide that.
func (p *planner) rest(r rule) {
	stable, part := p.refs(r, p.Stable), p.weight(r, p.Stable)+p.weight(r, p.Canary)
	switch {
	case len(p.weightedThirds(r)) > 0 && part > 0:
		assign(stable, spread(part, weightsOf(stable)))
	case len(r.backends()) == 2 && p.Provisional:
		assign(stable, []int64{2 * idleWeight})
	case len(stable) == 1 || p.weight(r, p.Stable) == 0:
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
	mergeTwins(slices.Concat(stable, canary))
}

// mergeTwins moves a reference's weight to an earlier one that is the same. Envoy would leave it out of the total.
func mergeTwins(refs []object) {
	weightless := func(ref object) object {
		ref = maps.Clone(ref)
		delete(ref, "weight")
		return ref
	}
	for i, ref := range refs {
		if first := slices.IndexFunc(refs, func(o object) bool { return reflect.DeepEqual(weightless(o), weightless(ref)) }); first < i {
			refs[first]["weight"], ref["weight"] = weightOf(refs[first])+weightOf(ref), int64(0)
		}
	}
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
	others := p.weightedThirds(r)
	if declared && len(stable)+len(others) > 1 {
		p.rest(r)
		record.Proportions = weightsOf(stable)
	}
	if len(others) > 0 {
		record.Others = weightsOf(others)
		weights = split.beside(p.weight(r, p.Stable), record.Others)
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
	assign(others, weights[len(weights)-len(others):])
	if p.Profile.RemainderToLast && len(refs) > 2 && weightOf(refs[len(refs)-1]) == 0 {
		assign(refs, round(weightsOf(refs), idleWeight))
	}
	for service := range record.Added {
		record.Added[service] = p.weight(r, service)
	}
	if len(others) > 0 {
		record.Scaled = weightsOf(others)
		p.noteRealShares(r)
	}
	p.after.Splits = append(p.after.Splits, record)
}

func (p *planner) noteRealShares(r rule) {
	total := sum(weightsOf(r.backends()))
	var shares []string
	for _, ref := range r.backends() {
		shares = append(shares, fmt.Sprintf("%s %.1f%%", ref.text("name"), 100*float64(weightOf(ref))/float64(total)))
	}
	p.note(ReasonThirdBackend, "%s has a backend that is not the Rollout's. A step divides only the rest, so the shares are %s", r, strings.Join(shares, ", "))
}
