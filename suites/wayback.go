package suites

import (
	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/outcome"
)

// wayBack is about aborts and rollbacks under the conditions that have blocked them.
func wayBack() []Spec {
	const topic = "The way back"
	return []Spec{
		{
			ID: "default-delays", Topic: topic, Labels: []string{outcome.TimedLabel}, Seconds: 115,
			Title: "With the controller's own scale-down delays of 30 s, an abort is prompt and holds up no neighbour, and a retry is promoted",
			Run:   defaultDelays,
		},
		{
			ID: "abort-dynamic-scale", Topic: topic, Unsafe: emptiesBackend, Seconds: 40,
			Title: "With dynamicStableScale, an abort at weight 100 brings stable's pods back before their traffic",
			Run: func(e *framework.Env) {
				app := e.App
				app.DynamicStableScale()
				startCanary(e, 100)
				app.AwaitEndpoints(app.StableService, 0)
				app.Abort()
				app.ExpectAborted()
				app.AwaitGone("v2")
				app.ExpectClean()
			},
		},
		{
			ID: "rollback-window", Topic: topic, Seconds: 40,
			Title: "A rollback inside rollbackWindow skips the steps with no failed request",
			Run: func(e *framework.Env) {
				app := e.App
				app.Rollout.Spec.RollbackWindow = &rolloutsv1.RollbackWindowSpec{Revisions: 3}
				startCanary(e, 20)
				app.Promote()
				app.ExpectHealthy()
				app.Deploy("v1")
				app.ExpectHealthy()
				app.AwaitGone("v2")
				app.ExpectClean()
			},
		},
		{
			ID: "every-way-back", Topic: topic, Seconds: 100,
			Title: "With a header rule in place, abort, retry, a third revision and both rollbacks leave nothing behind",
			Run:   everyWayBack,
		},
		{
			ID: "every-way-back-dynamic-scale", Topic: topic, Unsafe: emptiesBackend, Seconds: 110,
			Title: "With dynamicStableScale and a header rule, abort, retry, a third revision and both rollbacks leave nothing behind",
			Run: func(e *framework.Env) {
				e.App.DynamicStableScale()
				everyWayBack(e)
			},
		},
		{
			ID: "abort-header-step-first", Topic: topic, Labels: []string{outcome.TimedLabel}, Seconds: 35,
			Title: "An abort removes a header rule for good, although it returns the Rollout to the step that sets it",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				app.Strategy.Steps = append([]framework.Step{testerStep()}, framework.Pauses(20)...)
				testers := watchTesters(app)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(20)
				app.Abort()
				app.ExpectAborted()
				testers.ExpectSplit(app.Split(0))
				testers.ExpectPrompt()
				app.ExpectClean()
				app.ExpectNoWrites(func() { app.AwaitGone("v2"); app.Reconcile() })
			},
		},
		{
			ID: "abort-stable-pod-unready", Topic: topic, Seconds: 30,
			Title: "An abort empties the canary's share although one stable pod is unready, when the controller sends no weight",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				app.Rollout.Spec.Replicas = new(int32(2))
				app.Strategy.Steps = []framework.Step{framework.Weight(50), testerStep(), framework.Pause()}
				testers := watchTesters(app)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(50)
				testers.ExpectSplit(app.Split(100))

				e.Act("make a stable pod unready")
				app.Break("v1", backend.Unready, app.Route.Request("/"))
				app.Await("one pod short", func(s rolloutsv1.RolloutStatus) bool { return s.AvailableReplicas < s.Replicas })
				app.Abort()
				app.ExpectAborted()
				testers.ExpectSplit(app.Split(0))
				app.ExpectClean()
			},
		},
	}
}

func defaultDelays(e *framework.Env) {
	app := e.App
	app.MarkCanaryService()
	app.Strategy.ScaleDownDelaySeconds, app.Strategy.AbortScaleDownDelaySeconds = nil, nil
	startCanary(e, 50)
	app.Abort()
	app.ExpectAborted()
	app.Route.Probe.ExpectPrompt()
	e.ExpectPromptEdit()
	app.AwaitGone("v2")
	app.Retry()
	app.ExpectPaused(50)
	app.Promote()
	app.ExpectHealthy()
	app.AwaitGone("v1")
	app.ExpectClean()
}

func testerStep() framework.Step {
	return framework.HeaderRoute("testers", "X-Tester", rolloutsv1.StringMatch{Exact: "yes"})
}

func watchTesters(app *framework.App) *framework.Probe {
	return app.Watch("testers", app.Route.Request("/", "X-Tester", "yes"))
}

func everyWayBack(e *framework.Env) {
	app := e.App
	app.Rollout.Spec.RollbackWindow = &rolloutsv1.RollbackWindowSpec{Revisions: 5}
	app.Strategy.Steps = []framework.Step{framework.Weight(50), testerStep(), framework.Pause()}
	testers := watchTesters(app)
	paused := func() {
		app.ExpectPaused(50)
		testers.ExpectSplit(app.Split(100))
	}
	atRest := func(expect func()) {
		expect()
		testers.ExpectSplit(app.Split(0))
		app.ExpectClean()
	}
	e.Start()

	app.Deploy("v2")
	paused()
	app.Abort()
	atRest(app.ExpectAborted)
	app.ExpectNoWrites(app.Reconcile)
	app.Retry()
	paused()
	app.Deploy("v3")
	paused()
	app.Deploy("v1")
	atRest(app.ExpectHealthy)

	app.Deploy("v4")
	app.AwaitPause()
	app.Promote()
	atRest(app.ExpectHealthy)
	app.Deploy("v1")
	atRest(app.ExpectHealthy)
}
