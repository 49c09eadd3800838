package route

import (
	"fmt"
	"slices"
)

// Shifted reports whether any of the Rollout's traffic is away from stable.
func (r *Route) Shifted(s Subject) bool {
	if record, _ := r.Record(s); len(record.Splits) > 0 {
		return true
	}
	return r.Weighs(s, s.Canary)
}

// Weighs reports whether a rule that the Rollout drives gives a Service any weight.
func (r *Route) Weighs(s Subject, service string) bool {
	v := view{Subject: s, route: r}
	return slices.ContainsFunc(r.rules(), func(rl rule) bool { return v.drives(rl) && v.weight(rl, service) > 0 })
}

// Share returns the canary's part of the Rollout's traffic, from 0 to 1, in the rule where it is highest.
// A backend that is not the Rollout's does not count.
func (r *Route) Share(s Subject) float64 {
	v := view{Subject: s, route: r}
	record, _ := r.Record(s)
	var highest float64
	for _, rl := range r.rules() {
		var total int64
		for _, service := range record.services(s) {
			total += v.weight(rl, service)
		}
		if v.drives(rl) && total > 0 {
			highest = max(highest, float64(v.weight(rl, s.Canary))/float64(total))
		}
	}
	return highest
}

// services names the Rollout's two Services and those that it has added to the route, each once and in order.
func (r Record) services(s Subject) []string {
	names := []string{s.Stable, s.Canary}
	for _, split := range r.Splits {
		for service := range split.Added {
			names = append(names, service)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Footprint is a digest of the weights that the route gives to the Rollout's Services, rule by rule. It changes when
// a weight is reset or one of the Rollout's rules is lost, and not when a match, a filter or another rule is edited.
func (r *Route) Footprint(s Subject) string {
	v := view{Subject: s, route: r}
	var parts []string
	for _, rl := range r.rules() {
		if v.holds(rl, s.Stable) || v.holds(rl, s.Canary) {
			parts = append(parts, fmt.Sprint(map[string]int64{s.Stable: v.weight(rl, s.Stable), s.Canary: v.weight(rl, s.Canary)}))
		}
	}
	slices.Sort(parts)
	return digest(parts)
}
