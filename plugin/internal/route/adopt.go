package route

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

// adopt takes over unrecorded rules of the Rollout's steps: those that the community plugin wrote, and this
// plugin's own after something has removed the annotation.
func (p *planner) adopt() {
	sources := slices.DeleteFunc(slices.Clone(p.users), func(r rule) bool { return !p.drives(r) })
	written := func(r rule, step Step) bool {
		return (r.name() == "" || nameFits(r.name(), step.Name)) &&
			slices.ContainsFunc(sources, func(source rule) bool { return p.isCopy(r, source, step) })
	}
	p.users = slices.DeleteFunc(p.users, func(r rule) bool {
		for _, step := range p.Reached {
			recorded := slices.ContainsFunc(p.before.Rules, func(record ruleRecord) bool { return record.Step == step.Name && !record.Vacant })
			if !recorded && written(r, step) {
				p.own = append(p.own, owned{rule: r})
				return true
			}
		}
		return false
	})
	for _, r := range p.users {
		// A rule with the step's name may be a copy whose source has been edited since.
		leftover := func(step Step) bool {
			return written(r, step) || nameFits(r.name(), step.Name) && p.hasHeaders(r, step)
		}
		if i := slices.IndexFunc(p.Dormant, leftover); i >= 0 {
			p.note(ReasonRuleLeftAlone, "%s looks like a leftover of %s, but the plugin has no record of it: delete it if it is not yours", r, p.Dormant[i])
		}
	}
}

// isCopy reports whether some release of either plugin would have made the rule from source, for the step.
func (v view) isCopy(r, source rule, step Step) bool {
	if step.IsMirror() {
		// A user's own mirror rule may have the step's name. Ours repeats the backends of a rule before it.
		return r.name() != "" && source.index < r.index && reflect.DeepEqual(source.backends(), r.backends()) &&
			slices.ContainsFunc(r.mirrors(), func(m object) bool { return v.refersTo(m.child("backendRef"), v.Canary) })
	}
	if !v.hasHeaders(r, step) {
		return false
	}
	// A copy may lack some of its source's settings, but has none of its own.
	for key, value := range r.object {
		list, isList := value.([]any)
		if !slices.Contains([]string{"name", "matches", "backendRefs"}, key) && (!isList || len(list) > 0) && !reflect.DeepEqual(value, source.object[key]) {
			return false
		}
	}
	copies, originals := v.route.matches(r), v.route.matches(source)
	copies = slices.DeleteFunc(copies, func(m match) bool {
		return slices.ContainsFunc(m.headers, func(h condition) bool { return h.value == anyClient })
	})
	if len(copies) < len(originals) {
		// This plugin leaves out the matches that no request with the step's headers can meet.
		headers, _ := headerConditions(step.Headers)
		originals = slices.DeleteFunc(originals, func(m match) bool {
			_, possible, _ := m.withHeaders(headers)
			return !possible
		})
	}
	return slices.EqualFunc(copies, originals, func(c, original match) bool { return c.copies(original, step) })
}

// copies allows for the community plugin's releases before v0.11, which left out the method and the source's headers.
func (m match) copies(original match, step Step) bool {
	others := func(headers []condition) []condition {
		return slices.DeleteFunc(slices.Clone(headers), func(h condition) bool {
			return slices.ContainsFunc(step.Headers, func(want v1alpha1.HeaderRoutingMatch) bool { return spells(h, want) })
		})
	}
	kept := others(m.headers)
	return m.path == original.path && m.service == original.service && m.rpc == original.rpc && slices.Equal(m.query, original.query) &&
		(m.method == original.method && slices.Equal(kept, others(original.headers)) || m.method == "" && len(kept) == 0)
}

// hasHeaders reports whether the rule sends only requests with a header step's headers, and only to the canary.
func (v view) hasHeaders(r rule, step Step) bool {
	// The community plugin leaves the namespace out, even where the route is in another one.
	refs := r.backends()
	if step.IsMirror() || len(refs) != 1 || !v.refersTo(refs[0], v.Canary) && (refs[0].text("name") != v.Canary || refs[0].text("namespace") != "") {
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
