package route

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/plugin/config"
)

// The API's match types.
const (
	exact  = "Exact"
	prefix = "PathPrefix"
	regex  = "RegularExpression"
)

// condition tests one part of a request: its path, a header, a query parameter, or a gRPC service or method.
type condition struct{ name, kind, value string }

// match is one entry of a rule's matches, with the API's defaults filled in.
type match struct {
	raw            object
	path           condition
	method         string
	service, rpc   condition
	headers, query []condition
}

// matches returns at least one match, since a rule without any takes every request.
func (r *Route) matches(rl rule) []match {
	raws := rl.children("matches")
	if len(raws) == 0 {
		raws = []object{{}}
	}
	matches := make([]match, len(raws))
	for i, raw := range raws {
		m := match{raw: raw, method: raw.text("method"), headers: conditions(raw, "headers"), query: conditions(raw, "queryParams")}
		if r.Kind == config.HTTPRoute {
			path := raw.child("path")
			m.path = condition{kind: cmp.Or(path.text("type"), prefix), value: cmp.Or(path.text("value"), "/")}
		}
		method := raw.child("method")
		kind := cmp.Or(method.text("type"), exact)
		m.service, m.rpc = condition{kind: kind, value: method.text("service")}, condition{kind: kind, value: method.text("method")}
		matches[i] = m
	}
	return matches
}

func conditions(raw object, key string) []condition {
	var list []condition
	for _, o := range raw.children(key) {
		list = append(list, condition{name: o.text("name"), kind: cmp.Or(o.text("type"), exact), value: o.text("value")})
	}
	return list
}

// encode writes the match over a copy of the one it came from, with every default spelt out.
func (m match) encode() object {
	raw := m.raw.clone()
	if m.path.kind != "" {
		raw["path"] = map[string]any(overlay(raw.child("path"), m.path))
	}
	if m.method != "" {
		raw["method"] = m.method
	}
	headers := raw.children("headers")
	for i, h := range m.headers {
		if i == len(headers) {
			headers = append(headers, object{"name": h.name})
		}
		overlay(headers[i], h)
	}
	if len(headers) > 0 {
		raw.setChildren("headers", headers)
	}
	return raw
}

func overlay(o object, c condition) object {
	if o == nil {
		o = object{}
	}
	o["type"], o["value"] = c.kind, c.value
	return o
}

// compareRank orders matches by the API's precedence. The API leaves the place of a regex path open;
// most gateways put it between exact paths and prefixes.
func compareRank(a, b match) int {
	rank := func(m match) []int {
		return []int{
			slices.Index([]string{prefix, regex, exact}, m.path.kind), len(m.path.value), min(1, len(m.method)),
			len(m.service.value), len(m.rpc.value), len(m.headers), len(m.query),
		}
	}
	return slices.Compare(rank(a), rank(b))
}

// accepts reports whether the condition can hold for a value. Some gateways search with a regex and others
// match it whole, so this takes the wider reading, and a regex of another dialect may match anything.
func (c condition) accepts(value string) bool {
	switch c.kind {
	case prefix:
		return strings.HasPrefix(value+"/", strings.TrimSuffix(c.value, "/")+"/")
	case regex:
		re, err := regexp.Compile(c.value)
		return err != nil || re.MatchString(value)
	default:
		return c.value == value
	}
}

// overlaps reports whether some value may meet both conditions.
func (c condition) overlaps(o condition) bool {
	switch {
	case c.value == "" || o.value == "":
		return true
	case c.kind == exact:
		return o.accepts(c.value)
	case o.kind == exact:
		return c.accepts(o.value)
	case c.kind == prefix && o.kind == prefix:
		return c.accepts(o.value) || o.accepts(c.value)
	}
	return true
}

// overlaps reports whether some request may meet both matches.
func (m match) overlaps(o match) bool {
	compatible := func(a, b []condition, sameName func(a, b string) bool) bool {
		return !slices.ContainsFunc(a, func(x condition) bool {
			return slices.ContainsFunc(b, func(y condition) bool { return sameName(x.name, y.name) && !x.overlaps(y) })
		})
	}
	return m.path.overlaps(o.path) && m.service.overlaps(o.service) && m.rpc.overlaps(o.rpc) &&
		(m.method == "" || o.method == "" || m.method == o.method) &&
		compatible(m.headers, o.headers, strings.EqualFold) &&
		compatible(m.query, o.query, func(a, b string) bool { return a == b })
}

// covers reports whether every request that meets the HTTP match o meets m too.
func (m match) covers(o match) bool {
	within := func(all, some []condition) bool {
		return !slices.ContainsFunc(some, func(c condition) bool { return !slices.Contains(all, c) })
	}
	return (m.path == o.path || m.path.kind == prefix && o.path.kind != regex && m.path.accepts(o.path.value)) &&
		(m.method == "" || m.method == o.method) && within(o.headers, m.headers) && within(o.query, m.query)
}

// rival is a match of another rule, which a copy must not take requests from.
type rival struct {
	match
	// owner names the rule for people.
	owner string
	// winsTies is true when the rule comes before the source.
	winsTies bool
	// copied is true when the rule is a source too, and so gets a copy of its own.
	copied bool
	// elsewhere is true for a rule of another route, and ours if the plugin added it there for this Rollout.
	elsewhere, ours bool
}

// losesTo reports whether the rival has requests now that narrowed, a copy of source, would get instead.
func (r rival) losesTo(source, narrowed match) bool {
	againstSource := compareRank(r.match, source)
	return (againstSource > 0 || againstSource == 0 && r.winsTies) && compareRank(narrowed, r.match) > 0 && narrowed.overlaps(r.match)
}

// rivals returns the matches of every rule on the route but source and the Rollout's own copies.
func (p *planner) rivals(source rule) []rival {
	var rivals []rival
	for _, r := range slices.Concat(p.users, p.foreign) {
		if r.index == source.index || p.route.vacancyOf(r) != "" {
			continue
		}
		copied := slices.ContainsFunc(p.sources, func(s rule) bool { return s.index == r.index })
		for _, m := range p.route.matches(r) {
			rivals = append(rivals, rival{match: m, owner: r.String(), winsTies: r.index < source.index, copied: copied})
		}
	}
	return rivals
}

// neighbourRivals returns the matches of the other routes that serve the same hosts.
func (p *planner) neighbourRivals() []rival {
	var rivals []rival
	for _, other := range p.Neighbours {
		if other.GetName() == p.route.GetName() || !p.route.sharesHosts(other) {
			continue
		}
		theirs := view{Subject: p.Subject, route: other}
		st, _ := other.state() // An unreadable annotation has no records.
		own := theirs.sortRules(other.rules(), st).own
		for _, r := range slices.DeleteFunc(theirs.rules(), func(r rule) bool { return other.vacancyOf(r) != "" }) {
			each := rival{
				owner: fmt.Sprintf("%s of %s", r, other), winsTies: true, elsewhere: true,
				copied: slices.Contains(p.Siblings, other.GetName()) && theirs.drives(r),
				ours:   slices.ContainsFunc(own, func(o owned) bool { return o.index == r.index }),
			}
			for _, each.match = range other.matches(r) {
				rivals = append(rivals, each)
			}
		}
	}
	return rivals
}
