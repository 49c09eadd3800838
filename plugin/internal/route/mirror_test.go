package route

import (
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"pgregory.net/rapid"
)

type request struct {
	method, path string
	// has holds the names of the headers and query parameters that it carries.
	has []string
}

func under(path, prefix string) bool {
	return prefix == "/" || path == prefix || strings.HasPrefix(path, prefix+"/")
}

// serve picks a rule as the Gateway API says. It shares no code with the planner's own reckoning.
func serve(r *Route, req request) (winner rule) {
	var best []int
	for _, rl := range r.rules() {
		for _, m := range rl.children("matches") {
			path, isExact := m.child("path").text("value"), 0
			if m.child("path").text("type") == "Exact" {
				isExact = 1
			}
			lacks := func(o object) bool { return !slices.Contains(req.has, o.text("name")) }
			if !under(req.path, path) || isExact == 1 && req.path != path || m["method"] != nil && m["method"] != req.method ||
				slices.ContainsFunc(slices.Concat(m.children("headers"), m.children("queryParams")), lacks) {
				continue
			}
			rank := []int{isExact, len(path), min(1, len(m.text("method"))), len(m.children("headers")), len(m.children("queryParams"))}
			if slices.Compare(rank, best) > 0 {
				best, winner = rank, rl
			}
		}
	}
	return winner
}

func TestAMirrorNeverChangesWhichRuleServesARequest(t *testing.T) {
	mirrored := 0
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		s := w.subjects[0]
		wantPath, wantMethod, wantHeader := pick(t, "path", "/", "/a", "/a/b", "/a/x"), pick(t, "method", "", "GET"), pick(t, "header", "", "y")
		block := v1alpha1.RouteMatch{Path: &v1alpha1.StringMatch{Prefix: wantPath}}
		if wantMethod != "" {
			block.Method = &v1alpha1.StringMatch{Exact: wantMethod}
		}
		if wantHeader != "" {
			block.Headers = map[string]v1alpha1.StringMatch{wantHeader: {Exact: "v"}}
		}
		result := w.plan(s, Intent{AllowNamedCopies: true, Steps: []Step{{Name: "m", Percent: 100, Mirror: []v1alpha1.RouteMatch{block}}}})
		if len(result.StepErrors) > 0 {
			return
		}
		for _, method := range []string{"GET", "POST"} {
			for _, path := range []string{"/", "/a", "/a/b", "/a/b/z", "/a/x", "/ab", "/c"} {
				for _, has := range [][]string{nil, {"tenant"}, {"y"}, {"tenant", "y"}} {
					req := request{method, path, has}
					was, is := serve(w.git, req), serve(result.Route, req)
					if was.child("futureField")["n"] != is.child("futureField")["n"] {
						t.Fatalf("%v went to %v, and now goes to %v", req, was.object, is.object)
					}
					want := was.object != nil && w.owners[was.index] == s.Name && under(path, wantPath) &&
						(wantMethod == "" || wantMethod == method) && (wantHeader == "" || slices.Contains(has, wantHeader))
					if got := len(is.mirrors()) > 0; got != want {
						t.Fatalf("%v: mirrored is %t, want %t, on %v", req, got, want, result.Route.Object)
					} else if got {
						mirrored++
					}
				}
			}
		}
	})
	if mirrored == 0 {
		t.Fatal("no request was ever mirrored")
	}
}
