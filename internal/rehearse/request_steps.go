package rehearse

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/suites/traffic"
)

// stepCondition reads a match of a Rollout's step, whose prefix is one of characters and not of path segments.
func stepCondition(name string, m *rolloutsv1.StringMatch) condition {
	c := condition{name: http.CanonicalHeaderKey(name)}
	switch {
	case m == nil:
	case m.Exact != "":
		c.kind, c.value = exact, m.Exact
	case m.Regex != "":
		c.kind, c.value = regex, m.Regex
	case m.Prefix != "":
		c.kind, c.value = regex, "^"+regexp.QuoteMeta(m.Prefix)+".*"
	}
	return c
}

func stepHeaders(step rolloutsv1.SetHeaderRoute) []condition {
	var headers []condition
	for _, m := range step.Match {
		headers = append(headers, stepCondition(m.HeaderName, m.HeaderValue))
	}
	return headers
}

// Diverts reports whether a request has all the headers of a step.
func Diverts(step rolloutsv1.SetHeaderRoute, request traffic.Request) bool {
	return len(step.Match) > 0 && hasHeaders(request, stepHeaders(step))
}

// WithHeaders returns a request for a match that also has the headers of a step.
func (t Table) WithHeaders(at Place, step rolloutsv1.SetHeaderRoute) (traffic.Request, error) {
	m := t.match(at)
	m.headers = slices.Concat(m.headers, stepHeaders(step))
	return t.narrowed(at, m)
}

// Mirrored returns a request for a match that one match of a mirror step copies.
func (t Table) Mirrored(at Place, step rolloutsv1.RouteMatch) (traffic.Request, error) {
	m := t.match(at)
	for _, name := range slices.Sorted(maps.Keys(step.Headers)) {
		m.headers = append(m.headers, stepCondition(name, new(step.Headers[name])))
	}
	if methods := stepCondition("", step.Method).examples(); step.Method != nil && len(methods) > 0 {
		m.method = methods[0]
	}
	if step.Path == nil {
		return t.narrowed(at, m)
	}
	path := stepCondition("", step.Path)
	if step.Path.Prefix != "" {
		path.kind, path.value = prefix, step.Path.Prefix
	}
	// Either path may be the narrower.
	if !slices.ContainsFunc(m.path.examples(), path.accepts) {
		m.path = path
	}
	return t.narrowed(at, m, match{path: path})
}

// narrowed returns a request for m that the place's own match and any others accept too.
func (t Table) narrowed(at Place, m match, others ...match) (traffic.Request, error) {
	candidates, err := m.candidates()
	for _, each := range append(others, m, t.match(at)) {
		candidates = slices.DeleteFunc(candidates, func(r traffic.Request) bool { return !each.accepts(r) })
	}
	if len(candidates) == 0 {
		return traffic.Request{}, cmp.Or(err, errors.New("no request was found that both the rule and the step match"))
	}
	return t.firstServed(at, candidates)
}
