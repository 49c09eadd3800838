package suites

import (
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/outcome"
)

func core() []Spec {
	labels, timed := []string{outcome.CoreLabel}, []string{outcome.CoreLabel, outcome.TimedLabel}
	return []Spec{
		{
			ID: "canary", Topic: "Canary", Labels: labels, Seconds: 45,
			Title: "A canary gets each step's share, and all traffic once promoted",
			Run: func(e *framework.Env) {
				app := e.App
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(20)
				app.Promote()
				app.ExpectPaused(50)
				app.Promote()
				app.ExpectHealthy()
				app.AwaitGone("v1")
				app.ExpectClean()
			},
		},
		{
			ID: "abort", Topic: "Abort", Labels: timed, Seconds: 35,
			Title: "An abort promptly returns all traffic to stable, and it stays there once the canary's pods are gone",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				startCanary(e, 50)
				app.Abort()
				app.ExpectAborted()
				app.Route.Probe.ExpectPrompt()
				e.ExpectPromptEdit()
				app.AwaitGone("v2")
				app.ExpectSplit(app.Split(0))
				app.ExpectClean()
			},
		},
		{
			ID: "rollback-mid-canary", Topic: "Rollback", Labels: timed, Seconds: 35,
			Title: "Going back to the stable revision mid-canary promptly returns all traffic to it",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				startCanary(e, 20)
				app.Deploy("v1")
				app.ExpectHealthy()
				app.Route.Probe.ExpectPrompt()
				app.AwaitGone("v2")
				app.ExpectClean()
			},
		},
		{
			ID: "rollback-after-promotion", Topic: "Rollback", Labels: labels, Seconds: 55,
			Title: "Going back to the previous revision after a promotion is a canary of its own",
			Run: func(e *framework.Env) {
				app := e.App
				startCanary(e, 20)
				app.Promote()
				app.ExpectHealthy()
				app.Deploy("v1")
				app.ExpectPaused(20)
				app.Promote()
				app.ExpectHealthy()
				app.AwaitGone("v2")
				app.ExpectClean()
			},
		},
	}
}

// startCanary starts the default app with a single step, and brings v2 to it.
func startCanary(e *framework.Env, weight int32) {
	e.App.Strategy.Steps = framework.Pauses(weight)
	e.Start()
	e.App.Deploy("v2")
	e.App.ExpectPaused(float64(weight))
}
