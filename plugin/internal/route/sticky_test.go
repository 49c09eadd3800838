package route

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"pgregory.net/rapid"

	"github.com/trueweight/trueweight/plugin/config"
)

var declaredShop = Subject{Namespace: "app", Name: "shop", Stable: "stable", Canary: "canary"}

func plainRoute() *Route {
	r := rule{object: object{}}
	r.setBackends([]object{backend("stable", idleWeight), backend("canary", 0)})
	live := New(config.HTTPRoute, map[string]any{"metadata": map[string]any{"namespace": "app", "name": "web"}, "spec": map[string]any{}})
	live.setRules([]rule{r})
	return live
}

// risingSteps draws a canary's weights, which never fall.
func risingSteps(t *rapid.T) []Split {
	highest := pick[int64](t, "max", 100, 1000)
	weights := rapid.SliceOfN(rapid.Int64Range(1, highest), 1, 5).Draw(t, "weights")
	slices.Sort(weights)
	scale, limit := pick[int64](t, "scale", 1, 100), pick[int64](t, "limit", 0, 999)
	var steps []Split
	for _, weight := range weights {
		steps = append(steps, Split{Max: highest, Canary: weight, Scale: scale, Limit: limit})
	}
	return steps
}

// gateway returns the rule that serves a value of the pins' header. Like Kong, it may lower the value first.
func gateway(t rapid.TB, live *Route, lowers bool) func(value string) rule {
	rules := live.rules()
	var patterns []*regexp.Regexp
	for _, r := range rules[1:] {
		pattern := live.matches(r)[0].headers[0].value
		if !strings.HasPrefix(pattern, "(?i)^") || !strings.HasSuffix(pattern, "$") || strings.ContainsAny(pattern, "\\\"`") {
			t.Fatalf("%q would not mean the same on every gateway", pattern)
		}
		patterns = append(patterns, regexp.MustCompile(pattern))
	}
	return func(value string) rule {
		if lowers {
			value = strings.ToLower(value)
		}
		matches := func(p *regexp.Regexp) bool { return p.MatchString(value) }
		first := slices.IndexFunc(patterns, matches)
		if slices.ContainsFunc(patterns[first+1:], matches) {
			t.Fatalf("%q matches two pins, and a gateway may take either", value)
		}
		return rules[1+first]
	}
}

func TestIDsMoveOnlyToTheCanaryAndHaveTheStepsShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := config.ClientID{Header: "X-User", Base: pick[int64](t, "base", 10, 16)}
		spelling, buckets := map[int64]string{10: "%03d", 16: pick(t, "case", "%03x", "%03X")}[id.Base], int(id.Base*id.Base*id.Base)
		if rapid.Bool().Draw(t, "cookie") {
			id.Header, id.Cookie = "", "My.Id"
			spelling = pick(t, "before", "", "xMy.Id=1; ", "a=b;") + "My.Id=u" + spelling + pick(t, "after", "", "; MyxId=fff")
		}
		sticky := &Sticky{Sticky: config.Sticky{By: &id}, Steps: risingSteps(t), Attempt: Attempt{Number: rapid.Int64Range(0, 1e6).Draw(t, "revision")}}
		live, v, was := plainRoute(), view{Subject: declaredShop}, make([]bool, buckets)
		for _, step := range sticky.Steps[:min(2, len(sticky.Steps))] {
			live = Plan(live, declaredShop, Intent{Split: &step, Sticky: sticky}).Route
			v.route = live
			serve, hits := gateway(t, live, rapid.Bool().Draw(t, "lowers")), 0
			for n := range buckets {
				share := v.share(serve(fmt.Sprintf(spelling, n)))
				if divides(share) || was[n] && share == 0 {
					t.Fatalf("at %d, id %d has the odds %d, and was on the canary: %t", step.Canary, n, share, was[n])
				}
				if was[n] = share > 0; was[n] {
					hits++
				}
			}
			if off := float64(hits)/float64(buckets) - live.Share(declaredShop); math.Abs(off) > 1/float64(buckets) {
				t.Fatalf("at %d of %d, the canary has %d of %d ids", step.Canary, step.Max, hits, buckets)
			}
		}
	})
}

// An id that is not pinned counts with the odds of the weights.
func TestNoFormOfIDSkewsTheShare(t *testing.T) {
	const clients, alphabet = 3000, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	random := rand.New(rand.NewPCG(1, 1))
	text := func(letters string, length int) string {
		id := make([]byte, length)
		for i := range id {
			id[i] = letters[random.IntN(len(letters))]
		}
		return string(id)
	}
	for name, form := range map[string]struct {
		id     func(n int) string
		pinned bool
	}{
		"UUID":      {func(int) string { return text(hexDigits, 4) + "-" + text(hexDigits, 12) }, true},
		"short hex": {func(int) string { return "user_" + text(hexDigits, 8) }, true},
		"counter":   {func(n int) string { return fmt.Sprint(5000 + n) }, true},
		"base64":    {func(int) string { return text(alphabet, 24) }, false},
		"padded":    {func(int) string { return text(alphabet, 22) + "==" }, false},
		"email":     {func(int) string { return text(alphabet, 8) + "@example.cafe" }, false},
	} {
		for revision, weight := range []int64{5, 20, 50, 90} {
			sticky := &Sticky{Sticky: config.Sticky{By: &config.ClientID{Header: "X-User"}}, Attempt: Attempt{Number: int64(revision)}}
			live := Plan(plainRoute(), declaredShop, Intent{Split: &Split{Max: 100, Canary: weight}, Sticky: sticky}).Route
			serve, v, got := gateway(t, live, revision%2 == 0), view{Subject: declaredShop, route: live}, 0.0
			for n := range clients {
				id := form.id(n)
				share := v.share(serve(id))
				if got += float64(share) / everyone / clients; form.pinned && divides(share) {
					t.Fatalf("%s: %q is not pinned", name, id)
				}
			}
			if want := float64(weight) / 100; math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/clients) {
				t.Errorf("%s: the canary has %.3f of the clients at weight %d", name, got, weight)
			}
		}
	}
}

func TestWhereAHeaderMayOutrankAPathPinsTakeNoLongerPath(t *testing.T) {
	live, api := plainRoute(), rule{object: object{}}
	api.setChildren("matches", []object{{"path": map[string]any{"value": "/api"}}})
	api.setBackends([]object{backend("api", 1)})
	shared := plainRoute()
	shared.setRules(append(shared.rules(), api))
	api = rule{object: api.clone()}
	api.setChildren("matches", []object{{"headers": []any{map[string]any{"name": "X-Beta", "value": "yes"}}}})
	tied := plainRoute()
	tied.setRules(append(tied.rules(), api))
	for name, c := range map[string]struct {
		route                      *Route
		outranks, allowed, refused bool
	}{
		"a longer path":               {shared, true, false, true},
		"an equal match":              {tied, true, false, true},
		"one that its place lets win": {tied, false, false, false},
		"no other rule":               {live, true, false, false},
		"anyGateway":                  {shared, true, true, false},
		"another gateway":             {shared, false, false, false},
	} {
		intent := Intent{Split: &Split{Max: 100, Canary: 10}, Sticky: &Sticky{Sticky: config.Sticky{By: &config.ClientID{Header: "X-User", AnyGateway: c.allowed}}}}
		intent.Profile.HeaderMayOutrankPath = c.outranks
		if planned := Plan(c.route, declaredShop, intent); planned.Unpinned != c.refused {
			t.Errorf("%s: refused is %t", name, planned.Unpinned)
		}
	}
}

func TestWhereOrderBreaksNoTieAHeaderRuleOutranksThePins(t *testing.T) {
	steps := []Step{{Name: "testers", Headers: []v1alpha1.HeaderRoutingMatch{{HeaderName: "X-Tester", HeaderValue: &v1alpha1.StringMatch{Exact: "yes"}}}}}
	for outranks, want := range map[bool][]int{false: {1}, true: {1, 2}} {
		intent := Intent{Split: &Split{Max: 100, Canary: 10}, Steps: steps, Reached: steps, Sticky: &Sticky{Sticky: config.Sticky{By: &config.ClientID{Header: "X-User", AnyGateway: true}}}}
		intent.Profile.HeaderMayOutrankPath = outranks
		planned := Plan(plainRoute(), declaredShop, intent).Route
		var headers []int
		for _, m := range planned.matches(planned.rules()[1]) {
			headers = append(headers, len(m.headers))
		}
		if !slices.Equal(headers, want) {
			t.Errorf("the header rule's matches have %v headers, want %v", headers, want)
		}
		before := len(planned.rules())
		planned.SetAnnotations(nil)
		if after := len(Plan(planned, declaredShop, intent).Route.rules()); after != before {
			t.Errorf("without the annotation, %d rules became %d", before, after)
		}
	}
}

func TestTheNextAttemptBeginsWithOtherIDs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id, name := config.ClientID{Header: "X-User", Base: 16}, rapid.String().Draw(t, "rollout")
		first := Attempt{Number: rapid.Int64Range(0, 1e6).Draw(t, "revision"), Aborts: rapid.Int64Range(0, 2).Draw(t, "aborts")}
		next := pick(t, "next", Attempt{Number: first.Number + 1}, Attempt{Number: first.Number, Aborts: first.Aborts + 1})
		a, b := newByID(id, name, first), newByID(id, name, next)
		if apart := math.Abs(a.turn - b.turn); min(apart, 1-apart) < 0.15 {
			t.Fatalf("the attempts begin at %g and %g of the circle", a.turn, b.turn)
		}
	})
}

// TestCookiesGiveEveryClientTheStepsOdds follows the exact odds of one client, which may stay away for any steps.
func TestCookiesGiveEveryClientTheStepsOdds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sticky := &Sticky{Sticky: config.Sticky{Cookie: &config.Cookie{Name: "Side", Path: "/"}}, Steps: risingSteps(t)}
		live, odds := plainRoute(), map[string]float64{"Side=tw-000000000000-canary": 1}
		for _, step := range sticky.Steps {
			live = Plan(live, declaredShop, Intent{Split: &step, Sticky: sticky}).Route
			serve := gateway(t, live, rapid.Bool().Draw(t, "lowers"))
			for range rapid.IntRange(0, 3).Draw(t, "requests") {
				next, canary := map[string]float64{}, 0.0
				for cookie, chance := range odds {
					r := serve("theme=dark; " + cookie)
					for _, ref := range r.backends() {
						part, kept := chance*float64(weightOf(ref))/float64(sum(weightsOf(r.backends()))), cookie
						for _, header := range responseModifier(ref).children("add") {
							set, err := http.ParseSetCookie(header.text("value"))
							if err != nil || !set.HttpOnly {
								t.Fatalf("%q: %v", header.text("value"), err)
							}
							kept = set.Name + "=" + set.Value
						}
						if next[kept] += part; ref.text("name") == "canary" {
							canary += part
						} else if part > 0 && cookie == "Side="+newByCookie(*sticky, declaredShop.key()).canary() {
							t.Fatalf("a client of the canary goes back to stable at %d", step.Canary)
						}
					}
				}
				// Under a limit of 999, each of up to five draws is rounded to a thousandth.
				if odds = next; math.Abs(canary-live.Share(declaredShop)) > 0.005 {
					t.Fatalf("at %d of %d, the odds of the canary are %g", step.Canary, step.Max, canary)
				}
			}
		}
	})
}

func TestTheWayBackRemovesPinsAndCookiesWithoutTheirRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sticky := drawSticky(t)
		live := Plan(plainRoute(), declaredShop, Intent{Split: &Split{Max: 100, Canary: 50}, Sticky: sticky}).Route
		if len(live.rules()) < 3 {
			t.Fatalf("there are no pins: %v", live.Object)
		}
		live.SetAnnotations(nil)
		for _, r := range live.rules() {
			delete(r.object, "name")
		}
		if back := Plan(live, declaredShop, Intent{Split: &Split{}}).Route; !reflect.DeepEqual(back.Object, plainRoute().Object) {
			t.Fatalf("something is left: %v", back.Object)
		}
	})
}

func drawSticky(t *rapid.T) *Sticky {
	return &Sticky{
		Sticky: pick(t, "mode", config.Sticky{By: &config.ClientID{Header: "user", Base: 16}}, config.Sticky{Cookie: &config.Cookie{Name: "side", Path: "/"}}),
		Steps:  []Split{{Max: 100, Canary: 1}, {Max: 100, Canary: 50}}, Attempt: Attempt{Aborts: pick[int64](t, "aborts", 0, 1)},
	}
}
