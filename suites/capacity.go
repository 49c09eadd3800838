package suites

import (
	"fmt"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// capacity is about moments at which the controller would leave traffic with a revision that lacks the pods for it.
func capacity() []Spec {
	const topic, addsPolicy = "Traffic follows the pods", "adds a cluster-wide admission policy"
	return []Spec{
		{
			ID: "rollback-window-short-of-pods", Topic: topic, Unsafe: addsPolicy, Seconds: 45,
			Title: "In a rollback inside rollbackWindow, the returning revision's share follows its ready pods",
			Run:   rollbackShortOfPods,
		},
		{
			ID: "new-revision-while-writes-fail", Topic: topic, Unsafe: addsPolicy, Seconds: 40,
			Title: "While its route cannot be written, a new revision does not inherit the last canary's share",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = framework.Pauses(80)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(80)
				inherited := app.Split(80)

				thaw := app.Route.Freeze()
				app.Deploy("v3")
				app.ExpectWarning(framework.WarningCheck, app.Route.Name, "denied")
				// Long enough for a first pod to become ready.
				e.Hold(4 * time.Second)
				e.EditNeighbour()
				app.ExpectSplit(inherited)
				app.Act("let the route be written")
				thaw()
				app.ExpectPaused(80)
			},
		},
		{
			ID: "header-rule-scaled-away", Topic: topic, Unsafe: emptiesBackend, Seconds: 35,
			Title: "A header rule goes before a step removes the canary's last pod, and returns with the next one",
			Run: func(e *framework.Env) {
				app := e.App
				app.DynamicStableScale()
				matchWeight := framework.Step{SetCanaryScale: &rolloutsv1.SetCanaryScale{MatchTrafficWeight: true}}
				app.Strategy.Steps = append([]framework.Step{testerStep(), framework.Scale(1), framework.Pause(), matchWeight, framework.Pause()}, framework.Pauses(50)...)
				testers := watchTesters(app)
				e.Start()
				app.Deploy("v2")
				for i, percent := range []float64{100, 0, 100} {
					if i > 0 {
						app.Promote()
					}
					app.AwaitPause()
					testers.ExpectSplit(app.Split(percent))
				}
			},
		},
		{
			ID: "weight-scaled-away", Topic: topic, Unsafe: emptiesBackend, Seconds: 25,
			Title: "A step back to weight 0 takes the canary's traffic away before its pods",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = framework.Pauses(50, 0)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(50)
				app.Promote()
				app.ExpectPaused(0)
				app.AwaitGone("v2")
			},
		},
		{
			ID: "canary-scaled-to-nothing", Topic: topic, Unsafe: emptiesBackend, Seconds: 25,
			Title: "A step that sets the canary's scale to 0 at weight 50 takes its traffic away before its pods",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = append(framework.Pauses(50), framework.Scale(0), framework.Pause())
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(50)
				app.Promote()
				app.ExpectPaused(0)
				app.AwaitGone("v2")
			},
		},
		{
			ID: "abort-min-pods", Topic: topic, Unsafe: emptiesBackend, Seconds: 35,
			Title: "With dynamicStableScale and minPodsPerReplicaSet, an aborted canary gets nothing once stable has its pods",
			Run: func(e *framework.Env) {
				app := e.App
				app.DynamicStableScale()
				app.Rollout.Spec.Replicas, app.Strategy.MinPodsPerReplicaSet, app.Strategy.AbortScaleDownDelaySeconds = new(int32(4)), new(int32(2)), nil
				app.Strategy.Steps = append([]framework.Step{framework.Weight(5)}, framework.Pauses(50)...)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(50)
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
		{
			ID: "dynamic-scale-gateway-stopped", Topic: topic, Disturbs: true, Seconds: 45,
			Needs: []feature.Feature{feature.SeparateProxy, feature.RouteStatus},
			Title: "With dynamicStableScale, stable keeps its pods while the gateway's controller is stopped, and a Warning Event says why",
			Run:   dynamicScaleGatewayStopped,
		},
		{
			ID: "traffic-routing-removed", Topic: topic, Unsafe: emptiesBackend, Seconds: 50,
			Title: "When trafficRouting is removed mid-canary, traffic stays with the pods until the promotion, and the route is then clean",
			Run: func(e *framework.Env) {
				app := e.App
				app.Rollout.Spec.Replicas, app.Strategy.Steps = new(int32(4)), framework.Pauses(75, 100)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(75)

				app.Act("remove trafficRouting")
				app.Edit(func(rollout *rolloutsv1.Rollout) {
					strategy := rollout.Spec.Strategy.Canary
					strategy.TrafficRouting, strategy.ScaleDownDelaySeconds, strategy.AbortScaleDownDelaySeconds = nil, nil, nil
				})
				app.AwaitEndpoints(app.StableService, 1)
				e.EditNeighbour()
				app.ExpectPaused(75)
				app.Route.Probe.Excuse("with no traffic routing, the controller removes stable's last pod and tells no plugin")
				app.Promote()
				app.AwaitEndpoints(app.StableService, 0)
				app.ExpectPaused(100)
				app.Promote()
				app.AwaitHealthy()
				app.ExpectClean()
				e.EditNeighbour()
				app.ExpectHealthy()
			},
		},
		{
			ID: "abort-stalled-by-scale-down-delay", Topic: topic, Needs: []feature.Feature{feature.StepwiseAbort}, Unsafe: emptiesBackend, Seconds: 40,
			Title: "An abort that dynamicStableScale and abortScaleDownDelaySeconds stall gets a Warning Event, and ends once the delay is removed",
			Run: func(e *framework.Env) {
				app := e.App
				stallAbort(e)
				app.ExpectWarning(framework.WarningCheck, "dynamicStableScale", "abortScaleDownDelaySeconds")
				app.ExpectSplit(app.Split(50))

				app.ActBack("remove the delay")
				app.Edit(func(rollout *rolloutsv1.Rollout) { rollout.Spec.Strategy.Canary.AbortScaleDownDelaySeconds = nil })
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
	}
}

// stallAbort aborts a canary that the controller then leaves at weight 50.
func stallAbort(e *framework.Env) {
	app := e.App
	app.DynamicStableScale()
	app.Strategy.Steps = []framework.Step{framework.Weight(50), framework.Weight(100), framework.Pause()}
	e.Start()
	app.Deploy("v2")
	app.ExpectPaused(100)
	app.Abort()
}

func rollbackShortOfPods(e *framework.Env) {
	app := e.App
	app.Rollout.Spec.Replicas, app.Rollout.Spec.RollbackWindow = new(int32(2)), &rolloutsv1.RollbackWindowSpec{Revisions: 3}
	// The old revision keeps its pods, so that the rollback finds just the one that is not deleted.
	app.Strategy.ScaleDownDelaySeconds = new(int32(600))
	startCanary(e, 100)
	app.Promote()
	app.ExpectHealthy()
	thaw := e.FreezePods()
	e.Must(e.Client.Delete(e.Ctx, &app.Pods("v1")[0]))
	app.Await("down to three pods", func(s rolloutsv1.RolloutStatus) bool { return s.AvailableReplicas == 3 })

	app.Deploy("v1")
	e.Await(framework.RolloutState, "the controller to ask for all traffic", framework.ClusterBound, func() error {
		if weights := app.Live().Status.Canary.Weights; weights.Canary.Weight != 100 {
			return fmt.Errorf("weight %d", weights.Canary.Weight)
		}
		return nil
	})
	app.ExpectSplit(app.Split(50))
	app.Act("let the second pod start")
	thaw()
	app.ExpectHealthy()
	app.ExpectClean()
}

func dynamicScaleGatewayStopped(e *framework.Env) {
	// Longer than a call may block, and than the controller takes to ask again.
	const outage, stablePods = 16 * time.Second, 3
	app := e.App
	app.DynamicStableScale()
	app.Rollout.Spec.Replicas, app.Strategy.Steps = new(int32(4)), framework.Pauses(25, 75)
	e.Start()
	app.Deploy("v2")
	app.ExpectPaused(25)
	app.AwaitEndpoints(app.StableService, stablePods)
	// Until its next sync the gateway still has the fourth pod, and would keep it throughout the outage.
	e.EditNeighbour()

	interrupt(e, target.GatewayController)
	app.Promote()
	awaitShare(e, app, 75)
	e.Throughout(stepWaits, "stable to keep the pods that the gateway still uses", outage, func() error {
		if pods := e.Endpoints(app.StableService); len(pods) < stablePods {
			return fmt.Errorf("%d of %d", len(pods), stablePods)
		}
		return nil
	})
	app.ExpectWarning(framework.WarningCheck, app.Route.Name, "generation")

	// A gateway's controller writes status before its proxies have reconnected, which can take them half a minute and
	// which no plugin can see. So the Rollout goes on only once they serve an edit.
	interrupt(e, target.RolloutsController)
	restore(e, target.GatewayController)
	e.EditNeighbour()
	restore(e, target.RolloutsController)
	app.ExpectPaused(75)
	app.AwaitEndpoints(app.StableService, 1)
}
