package plugin_test

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
)

func TestAServiceGetsNoWeightBeforeItHasEndpoints(t *testing.T) {
	t.Parallel()
	for service, c := range map[string]struct {
		weight int32
		arms   []string
		want   string
	}{
		"canary": {20, nil, "stable=80 canary=20"},
		"arm":    {0, []string{"arm"}, "stable=90 canary=0 arm=10"},
	} {
		t.Run(service, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`)
			web := r.httpRoute("web", paired)
			r.service("arm", `{port: 80}`)
			var arms []v1alpha1.WeightDestination
			if c.arms != nil {
				arms = r.experiment(10, c.arms...)
			}
			r.endpoints(service, "v2")
			r.slice(service, "v2", false)
			web.expectNoWrite(func() { r.ok(r.setWeight(c.weight, arms...)) })
			verified, _ := r.plugin.VerifyWeight(r.ro, c.weight, arms)
			r.Expect(verified).To(Equal(types.NotVerified))
			r.slice(service, "v2", true)
			r.reach(c.weight, arms...)
			web.expect(c.want)
		})
	}
}

func TestOfTwoWeightStepsInARowTheSecondWaitsForEndpoints(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	r.ro.Spec.Strategy.Canary.Steps = []v1alpha1.CanaryStep{{SetWeight: new(int32(10))}, {SetWeight: new(int32(50))}, {Pause: &v1alpha1.RolloutPause{}}}
	web := r.httpRoute("web", paired)
	r.endpoints("canary", "v2")
	r.slice("canary", "v2", false)
	for step, want := range []types.RpcVerified{types.Verified, types.NotVerified} {
		r.ro.Status.CurrentStepIndex = new(int32(step))
		weight := *r.ro.Spec.Strategy.Canary.Steps[step].SetWeight
		web.expectNoWrite(func() { r.ok(r.setWeight(weight)) })
		verified, _ := r.plugin.VerifyWeight(r.ro, weight, nil)
		r.Expect(verified).To(Equal(want), "step %d", step)
	}
	r.slice("canary", "v2", true)
	r.reach(50)
	web.expect("stable=50 canary=50")
}

// The controller scales the canary down as soon as the call returns, so only blocking holds it.
func TestAtMostTwoCallsBlock(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	r.ownPlugin(r.cluster.kubeconfig, io.Discard)
	r.spec().DynamicStableScale = true
	rollouts := []*rig{r.another("a"), r.another("b"), r.another("c")}
	web := r.httpRoute("web", ruleOf("a"), ruleOf("b"), ruleOf("c"))
	for _, each := range rollouts {
		each.ro.Spec.Replicas = new(int32(2))
		each.pods("v1", 1)
		each.pods("v2", 2)
		each.ok(each.setWeight(100))
		each.endpoints(each.spec().StableService, "v1")
		each.slice(each.spec().StableService, "v1", false)
	}
	answers := make(chan string, len(rollouts))
	for _, each := range rollouts {
		each.aborted().store()
		go func() { answers <- each.plugin.SetWeight(each.ro, 50, nil).ErrorString }()
	}
	r.Expect(<-answers).To(says(turnedAway, "waits for the endpoints"))
	r.Expect(slices.Concat(rollouts[0].events("RolloutHeld"), rollouts[1].events("RolloutHeld"), rollouts[2].events("RolloutHeld"))).To(ConsistOf(says(turnedAway)))
	web.expect("a-stable=0 a-canary=100", "b-stable=0 b-canary=100", "c-stable=0 c-canary=100")

	for _, each := range rollouts {
		each.slice(each.spec().StableService, "v1", true)
	}
	r.ok(<-answers, <-answers)
	for _, each := range rollouts {
		each.ok(each.setWeight(50))
	}
	web.expect("a-stable=50 a-canary=50", "b-stable=50 b-canary=50", "c-stable=50 c-canary=50")
}

func TestEndpointsThatNeverComeHoldUpNoAbort(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.spec().DynamicStableScale = true
	r.ok(r.setWeight(100))
	r.endpoints("stable")
	r.ok(r.aborted().setWeight(0))
	web.expectAsApplied()
}

func TestPromotionWaitsForTheStableEndpoints(t *testing.T) {
	r := newRig(t, `{httpRoute: web, canaryBackend: onDemand, promotionTimeout: 1h}`)
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80}]}`)
	r.endpoints("stable", "v1", "v2")
	r.ok(r.setWeight(100), r.promoted().removeRoutes(), r.setWeight(0))
	web.expect("stable=0 canary=100")
	r.Expect(web.inProgress()).To(BeTrue())
	r.Expect(r.verify(0)).To(Equal(types.NotVerified))
	web.redate("heldSince", -time.Minute)
	r.ok(r.setWeight(0))
	r.expectEvent("PromotionHeld", "Service stable")

	r.endpoints("stable", "v2")
	r.reach(0)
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
	r.reach(0)
	web.expectAsApplied()
}

// The controller gives a next revision the canary Service before it calls again.
func TestAPromotionEndsWithinItsCallIfStableHasThePods(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	r.ownPlugin(r.cluster.kubeconfig, io.Discard, "-follower=false")
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(100))
	r.endpoints("stable", "v2")
	r.ok(r.promoted().setWeight(0))
	web.expectAsApplied()
}

func TestThePromotionHoldIsBoundedAndSparesRollbacks(t *testing.T) {
	r := newRig(t, `{httpRoute: web, promotionTimeout: 1m}`)
	web := r.httpRoute("web", paired)
	r.endpoints("stable")
	r.ok(r.setWeight(100), r.rolledBack().setWeight(0))
	web.expectAsApplied()

	r.ro.Status.CurrentPodHash = "v2"
	r.ok(r.setWeight(100), r.promoted().setWeight(0))
	web.expect("stable=0 canary=100")
	web.redate("heldSince", -2*time.Minute)
	r.settle()
	web.expectAsApplied()
	r.expectEvent("PromotionTimedOut")
}

func TestThePropagationDelayHoldsAPromotion(t *testing.T) {
	r := newRig(t, `{httpRoute: web, propagationDelay: 1h, promotionTimeout: 1ms}`)
	web := r.httpRoute("web", paired)
	r.endpoints("stable", "v2")
	r.ok(r.setWeight(100), r.promoted().setWeight(0))
	web.redate("heldSince", -time.Minute)
	r.ok(r.setWeight(0))
	web.expect("stable=0 canary=100")
	r.Expect(r.verify(0)).To(Equal(types.NotVerified))

	r.configure(`{httpRoute: web, propagationDelay: 100ms}`)
	r.reach(0)
	web.expectAsApplied()
}
