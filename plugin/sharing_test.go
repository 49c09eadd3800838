package plugin_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

func ruleOf(name string) string {
	return fmt.Sprintf(`{matches: [{path: {value: /%[1]s}}], backendRefs: [{name: %[1]s-stable, port: 80, weight: 100}, {name: %[1]s-canary, port: 80, weight: 0}]}`, name)
}

func TestRolloutsOnOneRouteKeepOutOfEachOthersWay(t *testing.T) {
	a := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	b := a.another("b")
	b.pods("v2", 1)
	web := a.httpRoute("web", paired, ruleOf("b"))
	a.ok(a.step(0), a.setWeight(20))
	web.expectNoWrite(b.rolledBack().settle)

	b.ro.Status.CurrentPodHash = "v2"
	b.ok(b.step(0), b.setWeight(50))
	web.expect("stable=80 canary=20", "b-stable=50 b-canary=50", "beta: canary=1", "beta-1: b-canary=1")

	cfg, err := config.FromRollout(b.ro)
	a.Expect(err).NotTo(HaveOccurred())
	sources, copies, err := plugin.Rules(b.ro, cfg, web.get())
	a.Expect(err).NotTo(HaveOccurred())
	a.Expect(sources).To(Equal([]plugin.Rule{{Index: 1}}))
	a.Expect(copies).To(Equal([]plugin.Rule{{Index: 3, Name: "beta-1", Step: "beta"}}))

	b.promoted().settle()
	web.expect("stable=80 canary=20", "b-stable=100 b-canary=0", "beta: canary=1")
	a.Expect(web.inProgress()).To(BeTrue())
	a.aborted().settle()
	web.expectAsApplied()
}

func TestConflictsAreRetriedAndLoseNoEdit(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	const rollouts, steps = 8, 3
	var rules, want []string
	for i := range rollouts {
		rules = append(rules, ruleOf(fmt.Sprint("r", i)))
		want = append(want, fmt.Sprintf("r%[1]d-stable=%[2]d r%[1]d-canary=%[3]d", i, 100-steps, steps))
	}
	web := r.httpRoute("web", rules...)
	var writers sync.WaitGroup
	answers := make([]string, rollouts)
	for i := range rollouts {
		other := r.another(fmt.Sprint("r", i))
		writers.Go(func() {
			for weight := range int32(steps) {
				answers[i] += other.setWeight(weight + 1)
			}
		})
	}
	for i := range rollouts {
		web.patch(fmt.Sprintf(`[{op: add, path: /spec/hostnames/-, value: h%d.example.com}]`, i))
	}
	writers.Wait()
	r.ok(answers...)
	web.expect(want...)
	r.Expect(web.get().Object["spec"]).To(HaveKeyWithValue("hostnames", HaveLen(1+rollouts)))
}

func TestWhatASyncRevertsIsRepaired(t *testing.T) {
	t.Parallel()
	for name, revert := range map[string]func(*route){
		"server-side apply": (*route).sync,
		"client-side apply": func(rt *route) { rt.patch(`spec: {rules: [` + paired + `]}`) },
		"replace": func(rt *route) {
			rt.patch(`{metadata: {labels: null, annotations: null}, spec: {rules: [` + paired + `]}}`)
		},
		"rule removed":       func(rt *route) { rt.patch(`[{op: remove, path: /spec/rules/1}]`) },
		"annotation removed": func(rt *route) { rt.patch(`metadata: {annotations: null}`) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
			web := r.httpRoute("web", paired)
			for _, weight := range []int32{0, 20} {
				r.ok(r.setWeight(weight))
				web.report(accepts("gw"))
				revert(web)
				verified := r.verify(weight) == types.Verified
				r.Expect(verified).To(Equal(name == "annotation removed"), "only the spec holds a step")
				r.ok(r.setWeight(weight))
				web.expect(fmt.Sprintf("stable=%d canary=%d", 100-weight, weight), "beta: canary=1")
				r.Expect(web.inProgress()).To(BeTrue())
			}
			r.promoted().settle()
			web.expectAsApplied()
		})
	}
}

func TestAWriterThatKeepsUndoingTheRepairIsNotFought(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(30))
	for range 3 {
		web.sync()
		r.ok(r.setWeight(30))
		web.expect("stable=70 canary=30")
	}
	r.Expect(r.events("RouteDrifted")).To(ConsistOf(says(`field manager "git"`, "puts them back")))

	web.sync()
	web.expectNoWrite(func() { r.ok(r.setWeight(30)) })
	r.Expect(r.verify(30)).To(Equal(types.NotVerified))
	r.expectEvent("RouteDrifted", `field manager "git" keeps undoing`, "ignoreDifferences")

	r.ok(r.setWeight(50))
	web.expect("stable=50 canary=50")
	web.patch(`[{op: replace, path: /spec/rules/0/backendRefs/1/weight, value: 7}]`)
	r.aborted().settle()
	web.expectAsApplied()
}

func TestAnEditThatUndoesNothingIsNoDrift(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	web := r.httpRoute("web", paired, ruleOf("other"))
	r.ok(r.setWeight(20))
	web.patch(`[{op: add, path: /spec/rules/0/timeouts, value: {request: 9s}}, {op: replace, path: /spec/rules/1/backendRefs/0/weight, value: 7}]`)
	r.ok(r.setWeight(50))
	r.Expect(r.events("RouteDrifted")).To(BeEmpty())
}
