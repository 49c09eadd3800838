package plugin_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/plugin"
)

// entry is one parent's status, so many generations behind. Conditions are written as "Type=Status message".
type entry struct {
	parent     string
	behind     int64
	conditions []string
}

func accepts(parent string, more ...string) entry {
	return entry{parent: parent, conditions: append([]string{"Accepted=True"}, more...)}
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
			conditions = append(conditions, fmt.Sprintf(`{type: %s, status: %q, reason: Test, message: %q, observedGeneration: %d, lastTransitionTime: "2020-01-01T00:00:00Z"}`,
				kind, status, message, max(0, generation-e.behind)))
		}
		parents = append(parents, fmt.Sprintf(`{parentRef: {name: %s}, controllerName: example.com/gateway, conditions: [%s]}`, e.parent, strings.Join(conditions, ", ")))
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
		"accepted":               {status{accepts("gw", "ResolvedRefs=True", "Programmed=True")}, types.Verified, "", ""},
		"removed parent":         {status{accepts("old").stale(), accepts("gw")}, types.Verified, "", ""},
		"former controller":      {status{accepts("gw").stale(), accepts("gw")}, types.Verified, "", ""},
		"stopped controller":     {status{accepts("gw").stale()}, types.NotVerified, "WeightNotVerified", "has seen generation 1, not 2"},
		"rejected":               {status{{parent: "gw", conditions: []string{"Accepted=False no such listener"}}}, types.NotVerified, "WeightNotVerified", "no such listener"},
		"our reference":          {status{accepts("gw", "ResolvedRefs=False service ns/canary not found")}, types.NotVerified, "WeightNotVerified", "ns/canary not found"},
		"stable in another rule": {status{accepts("gw", "ResolvedRefs=False TCP Port 9 not found on Service ns/stable")}, types.Verified, "WeightUnconfirmed", "Port 9"},
		"another's reference":    {status{accepts("gw", "ResolvedRefs=False service stable/canary-2 not found")}, types.Verified, "WeightUnconfirmed", "canary-2"},
		"another's rule":         {status{accepts("gw", "PartiallyInvalid=True dropped rule 3")}, types.Verified, "WeightUnconfirmed", "dropped rule 3"},
		"no status":              {status{}, types.Verified, "WeightUnconfirmed", "reports no status"},
		"no observedGeneration":  {status{{parent: "gw", behind: 99, conditions: []string{"Accepted=False"}}}, types.Verified, "WeightUnconfirmed", "reports no status"},
		"never programmed":       {status{accepts("gw", "Programmed=Unknown")}, types.Verified, "WeightUnconfirmed", "has not programmed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`)
			web := r.httpRoute("web", paired)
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

func TestStatusMayLeaveOutTheListener(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	web.patch(`spec: {parentRefs: [{name: gw, sectionName: web, port: 80}]}`)
	r.ok(r.setWeight(20))
	web.redate("changed", -time.Hour)
	web.report(accepts("gw, sectionName: web").stale(), accepts("gw, sectionName: other"))
	r.Expect(r.verify(20)).To(Equal(types.NotVerified))
}

func TestVerificationWaitsInsideTheCall(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(20))
	web.redate("changed", time.Hour)
	web.report(accepts("gw", "Programmed=Unknown"))
	answer := make(chan types.RpcVerified, 1)
	go func() {
		verified, _ := r.plugin.VerifyWeight(r.ro, 20, nil)
		answer <- verified
	}()
	r.Consistently(answer, "300ms").ShouldNot(Receive())
	web.report(accepts("gw", "Programmed=True"))
	r.Eventually(answer, "1m").Should(Receive(Equal(types.Verified)))
}

func TestAnAbortEndsTheWaitInsideTheCall(t *testing.T) {
	r := newRig(t, `{httpRoute: web, propagationDelay: 8s}`)
	r.ro.Generation = 1
	r.store()
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(20))
	web.report(accepts("gw"))
	r.patchObject(v1alpha1.RolloutGVR, "app", `{"status": {"abort": true}}`, "status")
	r.Expect(r.verify(20)).To(Equal(types.NotVerified), "waiting out the delay would have given Verified")
}

func TestOnlyAParentThatAlreadyRejectedTheRouteIsExcused(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	web.patch(`spec: {parentRefs: [{name: gw}, {name: broken}, {name: third}]}`)
	rejects := func(parent string) entry { return entry{parent: parent, conditions: []string{"Accepted=False"}} }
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
	r.Expect(r.verify(20)).To(Equal(types.Verified))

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
	verified, err := r.plugin.VerifyWeight(r.ro, 100, nil)
	r.Expect(verified).To(Equal(types.NotVerified))
	r.Expect(err.ErrorString).To(says("an analysis has failed"))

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

func TestPromotionWaitsForTheStableEndpoints(t *testing.T) {
	r := newRig(t, `{httpRoute: web, canaryBackend: onDemand, promotionTimeout: 1h}`)
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80}]}`)
	r.endpoints("stable", "v1", "v2")
	r.ok(r.setWeight(100), r.promoted().removeRoutes(), r.setWeight(0))
	web.expect("stable=0 canary=100")
	r.Expect(web.inProgress()).To(BeTrue())
	r.Expect(r.verify(0)).To(Equal(types.NotVerified))
	r.expectEvent("PromotionHeld", "Service stable")

	r.endpoints("stable", "v2")
	r.settle()
	web.expectAsApplied()
}

func TestPromotionWaitsForSlicesThatLagBehindEndpoints(t *testing.T) {
	r := newRig(t, `{httpRoute: web, promotionTimeout: 1h}`)
	web := r.httpRoute("web", paired)
	r.endpoints("stable", "v2")
	r.slice("stable", "v2", false)
	r.ok(r.setWeight(100), r.promoted().setWeight(0))
	web.expect("stable=0 canary=100")

	r.slice("stable", "v2", true)
	r.settle()
	web.expectAsApplied()
}

func TestThePromotionHoldIsBoundedAndSparesRollbacks(t *testing.T) {
	r := newRig(t, `{httpRoute: web, promotionTimeout: 100ms}`)
	web := r.httpRoute("web", paired)
	r.endpoints("stable")
	r.ok(r.setWeight(100), r.rolledBack().setWeight(0))
	web.expectAsApplied()

	r.ro.Status.CurrentPodHash = "v2"
	r.ok(r.setWeight(100), r.promoted().setWeight(0))
	web.expect("stable=0 canary=100")
	web.redate("heldSince", -time.Second)
	r.settle()
	web.expectAsApplied()
	r.expectEvent("PromotionTimedOut")
}
