package suites

import (
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/suites/framework"
)

// promotion is about the last move, in which the stable Service changes its pods.
func promotion() []Spec {
	const topic, addsPolicy = "Promotion", "adds a cluster-wide admission policy"
	return []Spec{
		{
			ID: "promote-full", Topic: topic, Seconds: 35,
			Title: "promote --full skips the remaining steps with no failed request",
			Run: func(e *framework.Env) {
				app := e.App
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(20)
				app.PromoteFull()
				app.ExpectHealthy()
				app.AwaitGone("v1")
				app.ExpectClean()
			},
		},
		{
			ID: "promote-dynamic-scale", Topic: topic, Unsafe: emptiesBackend, Seconds: 35,
			Title: "With dynamicStableScale, stable's pods go with no failed request",
			Run: func(e *framework.Env) {
				app := e.App
				app.DynamicStableScale()
				startCanary(e, 50)
				app.Promote()
				app.ExpectHealthy()
				app.AwaitGone("v1")
				app.ExpectClean()
			},
		},
		{
			ID: "promote-slow-endpoints", Topic: topic, Unsafe: addsPolicy, Seconds: 35,
			Title: "The old version does not answer again while the stable Service's endpoints lag behind a promotion",
			Run: func(e *framework.Env) {
				// The old pod must outlive the lag, so that a request sent back to it counts as misrouted and not as failed.
				e.App.Strategy.ScaleDownDelaySeconds = new(int32(30))
				startCanary(e, 100)
				promoteWithSlowEndpoints(e)
			},
		},
		{
			ID: "promote-slow-endpoints-dynamic-scale", Topic: topic, Unsafe: addsPolicy, Seconds: 35,
			Title: "With dynamicStableScale, no request goes to the stable Service while it is still empty after a promotion",
			Run: func(e *framework.Env) {
				e.App.DynamicStableScale()
				startCanary(e, 100)
				e.App.AwaitEndpoints(e.App.StableService, 0)
				promoteWithSlowEndpoints(e)
			},
		},
	}
}

func promoteWithSlowEndpoints(e *framework.Env) {
	// Longer than any gateway takes to apply a weight.
	const lag = 5 * time.Second
	app := e.App
	thaw := e.FreezeEndpoints(app.StableService)
	app.Promote()
	app.Await("promoted", func(s rolloutsv1.RolloutStatus) bool { return s.StableRS == s.CurrentPodHash })
	e.Hold(lag)
	thaw()
	app.AwaitHealthy()
	// The split is the same before and after, so only the route and a neighbour tell that the move is over.
	app.ExpectClean()
	e.EditNeighbour()
	app.ExpectHealthy()
}
