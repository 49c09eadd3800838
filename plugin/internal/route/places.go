package route

import (
	"slices"

	"github.com/trueweight/trueweight/plugin/config"
)

// vacancyHeader marks a rule that only keeps a place. Like pinMark, it must stay known to later releases.
const vacancyHeader = "X-Trueweight-Vacancy"

// vacancy returns a rule with no backend, for a header that no client sends.
func (p *planner) vacancy(step string) added {
	m := p.route.matches(rule{})[0]
	m.headers = []condition{{name: vacancyHeader, kind: exact, value: digest([]string{p.key()})}}
	vacant := added{rule: rule{object: object{}}, step: step, vacant: true}
	vacant.setChildren("matches", []object{m.encode()})
	return vacant
}

// vacancyOf returns the digest of the Rollout for which the rule keeps a place, if it is such a rule.
func (r *Route) vacancyOf(rl rule) string {
	if headers := r.matches(rl)[0].headers; len(headers) == 1 && headers[0].name == vacancyHeader {
		return headers[0].value
	}
	return ""
}

// keepPlaces gives the rules of each step, and the pins, the same places all through a canary. A vacancy stands in
// for rules that have gone or are yet to come, as long as a rule of any Rollout's comes after it. On a route with no
// room for that, the rules move.
func (p *planner) keepPlaces(wanted []added) []added {
	var places []added
	reserve := func(step string, room int, belongs func(added) bool) {
		rules := slices.DeleteFunc(slices.Clone(wanted), func(a added) bool { return a.step != step || !belongs(a) })
		for len(rules) < room {
			rules = append(rules, p.vacancy(step))
		}
		places = append(places, rules...)
	}
	for _, mirror := range []bool{false, true} {
		for _, step := range p.Reserved {
			if step.IsMirror() == mirror {
				reserve(step.Name, len(p.sources), func(a added) bool { return a.mirror == mirror && !a.pin })
			}
		}
	}
	if p.Sticky != nil {
		for _, source := range p.sources {
			reserve(config.StickyRuleName, p.pinner().most(), func(a added) bool { return a.pin && a.source.index == source.index })
		}
	}
	own := slices.SortedFunc(slices.Values(p.own), func(a, b owned) int { return a.index - b.index })
	for len(places) < len(own) {
		places = append(places, p.vacancy(own[len(places)].record.Step))
	}
	for last := len(places) - 1; last >= 0 && places[last].vacant; last-- {
		if last < len(own) && slices.ContainsFunc(p.foreign, func(r rule) bool { return r.index > own[last].index && p.route.vacancyOf(r) == "" }) {
			break
		}
		places = places[:last]
	}
	if count(places, func(a added) bool { return !a.vacant }) != len(wanted) || p.checkLimits(places) != nil {
		return wanted
	}
	return places
}

// placeRules puts the wanted rules where the Rollout's rules were, and the rest at the end. Surplus places are
// given up from the end, so that other rules move as little as they can.
func (p *planner) placeRules(live []rule, wanted []added) []rule {
	var rules []rule
	for _, r := range live {
		switch {
		case !slices.ContainsFunc(p.own, func(o owned) bool { return o.index == r.index }):
			rules = append(rules, r)
		case len(wanted) > 0:
			rules, wanted = append(rules, wanted[0].rule), wanted[1:]
		}
	}
	for _, w := range wanted {
		rules = append(rules, w.rule)
	}
	return rules
}
