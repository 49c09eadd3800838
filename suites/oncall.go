package suites

import (
	"fmt"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// onCall is about a person who edits a route to stop a canary.
func onCall() []Spec {
	const topic = "A person on call"
	return []Spec{
		{
			ID: "stopped-by-hand", Topic: topic, Seconds: 50,
			Title: "kubectl patch to stable stays and holds the Rollout, with a Warning Event, until the weights are put back",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				testers := startWithTesters(e, 50)
				setByHand(app, "kubectl-patch", 0)
				app.ExpectSplit(app.Split(0))
				testers.ExpectSplit(app.Split(0))
				app.ExpectWarning(framework.WarningCheck, "kubectl-patch", "kubectl argo rollouts", "abort")

				step := *app.Live().Status.CurrentStepIndex
				app.Promote()
				e.Throughout(stepWaits, "the Rollout to stay stopped", 4*time.Second, func() error {
					if now := *app.Live().Status.CurrentStepIndex; now != step {
						return fmt.Errorf("step %d", now)
					}
					return hasShare(app, 0)
				})
				setByHand(app, "kubectl-edit", 20)
				app.ExpectPaused(50)
				testers.ExpectSplit(app.Split(100))

				setByHand(app, "kubectl-edit", 0)
				app.ExpectSplit(app.Split(0))
				app.Deploy("v1")
				app.ExpectHealthy()
				app.ExpectClean()
			},
		},
		{
			ID: "stopped-by-hand-plugin-killed", Topic: topic, Disturbs: true, Seconds: 30,
			Title: "A stop by hand outlasts a sync from Git and the plugin's process, and ends with a new revision",
			Run: func(e *framework.Env) {
				app := e.App
				startCanary(e, 50)
				setByHand(app, "kubectl-edit", 10)
				app.ExpectWarning(framework.WarningCheck, "kubectl-edit")
				app.ExpectSplit(app.Split(10))
				app.ActBack("sync the route")
				app.Route.Sync(framework.ServerSide)
				app.ExpectNoWrites(func() {
					interrupt(e, target.Plugin)
					app.Resync()
				})
				app.ExpectSplit(app.Split(0))
				app.Deploy("v3")
				app.ExpectPaused(50)
			},
		},
		{
			ID: "aborted-then-edited", Topic: topic, Needs: []feature.Feature{feature.StepwiseAbort}, Unsafe: emptiesBackend, Seconds: 35,
			Title: "On an aborted Rollout for which the controller still asks for a weight, any writer's change to stable stays",
			Run: func(e *framework.Env) {
				app := e.App
				stallAbort(e)
				app.ExpectSplit(app.Split(50))

				app.ActBack("sync the route")
				app.Route.Sync(framework.ServerSide)
				app.Resync()
				e.EditNeighbour()
				app.ExpectSplit(app.Split(0))
				app.ExpectClean()
			},
		},
		{
			ID: "replaced-while-no-plugin-ran", Topic: topic, Disturbs: true, Seconds: 25,
			Title: "A new plugin process finds a paused canary whose route has been replaced, label and all",
			Run: func(e *framework.Env) {
				app, other := e.App, e.AddApp("other")
				other.Route = other.AddRoute(framework.HTTPRoute, "other")
				startCanary(e, 50)
				app.Await("idle", func(s rolloutsv1.RolloutStatus) bool { return s.Phase == rolloutsv1.RolloutPhasePaused })
				interrupt(e, target.Plugin)
				app.Act("replace the route")
				app.Route.EditAs("kubectl-replace", func(route *gatewayv1.HTTPRoute) {
					route.Labels, route.Annotations, route.Spec.Rules = app.Route.Labels, app.Route.Annotations, app.Route.Spec.Rules
				})
				// The controller starts the plugin again when any Rollout needs it.
				other.Resync()
				awaitShare(e, app, 50)
				e.EditNeighbour()
				app.ExpectPaused(50)
			},
		},
	}
}

func setByHand(app *framework.App, manager string, canary int32) {
	app.Act(fmt.Sprintf("set the canary's weight to %d with %s", canary, manager))
	app.Route.EditAs(manager, func(route *gatewayv1.HTTPRoute) {
		refs := route.Spec.Rules[0].BackendRefs
		refs[0].Weight, refs[1].Weight = new(100-canary), &canary
	})
}
