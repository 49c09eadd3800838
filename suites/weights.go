package suites

import (
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// weights are about small shares, which rounding distorts most.
func weights() []Spec {
	const topic = "Small weights"
	return []Spec{
		{
			ID: "one-percent", Topic: topic, Seconds: 35,
			Title: "Steps of 1% and 99% get just that",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = framework.Pauses(1, 99)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(1)
				app.Promote()
				app.ExpectPaused(99)
			},
		},
		{
			// Alone, because other specs' changes restart a round-robin balancer, and each restart lowers the share of
			// a backend with so small a weight.
			ID: "fine-weights", Topic: topic, Needs: []feature.Feature{feature.MaxTrafficWeight}, Alone: true, Seconds: 20,
			Title: "With a maxTrafficWeight of 1,000, a step of 5 gets half a percent",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.TrafficRouting.MaxTrafficWeight = new(int32(1000))
				app.Strategy.Steps = framework.Pauses(5, 500)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(0.5)
				app.Promote()
				app.ExpectPaused(50)
				app.Promote()
				app.ExpectHealthy()
				app.ExpectClean()
			},
		},
		{
			ID: "one-percent-on-ten-pods", Topic: topic, Seconds: 30,
			Title: "A step of 1% gets 1% with ten pods on either side",
			Run:   onePercentOnTenPods,
		},
		{
			ID: "one-percent-on-ten-pods-scaled", Topic: topic, Seconds: 30,
			Title: "With a weightScale of 100, a step of 1% gets 1% with ten pods on either side",
			Run: func(e *framework.Env) {
				e.App.Plugin["weightScale"] = 100
				onePercentOnTenPods(e)
			},
		},
	}
}

// onePercentOnTenPods catches a gateway that divides a Service's weight among its pods and rounds each part up.
func onePercentOnTenPods(e *framework.Env) {
	app := e.App
	app.Rollout.Spec.Replicas = new(int32(10))
	app.Strategy.Steps = []framework.Step{framework.Scale(10), framework.Weight(1), framework.Pause()}
	e.Start()
	app.Deploy("v2")
	app.AwaitPause()
	// The share may depend on how many pods the gateway knows, so let it learn of them all.
	app.AwaitEndpoints(app.CanaryService, 10)
	e.EditNeighbour()
	app.ExpectPaused(1)
}
