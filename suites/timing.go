package suites

import (
	"errors"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// timing is about the time between a route's change and the proxy's.
func timing() []Spec {
	const topic = "Slow proxies"
	return []Spec{
		{
			ID: "pods-exit-at-once", Topic: topic, Seconds: 60,
			Title: "An app that exits at once on SIGTERM loses no request in an abort, a third revision, a rollback or a promotion",
			Run: func(e *framework.Env) {
				// The shortest that the controller takes, and shorter than some gateways do.
				e.App.Strategy.ScaleDownDelaySeconds, e.App.Strategy.AbortScaleDownDelaySeconds = new(int32(1)), new(int32(1))
				exitAtOnce(e)
			},
		},
		{
			ID: "pods-exit-at-once-dynamic-scale", Topic: topic, Unsafe: emptiesBackend, Seconds: 60,
			Title: "With dynamicStableScale, such an app loses no request either when a Service's last pod goes",
			Run: func(e *framework.Env) {
				app := e.App
				app.DynamicStableScale()
				// A pod that leaves a Service which keeps its weight fails requests in any scale-down, whatever the route says.
				app.Rollout.Spec.Replicas, app.Strategy.AbortScaleDownDelaySeconds = new(int32(1)), nil
				exitAtOnce(e)
			},
		},
		{
			ID: "header-step-on-a-busy-proxy", Topic: topic, Disturbs: true, Seconds: 30,
			Needs: []feature.Feature{feature.HeaderRegex, feature.EnvoyProxy},
			Title: "A header step that meets sticky rules and a busy proxy holds up no other route's new rule",
			Run:   headerStepOnBusyProxy,
		},
	}
}

func exitAtOnce(e *framework.Env) {
	app := e.App
	app.ExitAtOnce()
	// A gateway that reloads at intervals takes longest over a change that comes just after another.
	deploy := func(revision string) {
		app.Deploy(revision)
		app.ExpectPaused(50)
		e.EditNeighbour()
	}
	app.Strategy.Steps = framework.Pauses(50)
	e.Start()

	deploy("v2")
	app.Abort()
	app.ExpectAborted()
	app.AwaitGone("v2")

	deploy("v3")
	deploy("v4")
	app.AwaitGone("v3")
	app.Deploy(framework.FirstRevision)
	app.ExpectHealthy()
	app.AwaitGone("v4")

	deploy("v5")
	app.Promote()
	app.ExpectHealthy()
	app.AwaitGone(framework.FirstRevision)
	e.EditNeighbour()
	app.ExpectClean()
}

func headerStepOnBusyProxy(e *framework.Env) {
	const busy = 300 * time.Millisecond
	app := e.App
	app.Plugin["sticky"] = stickyByHeader
	app.Strategy.Steps = append(framework.Pauses(50), testerStep(), framework.Pause())
	e.Start()
	app.Deploy("v2")
	app.ExpectPaused(50)
	e.EditNeighbour()

	addRule := func(path string) {
		e.SameHost.Edit(func(route *gatewayv1.HTTPRoute) {
			route.Spec.Rules = append(route.Spec.Rules, framework.Rule(path, framework.Ref(framework.HTTPRoute, e.Neighbour.Name, 1)))
		})
	}

	e.Act("freeze the proxy")
	e.Must(e.Faults.Interrupt(e.Ctx, target.GatewayProxy))
	func() {
		defer func() { e.Must(e.Faults.Restore(e.Ctx, target.GatewayProxy)) }()
		addRule("/unanswered")
		e.Hold(busy)
		before := app.Route.Live().Generation
		app.Promote()
		e.Await(framework.RouteServes, "the header rule", framework.GatewayBound, func() error {
			if app.Route.Live().Generation == before {
				return errors.New("no change to the route")
			}
			return nil
		})
		e.Hold(busy)
	}()
	e.Hold(busy)

	// A stalled proxy takes the route at once, and fails its requests for as long as it waits for the backend.
	e.Act("add a rule to a neighbour")
	addRule("/neighbour-route/new")
	e.Hold(2 * time.Second)
	e.ExpectCases(e.Neighbour.Reaches(e.SameHost.Request("/neighbour-route/new")), e.Neighbour.Reaches(e.SameHost.Request("/unanswered")))
	// This id is always pinned to stable, and the header rule must outrank that.
	e.ExpectCases(app.Reaches(framework.FirstRevision, app.Route.Request("/", "X-User", "7")), app.Reaches("v2", app.Route.Request("/", "X-User", "7", "X-Tester", "yes")))
}
