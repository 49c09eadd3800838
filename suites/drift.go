package suites

import (
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
)

// drift is about a route that is reset in a pause, when nothing makes the controller reconcile.
func drift() []Spec {
	const topic = "Drift"
	return []Spec{
		{
			ID: "drift-in-a-pause", Topic: topic, Seconds: 35,
			Title: "A route that is reset in a pause gets its share back with no reconcile asked for, and a Warning Event names the writer",
			Run: func(e *framework.Env) {
				app := e.App
				startCanary(e, 30)
				for _, reset := range []func(){func() { app.Route.Sync(framework.ServerSide) }, func() { omitWeights(app.Route) }} {
					app.Act("reset the route")
					reset()
					awaitShare(e, app, 30)
					// The split is the same as before the reset, so the gateway must first be known to have caught up.
					e.EditNeighbour()
					app.ExpectPaused(30)
				}
				app.ExpectWarning(framework.WarningCheck, "git-sync")
			},
		},
		{
			ID: "drift-that-keeps-coming", Topic: topic, Seconds: 35,
			Title: "A writer that keeps resetting a route is not fought, a Warning Event says what to configure, and the next step is still taken",
			Run:   persistentDrift,
		},
	}
}

// omitWeights gives both Services the API's default of 1, as a manifest with no weights does.
func omitWeights(route *framework.Route) {
	route.Edit(func(route *gatewayv1.HTTPRoute) {
		for i := range route.Spec.Rules[0].BackendRefs {
			route.Spec.Rules[0].BackendRefs[i].Weight = nil
		}
	})
}

func persistentDrift(e *framework.Env) {
	// A plugin that fought back would make a write for each of the writer's turns.
	const fight, turn, tolerated = 6 * time.Second, 200 * time.Millisecond, 5
	app := e.App
	app.Strategy.Steps = framework.Pauses(20, 50)
	e.Start()
	app.Deploy("v2")
	app.ExpectPaused(20)

	app.Act("reset the route again and again")
	before := app.Route.Writes()
	app.Route.Sync(framework.ServerSide)
	awaitShare(e, app, 20)
	for end := time.Now().Add(fight); time.Now().Before(end); e.Hold(turn) {
		if app.Route.Share(app.CanaryService) > 0 {
			app.Route.Sync(framework.ServerSide)
		}
	}
	if writes := app.Route.Writes() - before; writes > tolerated {
		e.Failf(framework.RouteWrites, "wanted at most %d repairs in %s; saw %d", tolerated, fight, writes)
	}
	app.ExpectWarning(framework.WarningCheck, "git-sync", "keeps", "ignore")

	app.Promote()
	app.ExpectPaused(50)
}
