package suites

import (
	"fmt"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/suites/framework"
)

// fleet is about an abort that has to compete with other Rollouts for the controller.
func fleet() []Spec {
	const topic = "Busy clusters"
	return []Spec{
		{
			ID: "abort-in-a-wave", Topic: topic, Alone: true, Seconds: 35,
			Title: "An abort returns all traffic to stable while more Rollouts than the controller has workers take their steps",
			Run:   abortInAWave,
		},
		{
			ID: "abort-loop", Topic: topic, Seconds: 55,
			Title: "At the default scale-down delay, the controller's loop after an abort leaves the cluster quiet, and the canary's pods still go",
			Run:   abortLoop,
		},
		{
			ID: "abort-ahead-of-the-controller", Topic: topic, Seconds: 20,
			Title: "An abort returns all traffic to stable although the controller does not get to it",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				startCanary(e, 50)
				// The label gives the Rollout to another instance of the controller, and none runs.
				app.Edit(func(rollout *rolloutsv1.Rollout) {
					rollout.Labels = map[string]string{rolloutsv1.LabelKeyControllerInstanceID: "absent"}
				})
				app.Abort()
				app.ExpectSplit(app.Split(0))
				app.ExpectClean()
				if status := app.Live().Status; status.AbortedAt != nil {
					e.Failf(framework.Setup, "wanted the controller to leave the Rollout alone; saw it abort at %s", status.AbortedAt)
				}
			},
		},
	}
}

func abortInAWave(e *framework.Env) {
	const size = 14
	app := e.App
	app.MarkCanaryService()
	var wave []*framework.App
	for i := range size {
		other := e.AddApp(fmt.Sprint("wave-", i))
		other.Route = e.AddRoute(framework.HTTPRoute, other.Name, other.Rule(framework.HTTPRoute, "/"))
		other.Manage(other.Route)
		other.Strategy.Steps = []framework.Step{framework.Weight(10), framework.Weight(50), framework.Pause()}
		wave = append(wave, other)
	}
	startCanary(e, 50)

	for _, other := range wave {
		other.Deploy("v2")
	}
	wave[0].Await("given a weight", func(s rolloutsv1.RolloutStatus) bool {
		return s.Canary.Weights != nil && s.Canary.Weights.Canary.Weight > 0
	})
	app.Abort()
	app.ExpectAborted()
	app.ExpectClean()
	for _, other := range wave {
		other.AwaitPause()
		awaitShare(e, other, 50)
	}
}

// serviceWrites is that the controller's writes to a Service leave gateways time for other changes.
const serviceWrites framework.Check = "service-writes"

func abortLoop(e *framework.Env) {
	// Left alone, the loop uses up the controller's 40 requests a second. This is a third of those.
	const delay, tolerated = 30 * time.Second, 400
	app := e.App
	app.MarkCanaryService()
	app.Strategy.AbortScaleDownDelaySeconds = nil
	startCanary(e, 50)
	changes := e.CountChanges(app.CanaryService)
	app.Abort()
	app.ExpectAborted()
	e.EditNeighbour()
	app.Await("without canary pods", func(s rolloutsv1.RolloutStatus) bool { return s.UpdatedReplicas == 0 })
	e.Notef("The canary Service was written %d times, and its pods were scaled away %.0f s after the abort.", changes(), time.Since(app.Live().Status.AbortedAt.Time).Seconds())
	if changes() > tolerated {
		e.Failf(serviceWrites, "wanted at most %d writes to Service %s in the %s after an abort; saw %d", tolerated, app.CanaryService, delay, changes())
	}
	app.ExpectClean()
}
