package suites

import (
	"fmt"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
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
			ID: "abort-stalled-by-scale-down-delay", Topic: topic, Needs: []feature.Feature{feature.StepwiseAbort}, Unsafe: emptiesBackend, Seconds: 40,
			Title: "An abort that dynamicStableScale and abortScaleDownDelaySeconds stall gets a Warning Event, and ends once the delay is removed",
			Run: func(e *framework.Env) {
				app := e.App
				app.DynamicStableScale()
				app.Strategy.Steps = []framework.Step{framework.Weight(50), framework.Weight(100), framework.Pause()}
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(100)
				app.Abort()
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
