package suites

import (
	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
	"github.com/trueweight/trueweight/suites/traffic"
)

func experiments() []Spec {
	const topic = "Experiments"
	start := func(e *framework.Env) {
		e.App.Strategy.Steps = append(framework.Pauses(20), e.App.Experiment(10), framework.Pause())
		e.Start()
	}
	reach := func(app *framework.App, revision string) {
		app.Deploy(revision)
		app.ExpectPaused(20)
		app.Promote()
		app.AwaitExperiment()
		app.ExpectSplit(traffic.Split{"v1": 60, revision: 20, framework.Baseline: 10, framework.Candidate: 10})
	}
	succeed := func(app *framework.App) {
		app.Act("let the experiment succeed")
		app.EditExperiment(func(spec *rolloutsv1.ExperimentSpec) { spec.Duration = "1s" })
		app.ExpectPaused(20)
	}
	return []Spec{
		{
			ID: "experiment", Topic: topic, Needs: []feature.Feature{feature.WeightedExperiment, feature.GRPCRoute}, Seconds: 60,
			Title: "An experiment's arms get their shares on two rules and a GRPCRoute, and give them back when it succeeds",
			Run: func(e *framework.Env) {
				app := e.App
				app.Route.Spec.Rules = append(app.Route.Spec.Rules, app.Rule(framework.HTTPRoute, "/second"))
				app.Follow("second rule", app.Route.Request("/second"))
				app.AddRoute(framework.GRPCRoute, "grpc")
				start(e)
				reach(app, "v2")
				succeed(app)
				app.AwaitArmsGone()
				e.EditNeighbour()
				app.Abort()
				app.AwaitAborted()
				app.ExpectClean()
			},
		},
		{
			ID: "experiment-cut-short", Topic: topic, Needs: []feature.Feature{feature.WeightedExperiment}, Seconds: 65,
			Title: "An experiment that is aborted, or that fails, leaves no share and no reference behind",
			Run: func(e *framework.Env) {
				app := e.App
				start(e)
				reach(app, "v2")
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()

				reach(app, "v3")
				analysis := doomedAnalysis(e, e.Neighbour.Pod().Status.PodIP)
				e.Must(e.Client.ApplyAll(e.Ctx, analysis))
				app.ActBack("fail the experiment")
				app.EditExperiment(func(spec *rolloutsv1.ExperimentSpec) {
					spec.Analyses = []rolloutsv1.ExperimentAnalysisTemplateRef{{Name: analysis.Name, TemplateName: analysis.Name}}
				})
				app.ExpectAborted()
				app.ExpectClean()
				app.AwaitArmsGone()
				e.EditNeighbour()
			},
		},
		{
			ID: "experiment-plugin-killed", Topic: topic, Needs: []feature.Feature{feature.WeightedExperiment}, Disturbs: true, Seconds: 30,
			Title: "The arms of an experiment are taken out by a plugin that did not put them in",
			Run: func(e *framework.Env) {
				app := e.App
				start(e)
				reach(app, "v2")
				interrupt(e, target.Plugin)
				succeed(app)
				app.Abort()
				app.AwaitAborted()
				app.ExpectClean()
			},
		},
	}
}
