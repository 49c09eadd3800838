package suites

import (
	"github.com/trueweight/trueweight/suites/framework"
)

// isolation is about Rollouts that must have no effect: idle ones, and those whose config is wrong.
func isolation() []Spec {
	const topic = "Isolation"
	return []Spec{
		{
			ID: "idle-rollouts", Topic: topic, Seconds: 20,
			Title: "Idle Rollouts that share a route write nothing to it when they are reconciled",
			Run: func(e *framework.Env) {
				route, apps := e.App.Route, []*framework.App{e.App}
				for _, name := range []string{"idle-a", "idle-b", "idle-c", "idle-d"} {
					app := e.AddApp(name)
					route.Spec.Rules = append(route.Spec.Rules, app.Rule(framework.HTTPRoute, "/"+name))
					app.Manage(route)
					apps = append(apps, app)
				}
				e.Start()
				e.Act("reconcile every Rollout")
				e.App.ExpectNoWrites(func() {
					for _, app := range apps {
						app.Resync()
					}
				})
				e.App.ExpectHealthy()
			},
		},
		{
			ID: "bad-config", Topic: topic, Seconds: 40,
			Title: "A Rollout with a null or misspelt config passes no step and holds up no other, and goes on once it is corrected",
			Run:   badConfig,
		},
	}
}

func badConfig(e *framework.Env) {
	good, null, misspelt := e.App, e.AddApp("null"), e.AddApp("misspelt")
	broken := []*framework.App{null, misspelt}
	for _, app := range broken {
		app.Route = app.AddRoute(framework.HTTPRoute, app.Name)
		app.Strategy.Steps = framework.Pauses(100)
	}
	good.Strategy.Steps = framework.Pauses(20)
	e.Start()
	corrections := []func(){null.Reconfigure("null"), misspelt.Reconfigure(`{"httpRuote":"misspelt"}`)}
	for _, app := range broken {
		app.Deploy("v2")
	}

	// The good Rollout starts last and goes further, so the others have had time to do harm.
	good.Deploy("v2")
	good.ExpectPaused(20)
	good.Promote()
	good.ExpectHealthy()
	for i, app := range broken {
		expectHeld(e, app, "its config names no route")
		app.Act("correct the config")
		corrections[i]()
	}
	for _, app := range broken {
		app.ExpectPaused(100)
	}
}
