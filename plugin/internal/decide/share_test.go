package decide

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"
)

func pods(stable, canary int64) func(*world) { return func(w *world) { w.pods(stable, canary) } }

func atStep(i int32) func(*world) { return func(w *world) { w.ro.Status.CurrentStepIndex = &i } }

func thirdRevision(pods int64) func(*world) {
	return func(w *world) {
		replaced(w)
		atStep(0)(w)
		w.sets = append(w.sets[:2], ReplicaSet{Revision: "v3", Ready: pods, Available: pods})
	}
}

func behind(stable, canary []string) func(*world) {
	return func(w *world) {
		w.endpoints = map[string]Endpoints{"stable": {Ready: stable, Matching: len(stable), Written: w.now.Add(-time.Hour)}, "canary": {Ready: canary}}
	}
}

// Each case begins with four replicas, at weight 75.
func TestTrafficFollowsThePods(t *testing.T) {
	ask := func(weight int32) Request { return Request{Method: SetWeight, Weight: weight} }
	noAsk, release := Request{Method: RemoveRules}, Request{Method: Release}
	unrouted := func(w *world) { w.strategy().TrafficRouting = nil }
	threshold := func(w *world) {
		w.strategy().ReplicaProgressThreshold = &v1alpha1.ReplicaProgressThreshold{Type: v1alpha1.ProgressTypePercentage, Value: 50}
	}
	one, three, four := []string{"a"}, []string{"x", "y", "z"}, []string{"a", "b", "c", "d"}
	for name, c := range map[string]struct {
		change func(*world)
		req    Request
		want   float64
	}{
		"an ordinary step":                     {atStep(5), ask(100), 100},
		"the canary has no pod":                {pods(3, 0), noAsk, 0},
		"the canary has one pod of three":      {pods(4, 1), ask(75), 25},
		"two of three, which the user accepts": {all(pods(4, 2), threshold), ask(75), 75},
		"one pod each":                         {pods(1, 1), ask(75), 50},
		"stable has no pod":                    {pods(0, 3), ask(75), 100},
		"nobody has a pod":                     {pods(0, 0), noAsk, 75},
		"the follower cannot count them":       {func(w *world) { w.sets = nil }, Request{Method: SetWeight, Weight: 100, Repeated: true}, 75},
		"the pods are not known":               {func(w *world) { w.sets = nil }, ask(100), 100},

		"a step down":                       {atStep(1), ask(75), 25},
		"a step down to 0":                  {atStep(2), ask(75), 0},
		"a fixed scale of one pod":          {all(atStep(3), pods(4, 1)), ask(75), 75},
		"a repeat in a step down":           {atStep(1), Request{Method: SetWeight, Weight: 75, Repeated: true}, 25},
		"a repeat of a weight that is past": {all(atStep(3), pods(4, 1)), Request{Method: SetWeight, Weight: 75, Repeated: true}, 0},
		"a refused step on one pod":         {pods(4, 1), Request{Method: SetWeight, Weight: 75, Experiments: []v1alpha1.WeightDestination{{Weight: 5}}}, 25},
		"a fixed scale of none":             {atStep(4), ask(75), 0},
		"the same while stable is cut":      {all(atStep(4), dynamic, pods(1, 3)), ask(75), 0},
		"a rollback on one pod":             {all(insideWindow, pods(4, 1)), ask(100), 25},
		"a rollback that asks for less":     {all(insideWindow, pods(4, 1)), ask(10), 10},
		"a rollback while stable is cut":    {all(insideWindow, dynamic, pods(4, 1)), ask(100), 100},

		"a third revision":                   {thirdRevision(0), noAsk, 0},
		"the same with one stable pod":       {all(pods(1, 3), thirdRevision(0)), noAsk, 75},
		"and then its first pod":             {all(pods(1, 3), thirdRevision(1)), noAsk, 50},
		"which it loses again":               {all(pods(1, 3), thirdRevision(0), behind(one, nil)), noAsk, 0},
		"or more, in a full promotion":       {all(dynamic, pods(1, 3), thirdRevision(4), func(w *world) { w.ro.Status.PromoteFull = true; w.reset(50, 50); w.live.SetAnnotations(nil) }), noAsk, 75},
		"and then two more for stable":       {all(dynamic, pods(3, 3), thirdRevision(1)), noAsk, 25},
		"a sync from Git while stable grows": {all(dynamic, pods(1, 3), thirdRevision(0), func(w *world) { w.reset(100, 0) }), noAsk, 75},

		"aborted":                               {all(aborted, pods(1, 3)), noAsk, 0},
		"aborted, no stable pod":                {all(aborted, noStablePod), noAsk, 75},
		"aborted, stable is cut":                {all(aborted, dynamic, pods(1, 3)), noAsk, 75},
		"aborted, stable grows":                 {all(aborted, dynamic, pods(3, 3)), ask(75), 25},
		"aborted, the controller keeps a share": {all(aborted, dynamic, pods(4, 2)), ask(5), 0},
		"aborted, and synced from Git":          {all(aborted, dynamic, pods(1, 3), func(w *world) { w.reset(100, 0) }), ask(75), 0},
		"rolled back, and synced from Git":      {all(rolledBack, dynamic, pods(1, 3), func(w *world) { w.reset(100, 0) }), ask(75), 75},
		"rolled back, and edited by hand":       {all(rolledBack, dynamic, pods(1, 3), func(w *world) { w.edit(100, 0) }), ask(75), 0},

		"deleted":                          {behind(one, three), release, 0},
		"deleted, stable is cut":           {all(dynamic, behind(one, three)), release, 75},
		"deleted, no stable pod":           {behind(nil, three), release, 75},
		"deleted, stable selects all pods": {all(dynamic, behind(append(one, three...), three)), release, 0},
		"deleted with all its pods":        {all(dynamic, behind(nil, nil)), release, 0},
		"deleted, endpoints unreadable":    {all(dynamic, func(w *world) { w.endpoints["canary"] = Endpoints{Hidden: true} }), release, 75},
		"no traffic routing":               {all(unrouted, behind(four, three)), release, 75},
		"the same, past its last step":     {all(unrouted, atStep(5), behind(one, three)), release, 100},
		"the same, promoted":               {all(unrouted, promoted, behind(four, four)), release, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `{setWeight: 75}`, `{setWeight: 25}`, `{}`, `{setCanaryScale: {replicas: 1}}`, `{setCanaryScale: {}}`)
			w.setWeight(75)
			c.change(w)
			w.do(c.req)
			w.wait(time.Minute)
			w.Expect(w.do(c.req).share).To(Equal(c.want))
		})
	}
}

// A Rollout is taken through random histories of pods, calls, aborts, new revisions and other writers.
func TestTheInvariantsHoldInAnyHistory(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t, `{pause: {}}`)
		replicas := 1 + random.Int64N(6)
		w.ro.Spec.Replicas, w.strategy().DynamicStableScale = new(int32(replicas)), random.IntN(2) == 0
		for turn := range 25 {
			stable, canary := random.Int64N(replicas+1), random.Int64N(replicas+1)
			w.pods(stable, canary)
			switch random.IntN(10) {
			case 0:
				w.ro.Status.Abort = !w.ro.Status.Abort
			case 1:
				weight := random.IntN(101)
				w.reset(100-weight, weight)
			}
			req := Request{Method: RemoveRules}
			if random.IntN(2) == 0 {
				req = Request{Method: SetWeight, Weight: random.Int32N(101)}
			}
			w.wait(time.Hour)
			before := 100 * w.live.Share(shop)
			after := w.do(req).share
			what := fmt.Sprintf("seed %d, turn %d: %d and %d pods of %d, dynamic %t, aborted %t, %+v took %g to %g",
				seed, turn, stable, canary, replicas, w.strategy().DynamicStableScale, w.ro.Status.Abort, req, before, after)

			if canary == 0 && stable > 0 {
				w.Expect(after).To(BeZero(), "no weight for a canary with no pod: "+what)
			}
			if stable == 0 && canary > 0 && !w.ro.Status.Abort && req.Weight > 0 {
				w.Expect(after).To(Equal(100.0), "no weight for a stable with no pod: "+what)
			}
			if w.ro.Status.Abort {
				w.Expect(after).To(BeNumerically("<=", before+sameShare), "an aborted canary's share never rises: "+what)
			}
			if w.ro.Status.Abort && stable == replicas {
				w.Expect(after).To(BeZero(), "and is 0 once stable has its pods: "+what)
			}
			if kept := podsFor(w.ro, 100-int64(req.Weight)); w.strategy().DynamicStableScale && !w.ro.Status.Abort && canary > 0 && kept == 0 {
				w.Expect(after).To(Equal(100.0), "no traffic for a stable that is losing its pods: "+what)
			}
			if stable == replicas && !w.ro.Status.Abort && !w.strategy().DynamicStableScale {
				w.Expect(podsFor(w.ro, int64(after+0.5))).To(BeNumerically("<=", canary), "no more than the canary's pods can carry: "+what)
			}
			w.Expect(w.do(req).share).To(Equal(after), "the same request again changes nothing: "+what)
		}
	}
}

// Whatever the steps, and however long the gateway takes, a call that lets pods go fails until the gateway has the weights.
func TestNoPodIsLetGoBeforeTheGatewayHasLeftIt(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		from := 1 + random.Int32N(70)
		to := from + 1 + random.Int32N(98-from)
		next, asked, cut := fmt.Sprintf(`{setWeight: %d}`, to), to, random.IntN(2) == 0
		if !cut || random.IntN(2) == 0 {
			next, asked = []string{`{}`, `{setCanaryScale: {}}`}[random.IntN(2)], from
		}
		w := newWorld(t, fmt.Sprintf(`{setWeight: %d}`, from), next)
		w.strategy().DynamicStableScale = cut
		w.accept()
		w.setWeight(from)
		w.accept()
		w.ro.Status.Canary.Weights = &v1alpha1.TrafficWeights{Canary: v1alpha1.WeightDestination{Weight: from, PodTemplateHash: "v2"}}
		atStep(1)(w)
		for range 3 {
			w.Expect(w.setWeight(asked).err).To(MatchError(ContainSubstring("before the gateway has")), "seed %d", seed)
			w.wait(time.Duration(random.Int64N(int64(time.Hour))))
		}
		w.accept()
		w.wait(drainLead)
		w.Expect(w.setWeight(asked).err).NotTo(HaveOccurred(), "seed %d", seed)
	}
}

func TestAnExperimentsArmsLeaveWithoutACall(t *testing.T) {
	w := newWorld(t, `{experiment: {templates: [{name: a, weight: 20}, {name: b, weight: 20}]}}`)
	w.ro.Status.Canary.CurrentExperiment, w.running = "ex", []string{"a", "b"}
	weighs := func(service string) bool { w.do(Request{Method: RemoveRules}); return w.live.Weighs(shop, service) }
	w.do(Request{Method: SetWeight, Experiments: []v1alpha1.WeightDestination{{ServiceName: "ex-a", Weight: 20}, {Weight: 20}}})
	w.pods(3, 1)
	w.Expect([]bool{weighs("ex-a"), weighs("ex-b")}).To(Equal([]bool{true, true}))
	w.running = []string{"b"}
	w.Expect([]bool{weighs("ex-a"), weighs("ex-b")}).To(Equal([]bool{false, true}))
	w.running = nil
	w.Expect([]bool{weighs("ex-a"), weighs("ex-b"), weighs("canary")}).To(Equal([]bool{false, false, false}))
}

func TestAnEndedExperimentsArmsLeaveWhateverComesNext(t *testing.T) {
	const experiment = `{experiment: {templates: [{name: a, weight: 20}, {name: b, weight: 20}]}}`
	// The controller has lost the Services' names.
	unnamed := Request{Method: SetWeight, Weight: 10, Experiments: []v1alpha1.WeightDestination{{Weight: 20}, {Weight: 20}}}
	repeated, raise := unnamed, Request{Method: SetWeight, Weight: 50}
	repeated.Repeated = true
	for name, c := range map[string]struct {
		next    string
		change  func(*world)
		request Request
		held    bool
	}{
		"no call":            {`{pause: {}}`, unchanged, repeated, false},
		"another experiment": {`{experiment: {templates: [{name: c, weight: 5}]}}`, func(w *world) { w.ro.Status.Canary.CurrentExperiment = "next" }, repeated, false},
		"a refused step": {`{experiment: {templates: [{name: c, weight: 5}]}}`, unchanged,
			Request{Method: SetWeight, Weight: 50, Experiments: []v1alpha1.WeightDestination{{Weight: 5}}}, true},
		"an unresolved canary": {`{setWeight: 50}`, func(w *world) {
			w.set("status", "parents", `[{parentRef: {name: gw}, conditions: [{type: Accepted, status: "True", observedGeneration: %[1]d},
				{type: ResolvedRefs, status: "False", reason: BackendNotFound, message: "no Service canary", observedGeneration: %[1]d}]}]`, w.live.GetGeneration())
		}, raise, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `{setWeight: 10}`, experiment, c.next)
			w.ro.Status.CurrentStepIndex, w.ro.Status.Canary.CurrentExperiment, w.running = new(int32(1)), "ex", []string{"a", "b"}
			w.do(unnamed)
			w.Expect(w.live.Weighs(shop, "ex-a")).To(BeTrue())

			w.ro.Status.CurrentStepIndex, w.ro.Status.Canary.CurrentExperiment, w.running = new(int32(2)), "", nil
			c.change(w)
			a := w.do(c.request)
			w.Expect([]bool{w.live.Weighs(shop, "ex-a"), w.live.Weighs(shop, "ex-b")}).To(HaveEach(false))
			w.Expect(a.share).To(BeNumerically("~", 10))
			w.Expect(a.err != nil || a.cause() == causeUnresolved).To(Equal(c.held))
		})
	}
}

func TestAnExperimentsNewServicesWaitForTheGatewayToLearnOfThem(t *testing.T) {
	for controller, wait := range map[string]time.Duration{"example.com/any": 2 * time.Second, "solo.io/gloo-gateway": 16 * time.Second} {
		w := newWorld(t, `{experiment: {templates: [{name: a, weight: 20}]}}`)
		w.set("status", "parents", `[{parentRef: {name: gw}, controllerName: %s, conditions: [{type: Accepted, status: "True"}]}]`, controller)
		w.ro.Status.Canary.CurrentExperiment, w.running = "ex", []string{"a"}
		w.ready("ex-a", 0)
		weighsAfter := func(d time.Duration) bool {
			w.wait(d)
			w.do(Request{Method: SetWeight, Experiments: []v1alpha1.WeightDestination{{ServiceName: "ex-a", Weight: 20}}})
			return w.live.Weighs(shop, "ex-a")
		}
		w.Expect([]bool{weighsAfter(0), weighsAfter(wait - time.Second), weighsAfter(2 * time.Second)}).To(Equal([]bool{false, false, true}), controller)
	}
}
