package decide

import (
	"fmt"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

func restarted(w *world) { w.history = History{} }

func TestAPersonsEditTowardStable(t *testing.T) {
	for name, c := range map[string]struct {
		then    func(*world)
		want    float64
		stopped bool
	}{
		"stays":                                   {unchanged, 10, true},
		"outlasts a restart":                      {restarted, 10, true},
		"outlasts a sync and a restart":           {func(w *world) { w.reset(100, 0); restarted(w) }, 0, true},
		"outlasts its annotation":                 {func(w *world) { w.live.SetAnnotations(nil); w.reset(100, 0) }, 0, true},
		"is not raised by another writer":         {func(w *world) { w.reset(1, 1) }, 10, true},
		"is lowered for a canary with no pod":     {pods(4, 0), 0, true},
		"is not raised for a stable with none":    {noStablePod, 10, true},
		"can be changed":                          {func(w *world) { w.edit(80, 20) }, 20, true},
		"holds a full promotion":                  {func(w *world) { w.ro.Status.PromoteFull = true }, 10, true},
		"holds an abort that would be taken back": {func(w *world) { w.ro.Status.PromoteFull = true; aborted(w) }, 0, true},
		"is not undone by a rollback":             {func(w *world) { w.reset(100, 0); dynamic(w); w.pods(2, 2); rolledBack(w) }, 0, false},
		"ends when the weights are put back":      {func(w *world) { w.edit(1, 1) }, 50, false},
		"ends when the canary is given more":      {func(w *world) { w.edit(0, 1) }, 50, false},
		"ends with a new revision":                {thirdRevision(4), 50, false},
		"ends with an abort, and so in a retry":   {func(w *world) { aborted(w); w.setWeight(0); w.ro.Status.Abort = false }, 50, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `{pause: {duration: 1m}}`)
			w.setWeight(50)
			w.edit(90, 10)
			w.Expect(w.setWeight(50).notes).To(ConsistOf(HaveField("Message", And(
				ContainSubstring("kubectl argo rollouts -n app abort shop"), ContainSubstring("50% with `kubectl -n app edit httproutes web`")))))
			c.then(w)
			for range 2 {
				a := w.setWeight(50)
				w.Expect(a.share).To(Equal(c.want))
				w.Expect(a.err != nil).To(Equal(c.stopped), "a timed pause is held only by an error")
			}
		})
	}
}

func TestWhatIsNoStop(t *testing.T) {
	for name, change := range map[string]func(*world){
		"a sync from Git":                func(w *world) { w.reset(100, 0) },
		"kubectl apply":                  func(w *world) { w.reset(100, 0); w.writtenBy("kubectl-client-side-apply") },
		"an edit toward the canary":      func(w *world) { w.edit(0, 100) },
		"an edit that keeps the weights": func(w *world) { w.edit(4, 1) },
		"a new rule at rest": func(w *world) {
			const refs = `backendRefs: [{name: stable, port: 80, weight: %d}, {name: canary, port: 80, weight: %d}]`
			w.set("spec", "rules", `[{`+refs+`}, {matches: [{path: {value: /new}}], `+refs+`}]`, 80, 20, 100, 0)
			w.writtenBy("kubectl-edit")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setWeight(20)
			change(w)
			a := w.setWeight(50)
			w.Expect(a.err).NotTo(HaveOccurred())
			w.Expect(w.live.Moved(shop)).To(Equal(0.5))
		})
	}
}

func TestAnEditOfOneRuleIsNeverRaised(t *testing.T) {
	for name, change := range map[string]func(*world){"aborted": all(aborted, dynamic, pods(2, 2)), "a pod is lost": pods(4, 1)} {
		t.Run(name, func(t *testing.T) {
			const refs = `backendRefs: [{name: stable, port: 80, weight: %d}, {name: canary, port: 80, weight: %d}]`
			const rules = `[{` + refs + `}, {matches: [{path: {value: /b}}], ` + refs + `}]`
			w := newWorld(t)
			w.set("spec", "rules", rules, 100, 0, 100, 0)
			w.setWeight(50)
			w.set("spec", "rules", rules, 100, 0, 50, 50)
			w.writtenBy("kubectl-patch")
			change(w)
			w.setWeight(50)
			w.Expect(w.live.Moved(shop)).To(BeZero())
		})
	}
}

func TestAHeaderRuleThatAPersonDeletesStaysAway(t *testing.T) {
	w := newWorld(t, headerStep, `{pause: {}}`)
	atStep(1)(w)
	w.ro.Status.PauseConditions = []v1alpha1.PauseCondition{{}}
	rules := func() any { return w.live.Object["spec"].(map[string]any)["rules"] }
	w.setWeight(0)
	w.Expect(rules()).To(HaveLen(2))
	w.edit(100, 0)
	for range 2 {
		a := w.setWeight(0)
		w.Expect(a.cause()).To(Equal(reasonStopped))
		w.Expect(a.err).NotTo(HaveOccurred(), "the pause holds the Rollout by itself")
		w.Expect(rules()).To(HaveLen(1))
	}
}

func TestTheLoopIsRefusedOnlyAsLongAsNothingIsDelayed(t *testing.T) {
	now := time.Unix(1e9, 0)
	refusals := func(loops int, left time.Duration) (n int) {
		for loop := (Loop{Canary: ReplicaSet{Deadline: now.Add(left)}}); n < 10 && loop.Refusable(n, loops, now); {
			n++
		}
		return n
	}
	g := NewWithT(t)
	g.Expect(refusals(1, time.Hour)).To(Equal(4), "one loop waits half a second at most")
	g.Expect(refusals(10, time.Hour)).To(Equal(5))
	g.Expect(refusals(20, time.Hour)).To(Equal(9), "many stay at the longest back-off")
	g.Expect(refusals(20, 9*time.Second)).To(Equal(5), "until the scale-down is near")
	g.Expect(refusals(20, 100*time.Millisecond)).To(Equal(3))
}

func TestAStopByHandLosesNothingOfTheManifest(t *testing.T) {
	const stable, canary, legacy = `{name: stable, port: 80, weight: %d}`, `{name: canary, port: 80, weight: 0}`, `{name: legacy, port: 80, weight: 10}`
	for name, c := range map[string]struct{ written, stopped string }{
		"a third backend":    {fmt.Sprintf(stable, 90) + "," + canary + "," + legacy, fmt.Sprintf(stable, 72) + "," + canary + "," + legacy},
		"a canary on demand": {fmt.Sprintf(stable, 7), fmt.Sprintf(stable, 80) + "," + canary},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.set("spec", "rules", `[{backendRefs: [%s]}]`, c.written)
			written := w.live.DeepCopy().Object["spec"]
			w.setWeight(20)
			w.set("spec", "rules", `[{backendRefs: [%s]}]`, c.stopped)
			w.writtenBy("kubectl-edit")
			w.setWeight(20)
			w.writtenBy(route.FieldManager) // As after it has removed its rules.
			aborted(w)
			w.setWeight(0)
			w.Expect(w.live.Object["spec"]).To(Equal(written))
		})
	}
}

func TestNoWaitKeepsStableFromGrowingInAnAbort(t *testing.T) {
	w := newWorld(t)
	dynamic(w)
	w.pods(0, 4)
	w.setWeight(100)
	aborted(w)
	w.Expect(w.setWeight(100).Waits).To(BeEmpty())
}
