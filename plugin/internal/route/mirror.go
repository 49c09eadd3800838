package route

import (
	"fmt"
	"slices"
)

// mirrorRules returns whole copies of the source rules, narrowed to the step's matches, with a mirror filter.
// The users' rules themselves never get the filter: some gateways answer 500 on a rule that has it.
func (p *planner) mirrorRules(step Step, headerRules []added) ([]added, error) {
	if step.Percent < 0 || step.Percent > 100 {
		return nil, fmt.Errorf("percentage must be from 0 to 100, not %d", step.Percent)
	}
	wants, err := mirrorMatches(step.Mirror)
	if err != nil || step.Percent == 0 {
		return nil, err
	}
	var rules []added
	for _, source := range p.sources {
		matches, err := p.mirroredMatches(source, wants, p.mirrorRivals(source, headerRules))
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			continue
		}
		if err := p.checkNamedCopy(source, "mirrored requests"); err != nil {
			return nil, err
		}
		if len(source.children("filters")) >= maxFilters {
			return nil, fmt.Errorf("%s already has %d filters, which is the limit", source, maxFilters)
		}
		size := matchesPerRule
		if replacesPrefix(source) {
			size = 1 // The API allows such a rule only one match.
		}
		for chunk := range slices.Chunk(matches, size) {
			copied := added{step: step.Name, source: source, mirror: true}
			copied.object = source.clone()
			copied.setChildren("matches", chunk)
			copied.setChildren("filters", append(copied.children("filters"), p.mirrorFilter(source, step.Percent)))
			rules = append(rules, copied)
		}
	}
	return rules, nil
}

func (p *planner) mirroredMatches(source rule, wants []match, rivals []rival) ([]object, error) {
	var matches []object
	for _, m := range p.route.matches(source) {
		for _, want := range wants {
			each, err := m.narrow(want)
			if err != nil {
				return nil, fmt.Errorf("%s %w", source, err)
			}
			for _, narrowed := range each {
				losers := slices.DeleteFunc(slices.Clone(rivals), func(r rival) bool {
					return !r.losesTo(m, narrowed) || r.keepsByCopy(want, narrowed)
				})
				switch {
				case slices.ContainsFunc(losers, func(r rival) bool { return r.copied && r.covers(narrowed) }):
					// These requests go to another source, whose own copy mirrors them.
				case len(losers) > 0:
					return nil, fmt.Errorf("its copy of %s would take requests from %s: narrow the step's match so that they do not overlap", source, losers[0].owner)
				case narrowed.path != m.path && replacesPrefix(source):
					return nil, fmt.Errorf("%s rewrites its path prefix, and a longer path would be rewritten differently: leave the path out of the step", source)
				default:
					matches = append(matches, narrowed.encode())
				}
			}
		}
	}
	return matches, nil
}

// keepsByCopy reports whether the rival's own mirror copy outranks narrowed, and so keeps its requests.
func (r rival) keepsByCopy(want, narrowed match) bool {
	own, _ := r.narrow(want) // An error is reported when that rule's turn comes.
	return r.copied && len(own) > 0 && compareRank(own[0], narrowed) > 0
}

// mirrorRivals adds the Rollout's header rules, and the rules of routes that serve the same hosts.
func (p *planner) mirrorRivals(source rule, headerRules []added) []rival {
	rivals := p.rivals(source)
	for _, h := range headerRules {
		for _, m := range p.route.matches(h.rule) {
			rivals = append(rivals, rival{match: m, owner: fmt.Sprintf("header route %q", h.step), winsTies: true})
		}
	}
	return append(rivals, p.neighbourRivals()...)
}

func (p *planner) mirrorFilter(source rule, percent int64) object {
	canary := p.canaryRef(source)
	delete(canary, "weight")
	delete(canary, "filters")
	mirror := map[string]any{"backendRef": map[string]any(canary)}
	if percent < 100 {
		mirror["percent"] = percent
	}
	return object{"type": "RequestMirror", "requestMirror": mirror}
}

func replacesPrefix(r rule) bool {
	return slices.ContainsFunc(append(r.backends(), r.object), func(holder object) bool {
		return slices.ContainsFunc(holder.children("filters"), func(filter object) bool {
			return filter.child("urlRewrite").child("path").text("type") == "ReplacePrefixMatch"
		})
	})
}

// HasMirrorPercent reports whether any rule mirrors a percentage, which shows that the CRD has the field.
func (r *Route) HasMirrorPercent() bool {
	return slices.ContainsFunc(r.rules(), func(rl rule) bool {
		return slices.ContainsFunc(rl.mirrors(), func(mirror object) bool { return mirror["percent"] != nil })
	})
}
