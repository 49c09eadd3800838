package route

import "slices"

// owned is a live rule that was added for a Rollout.
type owned struct {
	rule
	// record is empty for an adopted rule.
	record ruleRecord
}

// ownership sorts a route's rules by whose they are.
type ownership struct {
	// users are the rules that no Rollout added, and foreign the ones that another Rollout did.
	users, foreign []rule
	own            []owned
}

// sortRules finds recorded rules by content. A name must agree too, where the server has kept one.
// It finds the Rollout's pins and vacancies without a record too.
func (v view) sortRules(rules []rule, st state) ownership {
	o := ownership{users: slices.Clone(rules)}
	for _, key := range st.keys() {
		for _, record := range slices.Backward(st.Rollouts[key].Rules) {
			i := v.lastRule(o.users, record.Name, record.Digest)
			if i < 0 {
				i = v.lastRule(o.users, "", record.Digest)
			}
			if i < 0 {
				continue
			}
			if key == v.key() {
				o.own = slices.Insert(o.own, 0, owned{rule: o.users[i], record: record})
			} else {
				o.foreign = append(o.foreign, o.users[i])
			}
			o.users = slices.Delete(o.users, i, i+1)
		}
	}
	// A pin that outlived its record would outlive an abort too.
	o.users = slices.DeleteFunc(o.users, func(r rule) bool {
		ours := v.route.isPin(r) && (v.holds(r, v.Stable) || v.holds(r, v.Canary)) || v.route.vacancyOf(r) == digest([]string{v.key()})
		if ours {
			o.own = append(o.own, owned{rule: r})
		}
		return ours
	})
	return o
}

// lastRule searches from the end, because added rules are appended.
func (v view) lastRule(rules []rule, name, digest string) int {
	for i, r := range slices.Backward(rules) {
		if r.name() == name && v.content(r) == digest {
			return i
		}
	}
	return -1
}
