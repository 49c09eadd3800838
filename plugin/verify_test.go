package plugin_test

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/providers"
)

// entry is one parent's status, so many generations behind. Conditions are written as "Type=Status/Reason message", and the last two are optional.
type entry struct {
	parent     string
	behind     int64
	conditions []string
}

func accepts(parent string, more ...string) entry {
	return entry{parent: parent, conditions: append([]string{"Accepted=True"}, more...)}
}

func rejects(parent string) entry {
	return entry{parent: parent, conditions: []string{"Accepted=False"}}
}

func (e entry) stale() entry {
	e.behind = 1
	return e
}

// report writes the status as a gateway would.
func (rt *route) report(entries ...entry) {
	rt.t.Helper()
	generation := rt.get().GetGeneration()
	var parents []string
	for _, e := range entries {
		var conditions []string
		for _, c := range e.conditions {
			head, message, _ := strings.Cut(c, " ")
			kind, status, _ := strings.Cut(head, "=")
			status, reason, _ := strings.Cut(status, "/")
			conditions = append(conditions, fmt.Sprintf(`{type: %s, status: %q, reason: %s, message: %q, observedGeneration: %d, lastTransitionTime: "2020-01-01T00:00:00Z"}`,
				kind, status, cmp.Or(reason, "Test"), message, max(0, generation-e.behind)))
		}
		parents = append(parents, fmt.Sprintf(`{parentRef: {name: %s}, controllerName: %s, conditions: [%s]}`,
			e.parent, cmp.Or(rt.controller, "example.com/gateway"), strings.Join(conditions, ", ")))
		name, _, _ := strings.Cut(e.parent, ",")
		rt.ensureGateway(name)
	}
	rt.patch(`status: {parents: [`+strings.Join(parents, ", ")+`]}`, "status")
}

// redate moves a time in the plugin's annotation, so that no test has to wait for a bound or race against one.
func (rt *route) redate(field string, by time.Duration) {
	rt.t.Helper()
	pattern := regexp.MustCompile(`"` + field + `":"[^"]+"`)
	state := rt.get().GetAnnotations()[plugin.Annotation]
	rt.Expect(state).To(MatchRegexp(pattern.String()))
	state = pattern.ReplaceAllString(state, fmt.Sprintf(`"%s":%q`, field, time.Now().Add(by).Format(time.RFC3339Nano)))
	rt.patch(fmt.Sprintf(`metadata: {annotations: {%s: %q}}`, plugin.Annotation, state))
}

func TestAWeightStepWaitsForTheGateway(t *testing.T) {
	t.Parallel()
	type status = []entry
	for name, c := range map[string]struct {
		status      status
		want        types.RpcVerified
		reason, why string
	}{
		"accepted":                {status{accepts("gw", "ResolvedRefs=True", "Programmed=True")}, types.Verified, "", ""},
		"removed parent":          {status{accepts("old").stale(), accepts("gw")}, types.Verified, "", ""},
		"former controller":       {status{accepts("gw").stale(), accepts("gw")}, types.Verified, "", ""},
		"stopped controller":      {status{accepts("gw").stale()}, types.NotVerified, "WeightNotVerified", "has seen generation 1, not 2"},
		"rejected":                {status{{parent: "gw", conditions: []string{"Accepted=False no such listener"}}}, types.NotVerified, "WeightNotVerified", "no such listener"},
		"our reference":           {status{accepts("gw", "ResolvedRefs=False service ns/canary not found")}, types.NotVerified, "WeightNotVerified", "ns/canary not found"},
		"a fault with no message": {status{accepts("gw", "ResolvedRefs=False")}, types.NotVerified, "WeightNotVerified", "ResolvedRefs=False"},
		"a rule dropped":          {status{accepts("gw", "PartiallyInvalid=True dropped rule 3")}, types.NotVerified, "WeightNotVerified", "dropped rule 3"},
		"failed to program":       {status{accepts("gw", "Programmed=False")}, types.NotVerified, "WeightNotVerified", "Programmed=False"},
		"no status":               {status{}, types.Verified, "WeightUnconfirmed", "reports no status"},
		"no observedGeneration":   {status{{parent: "gw", behind: 99, conditions: []string{"Accepted=False"}}}, types.Verified, "WeightUnconfirmed", "not for which generation"},
		"listener added":          {status{rejects("gw, sectionName: web")}, types.NotVerified, "WeightNotVerified", "Accepted=False"},
		"one listener of two":     {status{rejects("gw, sectionName: a"), accepts("gw, sectionName: b")}, types.Verified, "", ""},
		"never programmed":        {status{accepts("gw", "Programmed=Unknown")}, types.Verified, "WeightUnconfirmed", "has not programmed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`)
			web := r.httpRoute("web", paired)
			web.report(accepts("gw"))
			r.ok(r.setWeight(20))
			web.redate("changed", -time.Hour)
			web.report(c.status...)
			r.Expect(r.verify(20)).To(Equal(c.want))
			if c.reason != "" {
				r.expectEvent(c.reason, c.why)
			}
		})
	}
}

func TestAFaultThatTheStepDidNotBringHoldsItOnlyIfItNamesTheCanary(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]types.RpcVerified{
		"TCP Port 9 not found on Service NS/stable": types.Verified,
		"service stable/canary-2 not found":         types.Verified,
		"backendRef canary/NS not accessible":       types.NotVerified,
	} {
		t.Run(fault, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`)
			web, broken := r.httpRoute("web", paired), accepts("gw", "ResolvedRefs=False "+strings.ReplaceAll(fault, "NS", r.ns))
			web.report(accepts("gw"))
			r.ok(r.setWeight(10))
			web.report(accepts("gw"))
			r.reach(10)
			web.report(broken)
			r.ok(r.setWeight(20))
			web.report(broken)
			r.Expect(r.verify(20)).To(Equal(want))
		})
	}
}

func TestAMissingReferenceGrantHoldsTheStepThoughNoServiceIsNamed(t *testing.T) {
	r := newRig(t, "")
	r.routeNS = r.namespace()
	r.configure(`{httpRoute: web, namespace: ` + r.routeNS + `}`)
	web := r.httpRoute("web", strings.ReplaceAll(paired, "port:", "namespace: "+r.ns+", port:")).on(contour)
	web.report(accepts("gw", "ResolvedRefs=False/RefNotPermitted must be covered by a ReferenceGrant"))
	web.expectNoWrite(func() { r.ok(r.setWeight(20)) })
	r.Expect(r.verify(20)).To(Equal(types.NotVerified))
}

func TestARestartInAPauseBlamesNoLaterFaultOnTheLastStep(t *testing.T) {
	r := newRig(t, `httpRoute: web`, `setWeight: 10`, `pause: {}`, `setWeight: 20`)
	web, broken := r.httpRoute("web", paired).on(unknown), accepts("gw", "ResolvedRefs=False")
	r.ok(r.setWeight(10))
	web.report(broken)
	r.ownPlugin(r.cluster.kubeconfig, io.Discard)
	for i, weight := range []int32{10, 20} {
		r.ro.Status.CurrentStepIndex = new(int32(i + 1))
		r.ok(r.setWeight(weight))
		web.report(broken)
		r.Expect(r.verify(weight)).To(Equal(types.Verified))
	}
}

func TestAHeaderStepWhoseRuleBringsAFaultIsHeld(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	web := r.httpRoute("web", paired)
	web.report(accepts("gw"))
	r.Expect(r.step(0)).To(says("has seen generation 1, not 2"))
	web.report(accepts("gw", "ResolvedRefs=False"))
	r.Expect(r.step(0)).To(says("ResolvedRefs=False"))
	web.report(accepts("gw"))
	r.ok(r.step(0))
}

func TestARouteWithDefaultGatewaysIsJudgedByItsStatus(t *testing.T) {
	t.Parallel()
	c, err := newCluster(t.Context(), "v1.6.3", providers.Experimental)
	apitest.Require(t, err)
	t.Cleanup(c.stop)
	r := c.rig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	web.patch(`spec: {parentRefs: null, useDefaultGateways: All}`)
	r.ok(web.on(kong).setWeight(20))
	web.expect("stable=52400 canary=13100")
	r.Expect(r.verify(20)).To(Equal(types.NotVerified))
	web.on(kong).reach(20)
}

func TestStatusMayLeaveOutTheListener(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	web.patch(`spec: {parentRefs: [{name: gw, sectionName: web, port: 80}]}`)
	r.ok(r.setWeight(20))
	web.redate("changed", -time.Hour)
	web.report(accepts("gw, sectionName: web").stale(), accepts("gw, sectionName: other"))
	r.Expect(r.verify(20)).To(Equal(types.NotVerified))
}

func TestAnOrdinaryWaitHoldsTheStepWithoutAnEvent(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	web.report(accepts("gw"))
	r.ok(r.setWeight(20))
	web.redate("changed", time.Hour)
	r.Expect(r.verify(20)).To(Equal(types.NotVerified))
	web.report(accepts("gw"))
	r.Expect(r.verify(20)).To(Equal(types.Verified))
	r.Expect(r.events("")).To(BeEmpty())
}

func TestAGatewayThatCannotSayIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status []entry
		events OmegaMatcher
	}{
		"no observedGeneration": {[]entry{{parent: "gw", behind: 99, conditions: []string{"Accepted=True", "ResolvedRefs=True"}}}, BeEmpty()},
		"no status at all":      {nil, ConsistOf(says("reports no status"))},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`)
			web := r.httpRoute("web", paired)
			web.report(c.status...)
			for _, weight := range []int32{20, 50} {
				r.ok(r.setWeight(weight))
				web.redate("changed", time.Hour) // Any wait would last that long.
				r.Expect(r.verify(weight)).To(Equal(types.Verified))
			}
			r.Expect(r.events("")).To(c.events)
		})
	}
}

func TestAParentThatWasStaleBeforeTheCanaryIsExcusedByACurrentOne(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	web.patch(`spec: {parentRefs: [{name: gw}, {name: gone}]}`)
	gone := func(behind int64) entry {
		return entry{parent: "gone", behind: behind, conditions: []string{"Accepted=True"}}
	}
	web.report(accepts("gw"), gone(1))
	r.ok(r.setWeight(20))
	r.Expect(r.verify(20)).To(Equal(types.NotVerified), "no parent is current")
	web.report(accepts("gw"), gone(1))
	r.Expect(r.verify(20)).To(Equal(types.NotVerified), "it has moved since the canary began, so it is only slow")
	web.report(accepts("gw"), gone(2))
	r.Expect(r.verify(20)).To(Equal(types.Verified))
	r.expectEvent("WeightUnconfirmed", "/gone has seen generation 1", "before the canary")
}

func TestARouteThatWasNeverAcceptedIsExcusedByOneThatIs(t *testing.T) {
	r := newRig(t, `httpRoutes: [{name: web}, {name: never}]`)
	web, never := r.httpRoute("web", paired), r.httpRoute("never", paired)
	web.report(rejects("gw"))
	never.report(rejects("gw"))
	r.ok(r.setWeight(20))
	web.report(rejects("gw"))
	never.report(rejects("gw"))
	r.Expect(r.verify(20)).To(Equal(types.NotVerified), "no route at all is accepted")
	web.report(accepts("gw"))
	r.Expect(r.verify(20)).To(Equal(types.Verified))
	r.expectEvent("WeightUnconfirmed", "/never", "before the canary")
}

func TestACanaryThatTheGatewayCannotResolveGetsNoMoreTraffic(t *testing.T) {
	r := newRig(t, `httpRoute: web`, `setWeight: 50`)
	web := r.httpRoute("web", paired)
	broken := accepts("gw", "ResolvedRefs=False Cannot load HTTPBackendRef ns/canary: service port 80 not found")
	web.report(broken)
	web.expectNoWrite(func() {
		r.ok(r.setWeight(50))
		r.Expect(r.verify(50)).To(Equal(types.NotVerified))
		r.spec().DynamicStableScale = true
		r.Expect(r.setWeight(50)).To(says("port 80 not found"), "only an error keeps stable from scaling down")
		r.spec().DynamicStableScale = false
		r.setSteps(header("beta", "exact: a"))
		r.Expect(r.step(0)).To(says("port 80 not found"))
		r.expectEvent("RolloutHeld", "port 80 not found")
		r.setSteps(`setWeight: 50`)
		r.store()
	})

	web.report(accepts("gw", "ResolvedRefs=True"))
	r.ok(r.setWeight(50))
	web.expect("stable=50 canary=50")
	web.report(broken)
	r.ok(r.setWeight(10))
	web.expect("stable=90 canary=10")
}

func TestOnlyTheRolloutsOwnChangeIsWaitedFor(t *testing.T) {
	a := newRig(t, `{httpRoute: web, propagationDelay: 2s}`)
	b := a.another("b")
	web := a.httpRoute("web", paired, ruleOf("b"))
	web.report(accepts("gw"))
	a.ok(a.setWeight(20))
	// The gateway is always one of the other Rollout's writes behind, and keeps writing the status.
	var weight int32
	a.Eventually(func() types.RpcVerified {
		web.report(accepts("gw"))
		weight = weight%99 + 1
		b.ok(b.setWeight(weight))
		return a.verify(20)
	}, "1m", "50ms").Should(Equal(types.Verified))
}

func TestAnAnnotationThatAdmissionStripsHoldsNoStep(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"), `setWeight: 20`)
	r.stripAnnotations()
	web := r.httpRoute("web", paired)
	web.report(accepts("gw"))
	r.ro.Status.CurrentStepIndex = new(int32(1))
	r.ok(r.setWeight(20))
	r.Expect(web.get().GetAnnotations()).To(BeEmpty())
	r.Expect(r.verify(20)).To(Equal(types.NotVerified), "the gateway is still waited for")
	web.report(accepts("gw"))
	r.ok(r.setWeight(20))
	web.expect("stable=80 canary=20", "beta: canary=1")
	r.Expect(r.verify(20)).To(Equal(types.Verified))
	r.expectEvent("RouteStateDropped", plugin.Annotation)
	r.aborted().settle()
	web.expectAsApplied()
}

func TestOnlyAParentThatAlreadyRejectedTheRouteIsExcused(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	web.patch(`spec: {parentRefs: [{name: gw}, {name: broken}, {name: third}]}`)
	web.report(accepts("gw"), rejects("broken"), accepts("third"))
	r.Expect(r.verify(0)).To(Equal(types.Verified))
	r.ok(r.setWeight(20))
	web.redate("changed", -time.Hour)
	web.report(accepts("gw"), rejects("broken"), rejects("third"))
	r.Expect(r.verify(20)).To(Equal(types.NotVerified))
	web.report(accepts("gw"), rejects("broken"), accepts("third"))
	r.Expect(r.verify(20)).To(Equal(types.Verified))
}

func TestVerificationKeys(t *testing.T) {
	r := newRig(t, `{httpRoute: web, propagationDelay: 1h}`)
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(20))
	web.redate("changed", -2*time.Hour)
	web.report(accepts("gw"))
	r.Expect(r.verify(20)).To(Equal(types.NotVerified), "the delay runs from the gateway's answer")
	r.expectEvent("WeightNotVerified", "propagationDelay")
	r.configure(`{httpRoute: web, propagationDelay: 500ms}`)
	r.reach(20)

	r.configure(`{httpRoute: web, verifyWeight: false}`)
	web.report(accepts("gw").stale())
	r.Expect(r.verify(20)).To(Equal(types.NotImplemented))
	r.Expect(r.verify(30)).To(Equal(types.NotVerified), "a weight that is not on the route is never passed")
}

// analysis gives the Rollout a background AnalysisRun.
func (r *rig) analysis(phase v1alpha1.AnalysisPhase, completed time.Time) {
	r.apply("apiVersion: argoproj.io/v1alpha1\nkind: AnalysisRun\nmetadata: {name: check, namespace: %s}\nspec: {metrics: []}", r.ns)
	r.patchObject(v1alpha1.AnalysisRunGVR, "check", fmt.Sprintf(`{"status": {"phase": %q, "completedAt": %q}}`, phase, completed.Format(time.RFC3339)))
	r.ro.Status.Canary.CurrentBackgroundAnalysisRunStatus = &v1alpha1.RolloutAnalysisRunStatus{Name: "check"}
}

func TestAFailedAnalysisIsLetThroughAtTheMaximumWeight(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(100))
	web.redate("changed", -time.Hour)
	web.report(accepts("gw").stale())
	r.analysis(v1alpha1.AnalysisPhaseRunning, time.Now())
	r.Expect(r.verify(100)).To(Equal(types.NotVerified))

	r.analysis(v1alpha1.AnalysisPhaseFailed, time.Now())
	r.Expect(r.verify(100)).To(Equal(types.NotVerified), "this reconcile may have begun before the failure, and would promote")
	r.Eventually(func() string {
		verified, err := r.plugin.VerifyWeight(r.ro, 100, nil)
		r.Expect(verified).To(Equal(types.NotVerified))
		return err.ErrorString
	}, "1m").Should(says("an analysis has failed"))

	r.aborted().settle()
	web.expectAsApplied()
}

func TestAFailedAnalysisOutranksABadStepOrConfig(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", `regex: "["`))
	r.httpRoute("web", paired)
	r.Expect(r.step(0)).NotTo(BeEmpty())
	r.analysis(v1alpha1.AnalysisPhaseError, time.Now().Add(-time.Hour))
	r.ok(r.step(0))
	r.configure(`{httpRoute: web, weightScale: 0}`)
	r.ok(r.setWeight(100))
	r.Expect(r.verify(100)).To(Equal(types.NotImplemented))
}
