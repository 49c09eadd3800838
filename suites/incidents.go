package suites

import (
	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const emptiesBackend = "empties a backend"

// incidents are regressions of five outages that users of canary routing have had.
func incidents() []Spec {
	const topic = "Incidents"
	return []Spec{
		{
			ID: "plugin-will-not-start", Topic: topic, Disturbs: true, Seconds: 20,
			Title: "The controller loads the plugin, and loads it again after it was killed",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = framework.Pauses(100)
				e.Start()
				e.Act("kill the plugin")
				e.Must(e.Faults.Interrupt(e.Ctx, target.Plugin))
				app.Deploy("v2")
				app.ExpectPaused(100)
			},
		},
		{
			ID: "canary-gets-no-traffic", Topic: topic, Seconds: 25,
			Title: "This release of the gateway really sends requests to the canary, up to all of them",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = framework.Pauses(10, 100)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(10)
				app.Promote()
				app.ExpectPaused(100)
			},
		},
		{
			ID: "cluster-without-v1", Topic: topic, Needs: []feature.Feature{feature.OnlyBeta}, Seconds: 25,
			Title: "Weights move traffic, with no flag, where HTTPRoute is not served as v1",
			Run: func(e *framework.Env) {
				app := e.App
				if app.Route.Manifest().GroupVersionKind().Version == "v1" {
					e.Failf(framework.Setup, "wanted a cluster that does not serve HTTPRoute as v1; this one does")
				}
				startCanary(e, 20)
				app.Promote()
				app.ExpectHealthy()
			},
		},
		{
			ID: "outage-after-abort", Topic: topic, Unsafe: emptiesBackend, Seconds: 70,
			Title: "After an abort stable serves every request, with the canary Service full or empty, and the route is left alone",
			Run: func(e *framework.Env) {
				app := e.App
				// The controller flips the canary Service's selector until the pods go: let the loop outlast the sample.
				app.Strategy.AbortScaleDownDelaySeconds = new(int32(12))
				startCanary(e, 50)
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
				app.ExpectNoWrites(func() { app.AwaitGone("v2") })

				// A plain abort refills the canary Service, so it takes a crash to empty it.
				app.Retry()
				app.ExpectPaused(50)
				crashCanary(app)
				// A gateway that retries shows the new split while it still tries the dead pod. Wait until it has caught up.
				e.EditNeighbour()
				app.ExpectSplit(app.Split(0))
				app.AwaitEndpoints(app.CanaryService, 0)
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
		{
			ID: "neighbours-fail-later", Topic: topic, Seconds: 50,
			Title: "After a promotion, neighbours follow their new pods and take edits, even those that share the Rollout's Services",
			Run: func(e *framework.Env) {
				app := e.App
				unweighted := app.Rule(framework.HTTPRoute, "/")
				unweighted.BackendRefs[0].Weight, unweighted.BackendRefs[1].Weight = nil, nil
				for _, route := range []*framework.Route{
					e.AddRoute(framework.HTTPRoute, "same-services", app.Rule(framework.HTTPRoute, "/")),
					e.AddRoute(framework.HTTPRoute, "no-weights", unweighted),
				} {
					e.AddNeighbour("neighbour with "+route.Name, route.Request("/"), app.Name)
				}
				app.Route.Spec.Rules[0] = unweighted

				startCanary(e, 20)
				app.Promote()
				app.ExpectHealthy()
				e.ReplaceNeighbourPod()
				e.EditNeighbour()
				app.ExpectClean()
			},
		},
	}
}

// crashCanary crashes the canary's only pod. Its share of requests is lost until traffic has left it.
func crashCanary(app *framework.App) {
	app.ActBack("crash the canary")
	app.Route.Probe.Excuse("the canary's only pod crashes while it has weight")
	app.Break("v2", backend.Crash, app.Route.Request("/"))
	app.AwaitEndpoints(app.CanaryService, 0)
}
