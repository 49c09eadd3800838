package route

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

const (
	maxHeaderName  = 256
	maxHeaderValue = 4096
)

var headerToken = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// headerCondition translates one header of a step. The API has no prefix match for headers, and gateways
// differ in whether a regex is anchored, so a prefix is spelt to mean the same under both readings.
func headerCondition(name string, value *v1alpha1.StringMatch) (condition, error) {
	if len(name) > maxHeaderName || !headerToken.MatchString(name) {
		return condition{}, fmt.Errorf("%.80q is not a valid header name: use up to %d letters, digits and hyphens", name, maxHeaderName)
	}
	c := condition{name: name, kind: regex}
	switch {
	case value == nil || *value == v1alpha1.StringMatch{}:
		return c, fmt.Errorf("invalid header match type: header %q needs one of exact, prefix or regex", name)
	case value.Exact != "":
		c.kind, c.value = exact, value.Exact
	case value.Prefix != "":
		c.value = "^" + regexp.QuoteMeta(value.Prefix) + ".*"
	default:
		c.value = value.Regex
	}
	if len(c.value) > maxHeaderValue {
		return c, fmt.Errorf("the value for header %q has %d characters, and the limit is %d", name, len(c.value), maxHeaderValue)
	}
	if strings.ContainsFunc(c.value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return c, fmt.Errorf("the value for header %q holds a line break or another control character: remove it", name)
	}
	if c.kind == regex {
		// One bad regex can stop a gateway from taking any further config.
		if _, err := regexp.Compile(c.value); err != nil {
			return c, fmt.Errorf("the regex for header %q is not valid RE2: %w", name, err)
		}
	}
	return c, nil
}

func headerConditions(headers []v1alpha1.HeaderRoutingMatch) ([]condition, error) {
	if len(headers) > maxHeaders {
		return nil, fmt.Errorf("it has %d headers, and the limit is %d", len(headers), maxHeaders)
	}
	var list []condition
	for _, h := range headers {
		c, err := headerCondition(h.HeaderName, h.HeaderValue)
		if err != nil {
			return nil, err
		}
		if headerIndex(list, c.name) >= 0 {
			return nil, fmt.Errorf("it lists header %q twice, and a request must match every entry: use one regex, or two steps", c.name)
		}
		list = append(list, c)
	}
	return list, nil
}

func headerIndex(list []condition, name string) int {
	return slices.IndexFunc(list, func(c condition) bool { return strings.EqualFold(c.name, name) })
}

// withHeaders narrows a match. It returns false if no request can meet the result.
func (m match) withHeaders(headers []condition) (match, bool, error) {
	m.headers = slices.Clone(m.headers)
	for _, h := range headers {
		i := headerIndex(m.headers, h.name)
		if i < 0 {
			m.headers = append(m.headers, h)
			continue
		}
		// A match holds each header once.
		switch own := m.headers[i]; {
		case !own.overlaps(h):
			return m, false, nil
		case own.kind == exact || own.kind == h.kind && own.value == h.value:
		default:
			return m, false, fmt.Errorf("already matches header %q by regex, and a match can hold a header only once: use another header", h.name)
		}
	}
	if len(m.headers) > maxHeaders {
		return m, false, fmt.Errorf("would match %d headers, and the limit is %d", len(m.headers), maxHeaders)
	}
	return m, true, nil
}

// headerRules returns a whole copy of each source rule, narrowed to the step's headers and sent to the canary.
func (p *planner) headerRules(step Step) ([]added, error) {
	headers, err := headerConditions(step.Headers)
	if err != nil {
		return nil, err
	}
	var rules []added
	for _, source := range p.sources {
		rule := added{step: step.Name, source: source}
		var matches []object
		for _, m := range p.route.matches(source) {
			narrowed, possible, err := m.withHeaders(headers)
			if err != nil {
				return nil, fmt.Errorf("%s %w", source, err)
			}
			if !possible {
				continue
			}
			if compareRank(narrowed, m) <= 0 {
				return nil, fmt.Errorf("%s already matches header %q, so it would keep those requests: use another header", source, headers[0].name)
			}
			for _, r := range p.rivals(source) {
				if !r.copied && r.losesTo(m, narrowed) && !slices.Contains(rule.outranks, r.owner) {
					rule.outranks = append(rule.outranks, r.owner)
				}
			}
			matches = append(append(matches, narrowed.encode()), p.abovePins(narrowed)...)
		}
		if len(matches) == 0 {
			continue
		}
		if err := p.checkNamedCopy(source, "requests with the header"); err != nil {
			return nil, err
		}
		rule.object = source.clone()
		rule.setChildren("matches", matches)
		rule.setBackends([]object{p.canaryRef(source)})
		rules = append(rules, rule)
	}
	if len(rules) == 0 && len(p.sources) > 0 {
		return nil, errors.New("every rule of the Rollout already requires another value of that header: use another header")
	}
	return rules, nil
}

// weighLoneBackends gives each header rule and pin, once recorded, a weight that no other has. A lone backend gets every request
// at any weight. But when a rule takes the place of one with the same backend and weight, Envoy Gateway changes its
// cluster without resending the endpoints. Envoy then waits 15 s for them, and takes no new cluster of any route.
func (p *planner) weighLoneBackends(wanted []added) {
	weigh := func(w added, weight int64) { w.backends()[0]["weight"] = weight }
	// The weights of rules that go now are taken too, since a new rule may get their place.
	taken := map[int64]bool{}
	held := map[ruleRecord][]int64{}
	for _, o := range p.own {
		if refs := o.backends(); len(refs) == 1 && o.record.Step != "" {
			// A weight out of this range is somebody's edit.
			if weight := weightOf(refs[0]); weight >= 1 && weight <= 2*maxRules && !taken[weight] {
				taken[weight], held[o.record] = true, append(held[o.record], weight)
			}
		}
	}
	free := int64(1)
	for i, w := range wanted {
		switch record := p.after.Rules[i]; {
		case w.mirror || len(w.backends()) != 1:
		case len(held[record]) > 0:
			weigh(w, held[record][0])
			held[record] = held[record][1:]
		default:
			for taken[free] {
				free++
			}
			taken[free] = true
			weigh(w, free)
		}
	}
}
