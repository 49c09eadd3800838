package route

import (
	"fmt"
	"maps"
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
	return slices.ContainsFunc(v.rules(), func(rl rule) bool { return v.drives(rl) && v.weight(rl, service) > 0 })
}

// Undeclared reports whether none of the user's rules lists the canary. Those of the header steps may have lost their record.
func (r *Route) Undeclared(s Subject, steps []Step) bool {
	v := view{Subject: s, route: r}
	st, _ := r.state()
	record := st.Rollouts[s.key()]
	added, byHand := slices.Contains(record.Added(), s.Canary), r.EditedByHand() || record.Stop != Stop{}
	return !slices.ContainsFunc(v.sortRules(v.rules(), st).users, func(rl rule) bool {
		// A sync from Git may declare the canary while the plugin has added it.
		return v.inScope(rl) && v.holds(rl, s.Canary) && (!added || v.weight(rl, s.Canary) == 0 && !byHand) &&
			!slices.ContainsFunc(steps, func(step Step) bool { return v.hasHeaders(rl, step) })
	})
}

// Provisional reports whether the plugin has left a rule with the weight of Intent.Provisional.
func (r *Route) Provisional(s Subject) bool {
	v := view{Subject: s, route: r}
	return r.RulesManager() == FieldManager && slices.ContainsFunc(r.rules(), func(rl rule) bool {
		return v.drives(rl) && len(rl.backends()) == 2 && v.weight(rl, s.Stable) == 2*idleWeight
	})
}

// Reaches reports whether any rule, whoever's it is, sends requests to one of the Rollout's Services.
func (r *Route) Reaches(s Subject, service string) bool {
	v := view{Subject: s, route: r}
	return slices.ContainsFunc(r.rules(), func(rl rule) bool { return v.weight(rl, service) > 0 })
}

// Share returns the canary's part of the Rollout's traffic, from 0 to 1, in the rule where it is highest.
// A backend that is not the Rollout's does not count.
func (r *Route) Share(s Subject) float64 {
	v := view{Subject: s, route: r}
	record, _ := r.Record(s)
	var highest float64
	for _, rl := range v.rules() {
		if total := v.total(rl, record); v.drives(rl) && total > 0 {
			highest = max(highest, float64(v.weight(rl, s.Canary))/float64(total))
		}
	}
	return highest
}

// Moved returns the part of the traffic that is kept from stable, in the recorded rule where that is least.
func (r *Route) Moved(s Subject) float64 {
	v := view{Subject: s, route: r}
	st, _ := r.state()
	return v.leastMoved(v.sortRules(v.rules(), st).users, st.Rollouts[s.key()])
}

// leastMoved passes over a rule that has come since the record, unless there is no other.
func (v view) leastMoved(users []rule, record Record) float64 {
	var all, recorded []float64
	for _, r := range users {
		total := v.total(r, record)
		if !v.drives(r) || total == 0 {
			continue
		}
		moved := float64(total-v.weight(r, v.Stable)) / float64(total)
		if all = append(all, moved); slices.ContainsFunc(record.Splits, func(s splitRecord) bool { return s.Rule == v.identity(r) }) {
			recorded = append(recorded, moved)
		}
	}
	switch {
	case len(recorded) > 0:
		return slices.Min(recorded)
	case len(all) > 0:
		return slices.Min(all)
	}
	return 0
}

// LostRules reports whether a header or mirror rule that is on record is no longer on the route.
func (r *Route) LostRules(s Subject) bool {
	st, _ := r.state()
	own := view{Subject: s, route: r}.sortRules(r.rules(), st).own
	return slices.ContainsFunc(st.Rollouts[s.key()].Rules, func(record ruleRecord) bool {
		edited := record.Name != "" && slices.ContainsFunc(r.rules(), func(rl rule) bool { return rl.name() == record.Name })
		return record.ofStep() && !edited && !slices.ContainsFunc(own, func(o owned) bool { return o.record == record })
	})
}

// total adds up the weights that a rule gives to the Rollout's Services.
func (v view) total(r rule, record Record) (total int64) {
	for _, service := range record.services(v.Subject) {
		total += v.weight(r, service)
	}
	return total
}

// services names the Rollout's two Services and those that it has added to the route, each once and in order.
func (r Record) services(s Subject) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(r.Added(), s.Stable, s.Canary))))
}

// Added names the Services that the Rollout has added to the user's rules.
func (r Record) Added() (services []string) {
	for _, split := range r.Splits {
		services = slices.AppendSeq(services, maps.Keys(split.Added))
	}
	return services
}

// Footprint is a digest of the weights that the route gives to the Rollout's Services, rule by rule. It changes when
// a weight is reset or one of the Rollout's rules is lost, and not when a match, a filter or another rule is edited.
func (r *Route) Footprint(s Subject) string {
	v := view{Subject: s, route: r}
	var parts []string
	for _, rl := range v.rules() {
		if v.holds(rl, s.Stable) || v.holds(rl, s.Canary) {
			parts = append(parts, fmt.Sprint(map[string]int64{s.Stable: v.weight(rl, s.Stable), s.Canary: v.weight(rl, s.Canary)}))
		}
	}
	slices.Sort(parts)
	return digest(parts)
}
