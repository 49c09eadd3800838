package route

import (
	"flag"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/trueweight/trueweight/plugin/config"
)

// TestMain seeds the property tests. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func backend(name string, weight int64) object {
	return object{"group": "", "kind": "Service", "name": name, "port": int64(80), "weight": weight}
}

// userRule draws a rule at rest. It returns the Rollout that drives it, if one does.
func userRule(t *rapid.T, index int, subjects []Subject) (object, string) {
	m := object{"path": map[string]any{"type": pick(t, "pathType", prefix, prefix, exact), "value": pick(t, "path", "/", "/a", "/a/b", "/c")}}
	if rapid.Bool().Draw(t, "narrow") {
		m.setChildren(pick(t, "by", "headers", "queryParams"), []object{{"type": exact, "name": "tenant", "value": "t"}})
	}
	r := rule{object: object{"futureField": map[string]any{"n": int64(index)}}}
	r.setChildren("matches", []object{m})
	if name := pick(t, "name", "", "", "h", "h-1", "own"); name != "" {
		r.object["name"] = name
		if index > 0 {
			r.object["name"] = fmt.Sprint(name, "-", index)
		}
	}
	s := pick(t, "owner", subjects...)
	owner := ""
	switch pick(t, "shape", "driven", "driven", "driven", "canary only", "stable only", "other namespace") {
	case "canary only":
		r.setBackends([]object{backend(s.Canary, 3)})
	case "other namespace":
		r.setBackends([]object{backend(s.Stable, 5), backend(s.Canary, 6)})
		for _, ref := range r.backends() {
			ref["namespace"] = "elsewhere"
		}
	case "stable only":
		r.setBackends([]object{backend(s.Stable, rapid.Int64Range(1, 9).Draw(t, "weight"))})
		if s.OnDemand {
			owner = s.Name
		}
	default:
		refs := []object{backend(s.Canary, 0), backend(s.Stable, idleWeight)}
		if pick(t, "imported", false, false, true) {
			imported := backend(s.Stable, rapid.Int64Range(0, 50).Draw(t, "importedWeight"))
			imported["group"], imported["kind"] = "multicluster.x-k8s.io", "ServiceImport"
			refs = append(refs, imported)
		}
		if !s.OnDemand && rapid.Bool().Draw(t, "third") {
			refs = append(refs, backend("legacy", 4))
		}
		r.setBackends(refs)
		owner = s.Name
	}
	return r.object, owner
}

func drawIntent(t *rapid.T, s Subject) Intent {
	intent := Intent{
		Label: Label{Key: "busy", Value: pick(t, "label", "yes", s.Name)}, Revision: "v2", AllowNamedCopies: true,
		CanaryEmpty: pick(t, "empty", false, false, false, true), Ports: map[string][]corev1.ServicePort{s.Name + "-trial": {{Port: 8080}}},
	}
	if rapid.Bool().Draw(t, "setWeight") {
		highest := pick[int64](t, "max", 100, 1000, 2_000_000)
		intent.Split = &Split{Max: highest, Canary: pick(t, "weight", 0, 1, highest/2, highest), Scale: pick[int64](t, "scale", 1, 1000)}
		if rapid.Bool().Draw(t, "experiment") {
			intent.Split.Experiments = []Destination{{Service: s.Name + "-trial", Weight: 10}}
			intent.ExperimentServices = []string{s.Name + "-trial"}
		}
	}
	headers := func(value string) []v1alpha1.HeaderRoutingMatch {
		return []v1alpha1.HeaderRoutingMatch{{HeaderName: "x", HeaderValue: &v1alpha1.StringMatch{Prefix: value}}}
	}
	steps := []Step{
		{Name: "h", Headers: headers("a")}, {Name: "h-1", Headers: headers("a")}, {Name: "Bad_Name", Headers: headers("b")},
		{Name: "m", Percent: 50, Mirror: []v1alpha1.RouteMatch{{Path: &v1alpha1.StringMatch{Prefix: pick(t, "mirrored", "/", "/a/x")}}}},
	}
	for _, step := range steps {
		if rapid.Bool().Draw(t, step.Name) {
			intent.Steps = append(intent.Steps, step)
		}
	}
	intent.Reached, intent.Reserved = intent.Steps, steps
	intent.Profile.FixedOrder, intent.HashedBy = rapid.Bool().Draw(t, "fixedOrder"), pick(t, "hashedBy", "", "a policy")
	intent.Parking = pick(t, "parking", Parking{}, Parking{}, Parking{Canary: true}, Parking{Canary: true, Stable: true, Freezes: 1})
	if rapid.Bool().Draw(t, "sticky") {
		intent.Sticky = drawSticky(t)
	}
	return intent
}

// world is a route that two Rollouts share, on a server that may drop rule names.
type world struct {
	t          *rapid.T
	git, live  *Route
	owners     []string
	subjects   []Subject
	dropsNames bool
	clock      time.Time
}

func newWorld(t *rapid.T) *world {
	w := &world{t: t, dropsNames: rapid.Bool().Draw(t, "dropsNames"), clock: time.Unix(1e9, 0)}
	for _, name := range []string{"a", "b"} {
		w.subjects = append(w.subjects, Subject{Namespace: "app", Name: name, Stable: name + "-stable", Canary: name + "-canary", OnDemand: rapid.Bool().Draw(t, "onDemand")})
	}
	var rules []object
	for i := range rapid.IntRange(1, 6).Draw(t, "rules") {
		r, owner := userRule(t, i, w.subjects)
		rules, w.owners = append(rules, r), append(w.owners, owner)
	}
	w.git = New(config.HTTPRoute, map[string]any{
		"metadata": map[string]any{"namespace": "app", "name": "web", "labels": map[string]any{"team": "x"}},
		"spec":     map[string]any{"futureField": true},
	})
	w.git.spec().setChildren("rules", rules)
	w.store(w.git)
	w.live = New(config.HTTPRoute, object(w.git.Object).clone())
	return w
}

func (w *world) store(r *Route) {
	for _, rl := range r.rules() {
		if w.dropsNames {
			delete(rl.object, "name")
		}
	}
	w.live = r
}

func (w *world) plan(s Subject, intent Intent) Result {
	w.clock = w.clock.Add(time.Second)
	intent.Now = w.clock
	untouched := object(w.live.Object).clone()
	result := Plan(w.live, s, intent)
	if !reflect.DeepEqual(untouched, object(w.live.Object)) {
		w.t.Fatalf("Plan changed its input")
	}
	return result
}

// call plans, stores, and checks what must hold after any call.
func (w *world) call(s Subject, intent Intent) {
	before := w.live.rules()
	others := w.othersRules(s)
	w.store(w.plan(s, intent).Route)
	if again := w.plan(s, intent); again.Changed {
		w.t.Fatalf("repeating the call writes:\n%v\n%v", w.live.Object, again.Route.Object)
	}
	after := w.live.rules()
	for i, owner := range w.owners {
		was, is := before[i].clone(), after[i].clone()
		if owner == s.Name {
			third := func(r rule) float64 {
				return float64(view{Subject: s, route: w.live}.weight(r, "legacy")) / float64(sum(weightsOf(r.backends())))
			}
			if math.Abs(third(before[i])-third(after[i])) > 0.001 {
				w.t.Fatalf("the third backend's share changed from %v to %v", was, is)
			}
			delete(was, "backendRefs")
			delete(is, "backendRefs")
		}
		if !reflect.DeepEqual(was, is) {
			w.t.Fatalf("rule %d changed from %v to %v", i, was, is)
		}
	}
	if now := w.othersRules(s); !reflect.DeepEqual(others, now) {
		w.t.Fatalf("the other Rollout's rules changed from %v to %v", others, now)
	}
	w.checkLimits()
	w.checkHeaderWeights(s)
	_, labelled := w.live.GetLabels()["busy"]
	st, _ := w.live.state()
	if changed := !reflect.DeepEqual(w.live.spec(), w.git.spec()); changed && !labelled && len(st.Parked) == 0 {
		w.t.Fatalf("the route is changed, but has no label: %v", w.live.Object)
	}
}

// othersRules returns the added rules that do not send traffic to the Rollout's Services.
func (w *world) othersRules(s Subject) []object {
	var found []object
	v := view{Subject: s, route: w.live}
	for _, r := range w.live.rules()[len(w.owners):] {
		if !v.holds(r, s.Stable) && !v.holds(r, s.Canary) && w.live.vacancyOf(r) != digest([]string{s.key()}) {
			found = append(found, r.object)
		}
	}
	return found
}

// checkHeaderWeights wants each of the Rollout's header rules to have a weight of its own.
func (w *world) checkHeaderWeights(s Subject) {
	seen := map[int64]bool{}
	for _, r := range w.live.rules()[len(w.owners):] {
		if refs := r.backends(); len(refs) == 1 && refs[0].text("name") == s.Canary && len(r.children("filters")) == 0 {
			weight := weightOf(refs[0])
			if weight < 1 || seen[weight] {
				w.t.Fatalf("%s has the weight %d, which is 0 or another header rule's: %v", r, weight, w.live.Object)
			}
			seen[weight] = true
		}
	}
}

func (w *world) checkLimits() {
	rules, names := w.live.rules(), map[string]bool{}
	for _, r := range rules {
		if r.name() != "" && names[r.name()] && r.index >= len(w.owners) {
			w.t.Fatalf("two rules are named %q", r.name())
		}
		names[r.name()] = true
		if slices.ContainsFunc(r.backends(), func(ref object) bool { return weightOf(ref) > config.DefaultMaxWeight || weightOf(ref) < 0 }) {
			w.t.Fatalf("%s has a weight out of range: %v", r, r.object)
		}
	}
	if len(rules) > maxRules {
		w.t.Fatalf("the route has %d rules", len(rules))
	}
}

func TestAnySequenceOfCallsEndsWithTheRouteFromGit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		for range rapid.IntRange(1, 8).Draw(t, "calls") {
			if rapid.IntRange(0, 7).Draw(t, "sync") == 7 {
				w.live.Object["spec"] = map[string]any(w.git.spec().clone())
			}
			s := pick(t, "rollout", w.subjects...)
			w.call(s, drawIntent(t, s))
		}
		for _, s := range rapid.Permutation(w.subjects).Draw(t, "order") {
			w.call(s, Intent{Label: Label{Key: "busy", Value: "yes"}, Split: &Split{}})
		}
		if !reflect.DeepEqual(w.live.Object, w.git.Object) {
			t.Fatalf("something is left:\n%v\n%v", w.live.Object, w.git.Object)
		}
	})
}

func TestWithAFixedOrderNoRuleChangesItsIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		// Two Rollouts with a rule each leave room for the places of all their steps.
		var rules []rule
		for _, s := range w.subjects {
			r := rule{object: object{}}
			r.setChildren("matches", []object{{"path": map[string]any{"type": prefix, "value": "/" + s.Name}}})
			r.setBackends([]object{backend(s.Stable, idleWeight), backend(s.Canary, 0)})
			rules = append(rules, r)
		}
		w.live.setRules(rules)
		sticky := pick(t, "sticky", nil, &Sticky{Sticky: config.Sticky{By: &config.ClientID{Header: "user"}}})
		indexes := func() map[string]int {
			found := map[string]int{}
			for _, r := range w.live.rules() {
				if len(r.backends()) > 0 {
					// A pin's regex changes with the weight.
					kind := fmt.Sprint(w.live.matches(r)[0].path, namesOf(r.backends()), w.live.isPin(r), len(r.mirrors()))
					if !w.live.isPin(r) {
						kind += fmt.Sprint(w.live.matches(r)[0].headers)
					}
					found[kind] = r.index
				}
			}
			return found
		}
		for range rapid.IntRange(2, 10).Draw(t, "calls") {
			s := pick(t, "rollout", w.subjects...)
			intent := drawIntent(t, s)
			intent.Profile.FixedOrder, intent.Parking, intent.Sticky = true, Parking{}, sticky
			intent.Steps = slices.DeleteFunc(intent.Steps, func(step Step) bool { return step.Name == "h-1" })
			before := indexes()
			w.store(w.plan(s, intent).Route)
			for kind, index := range indexes() {
				if was, had := before[kind]; had && was != index {
					t.Fatalf("%s moved from %d to %d: %v", kind, was, index, w.live.Object)
				}
			}
		}
	})
}

func TestWeightsKeepTheirSharesWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		highest := rapid.Int64Range(1, 1<<31-1).Draw(t, "max")
		canary := rapid.Int64Range(0, highest).Draw(t, "canary")
		trial := rapid.Int64Range(0, highest-canary).Draw(t, "trial")
		limit := pick[int64](t, "limit", 100, 999, config.DefaultMaxWeight, 1_000_000)
		weights := Split{
			Max: highest, Canary: canary, Experiments: []Destination{{Weight: trial}}, Scale: rapid.Int64Range(1, 65535).Draw(t, "scale"), Limit: limit,
		}.weights()
		if sum(weights) > limit {
			t.Fatalf("%v add up to more than %d", weights, limit)
		}
		for i, asked := range []int64{highest - canary - trial, canary, trial} {
			off := float64(weights[i])/float64(sum(weights)) - float64(asked)/float64(highest)
			if (asked > 0) != (weights[i] > 0) || max(off, -off) > 3/float64(limit) {
				t.Fatalf("asked for %d of %d, got %v", asked, highest, weights)
			}
		}
	})
}

func TestASpreadWeightLosesNothingAndKeepsItsProportions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weight := rapid.Int64Range(0, 1_000_000).Draw(t, "weight")
		proportions := rapid.SliceOfN(rapid.Int64Range(0, 1_000_000), 1, 4).Filter(func(p []int64) bool { return sum(p) > 0 }).Draw(t, "proportions")
		parts := spread(weight, proportions)
		for i, part := range parts {
			off := float64(part) - float64(weight)*float64(proportions[i])/float64(sum(proportions))
			if sum(parts) != weight || max(off, -off) > 1 || proportions[i] == 0 && part != 0 {
				t.Fatalf("%d in the proportions %v gave %v", weight, proportions, parts)
			}
		}
	})
}
