package route

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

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

// adopt takes over unrecorded rules of the Rollout's steps: those that the community plugin wrote, and this
// plugin's own after something has removed the annotation.
func (p *planner) adopt() {
	p.users = slices.DeleteFunc(p.users, func(r rule) bool {
		for _, step := range p.Reached {
			recorded := slices.ContainsFunc(p.before.Rules, func(record ruleRecord) bool { return record.Step == step.Name })
			if !recorded && p.resembles(r, step) {
				p.own = append(p.own, owned{rule: r})
				return true
			}
		}
		return false
	})
	for _, r := range p.users {
		if i := slices.IndexFunc(p.Dormant, func(step Step) bool { return p.resembles(r, step) }); i >= 0 {
			p.note(ReasonRuleLeftAlone, "%s looks like a leftover of %s, but the plugin has no record of it: delete it if it is not yours", r, p.Dormant[i])
		}
	}
}

func (v view) resembles(r rule, step Step) bool {
	if r.name() != "" && !nameFits(r.name(), step.Name) {
		return false
	}
	if step.IsMirror() {
		// A user's own mirror rule may have the step's name. Ours repeats the backends of a rule before it.
		copied := slices.ContainsFunc(v.route.rules(), func(source rule) bool {
			return source.index < r.index && v.drives(source) && reflect.DeepEqual(source.backends(), r.backends())
		})
		return copied && r.name() != "" && slices.ContainsFunc(r.mirrors(), func(m object) bool { return v.refersTo(m.child("backendRef"), v.Canary) })
	}
	// The community plugin leaves the namespace out, even where the route is in another one.
	refs := r.backends()
	if len(refs) != 1 || !v.refersTo(refs[0], v.Canary) && (refs[0].text("name") != v.Canary || refs[0].text("namespace") != "") {
		return false
	}
	for _, m := range v.route.matches(r) {
		for _, want := range step.Headers {
			if !slices.ContainsFunc(m.headers, func(h condition) bool { return spells(h, want) }) {
				return false
			}
		}
	}
	return true
}

var numberSuffix = regexp.MustCompile(`^(-[1-9][0-9]*)?$`)

func nameFits(name, step string) bool {
	suffix, ok := strings.CutPrefix(name, step)
	return ok && numberSuffix.MatchString(suffix)
}

// spells reports whether h is a way in which any release of either plugin writes the step's header.
func spells(h condition, want v1alpha1.HeaderRoutingMatch) bool {
	value := want.HeaderValue
	switch {
	case value == nil || !strings.EqualFold(h.name, want.HeaderName):
		return false
	case value.Exact != "":
		return h.kind == exact && h.value == value.Exact
	case value.Prefix != "":
		quoted := "^" + regexp.QuoteMeta(value.Prefix)
		return h.kind == regex && slices.Contains([]string{value.Prefix + ".*", quoted + ".*", quoted}, h.value)
	}
	return h.kind == regex && h.value == value.Regex
}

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
	return slices.ContainsFunc(r.rules(), func(rl rule) bool {
		return v.drives(rl) && slices.ContainsFunc(v.refs(rl, service), func(ref object) bool { return weightOf(ref) > 0 })
	})
}
