package suites

import (
	"net/http"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/traffic"
)

func mirroring() []Spec {
	const name = "shadow"
	return []Spec{
		{
			ID: "mirror", Topic: "Mirroring", Needs: []feature.Feature{feature.MirrorStep, feature.Mirror, feature.MirrorPercent}, Seconds: 55,
			Title: "The canary gets a copy of each step's share of GETs and of no POST, while clients see only stable",
			Run: func(e *framework.Env) {
				app := e.App
				// A GatewayClass need not list its features.
				app.Plugin["allowMirror"] = true
				app.Strategy.Steps = []framework.Step{
					framework.Scale(1), framework.Pause(),
					framework.MirrorRoute(name, new(int32(50))), framework.Pause(),
					framework.MirrorRoute(name, new(int32(0))), framework.Pause(),
					framework.MirrorRoute(name, nil), framework.Pause(),
					{SetMirrorRoute: &rolloutsv1.SetMirrorRoute{Name: name}}, framework.Pause(),
				}
				tally := app.AddTally()
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(0)
				tally.AwaitCanary()

				for _, percent := range []float64{50, 0, 100, 0} {
					app.Promote()
					app.AwaitPause()
					e.EditNeighbour()
					app.ExpectSplit(app.Split(0))
					tally.ExpectMirrored(withMethod(app, http.MethodGet), percent)
					if percent == 100 {
						tally.ExpectMirrored(withMethod(app, http.MethodPost), 0)
					}
				}
				app.Abort()
				app.AwaitAborted()
				app.ExpectClean()
			},
		},
		{
			ID: "mirror-or-refusal", Topic: "Mirror step on any gateway", Labels: []string{"mirroring"},
			Needs: []feature.Feature{feature.MirrorStep}, Unsafe: "may write an invalid rule", Seconds: 30,
			Title: "A mirror step either mirrors or is held with a Warning Event, and live traffic is unharmed",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = []framework.Step{framework.Scale(1), framework.MirrorRoute(name, nil), framework.Pause()}
				tally := app.AddTally()
				e.Start()
				app.Deploy("v2")
				awaitStepOrWarning(e, app, name)
				tally.AwaitCanary()
				e.EditNeighbour()
				app.ExpectSplit(app.Split(0))
				if passedSteps(app) {
					tally.ExpectMirrored(withMethod(app, http.MethodGet), 100)
				} else {
					e.Notef("The mirror step was refused.")
				}
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
		{
			ID: "mirror-refused", Topic: "Mirroring", Needs: []feature.Feature{feature.MirrorStep, feature.Mirror, feature.RuleNames}, Seconds: 20,
			Title: "A mirror step is held with a Warning Event if it would take another rule's requests or shed a named rule's policies",
			Run:   func(e *framework.Env) { mirrorRefused(e, name) },
		},
	}
}

func mirrorRefused(e *framework.Env, step string) {
	// A method outranks a query parameter, so a copy for GET requests would take these.
	e.App.Route.Spec.Rules = append(e.App.Route.Spec.Rules, neighbourByQuery(e))
	obstacles := map[*framework.App]string{e.App: byQuery}
	if e.Target.Features[feature.RulePolicies] {
		named := e.AddApp("named")
		named.Route = named.AddRoute(framework.HTTPRoute, named.Name)
		named.Route.Spec.Rules[0].Name, obstacles[named] = new(gatewayv1.SectionName("guarded")), "guarded"
	}
	for app := range obstacles {
		app.Plugin["allowMirror"] = true
		app.Strategy.Steps = []framework.Step{framework.Scale(1), framework.MirrorRoute(step, nil), framework.Pause()}
	}
	e.Start()
	for app, rule := range obstacles {
		app.Deploy("v2")
		app.ExpectWarning(framework.WarningCheck, step, rule)
	}
	e.EditNeighbour()
	for app := range obstacles {
		expectHeld(e, app, "its mirror step would do harm")
		app.Abort()
		app.AwaitAborted()
		app.ExpectClean()
	}
}

func withMethod(app *framework.App, method string) traffic.Request {
	request := app.Route.Request("/")
	request.Method = method
	return request
}
