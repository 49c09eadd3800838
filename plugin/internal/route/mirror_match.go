package route

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

const (
	// matchesPerRule is the limit of the oldest CRDs.
	matchesPerRule = 8
	maxPath        = 1024
)

var (
	// methods leaves out CONNECT, whose tunnel cannot be mirrored.
	methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "TRACE", "PATCH"}

	pathCharacters = regexp.MustCompile(`^/(?:[-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*$`)
	pathAmbiguity  = regexp.MustCompile(`//|/\.\.?(/|$)|%2[fF]`)
)

// mirrorMatches translates a step's blocks. A request is mirrored if it meets any of them.
func mirrorMatches(blocks []v1alpha1.RouteMatch) ([]match, error) {
	if len(blocks) > maxRouteMatches {
		return nil, fmt.Errorf("it has %d matches, and the limit is %d", len(blocks), maxRouteMatches)
	}
	var matches []match
	for _, block := range blocks {
		var headers []v1alpha1.HeaderRoutingMatch
		for _, name := range slices.Sorted(maps.Keys(block.Headers)) {
			headers = append(headers, v1alpha1.HeaderRoutingMatch{HeaderName: name, HeaderValue: new(block.Headers[name])})
		}
		conditions, err := headerConditions(headers)
		if err != nil {
			return nil, err
		}
		path, err := mirrorPath(block.Path)
		if err != nil {
			return nil, err
		}
		verbs, err := mirrorMethods(block.Method)
		if err != nil {
			return nil, err
		}
		for _, verb := range verbs {
			matches = append(matches, match{path: path, method: verb, headers: conditions})
		}
	}
	return matches, nil
}

func mirrorPath(path *v1alpha1.StringMatch) (condition, error) {
	c := condition{kind: prefix, value: "/"}
	switch {
	case path == nil:
	case path.Regex != "":
		return c, errors.New("each gateway ranks a regex path in its own way, so the mirror could take other rules' requests: use exact or prefix")
	case path.Exact != "":
		c = condition{kind: exact, value: path.Exact}
	default:
		c.value = path.Prefix
	}
	if len(c.value) > maxPath || !pathCharacters.MatchString(c.value) || pathAmbiguity.MatchString(c.value) {
		return c, fmt.Errorf("%.80q is not a valid path: start with /, use up to %d URL characters, and leave out //, dot segments and the query", c.value, maxPath)
	}
	return c, nil
}

// mirrorMethods lists the verbs that a step means, since the API matches methods only exactly.
func mirrorMethods(method *v1alpha1.StringMatch) ([]string, error) {
	if method == nil {
		return []string{""}, nil
	}
	pattern := method.Regex
	if method.Exact != "" {
		pattern = regexp.QuoteMeta(method.Exact)
	} else if method.Prefix != "" {
		pattern = regexp.QuoteMeta(method.Prefix) + ".*"
	}
	re, err := regexp.Compile("(?i)^(?:" + pattern + ")$")
	if err != nil {
		return nil, fmt.Errorf("the regex for the method is not valid RE2: %w", err)
	}
	verbs := slices.DeleteFunc(slices.Clone(methods), func(verb string) bool { return !re.MatchString(verb) })
	if len(verbs) == 0 {
		return nil, fmt.Errorf("method %.80q is none of %s", pattern, strings.Join(methods, ", "))
	}
	return verbs, nil
}

// narrow returns matches for the requests that meet both m and want. Each outranks m, because a copy comes
// after its source and would lose a tie.
func (m match) narrow(want match) ([]match, error) {
	if !m.overlaps(want) {
		return nil, nil
	}
	narrowed, possible, err := m.withHeaders(want.headers)
	if err != nil || !possible {
		return nil, err
	}
	switch {
	case m.path.kind == regex && want.path != condition{kind: prefix, value: "/"}:
		return nil, errors.New("matches its path by regex, which cannot be narrowed: leave the path out of the step")
	case m.path.kind == prefix && (want.path.kind == exact || !want.path.accepts(m.path.value)):
		narrowed.path = want.path
	}
	if want.method != "" {
		narrowed.method = want.method
	}
	if compareRank(narrowed, m) > 0 {
		return []match{narrowed}, nil
	}
	if m.method != "" {
		return nil, errors.New("matches the very same requests, so it would keep them: narrow the step by a header or a longer path")
	}
	var each []match
	for _, narrowed.method = range methods {
		each = append(each, narrowed)
	}
	return each, nil
}
