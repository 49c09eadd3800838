package route

import "slices"

// Inspection says which rules of a route are a Rollout's.
type Inspection struct {
	// Sources are the user's rules that carry the Rollout's weights, and Copies the rules that the plugin added.
	Sources, Copies []RuleInfo
}

// RuleInfo identifies a rule.
type RuleInfo struct {
	Index int
	Name  string
	// Step is the managed route that a copy belongs to.
	Step string
}

// Inspect sorts the route's rules. The error is the one that a canary on this route would be refused with.
func Inspect(live *Route, subject Subject) (Inspection, error) {
	p := &planner{view: view{Subject: subject, route: live}}
	st, err := live.state()
	if err != nil {
		p.refuse(err)
	}
	p.before = st.Rollouts[p.key()]
	p.ownership = p.sortRules(p.rules(), st)
	p.findSources()
	var found Inspection
	for _, r := range p.sources {
		found.Sources = append(found.Sources, RuleInfo{Index: r.index, Name: r.name()})
	}
	for _, o := range slices.DeleteFunc(p.own, func(o owned) bool { return o.record.Vacant }) {
		found.Copies = append(found.Copies, RuleInfo{Index: o.index, Name: o.name(), Step: o.record.Step})
	}
	slices.SortFunc(found.Copies, func(a, b RuleInfo) int { return a.Index - b.Index })
	return found, p.result.Refused
}
