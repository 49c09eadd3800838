package suites

import (
	"fmt"
	"strings"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// analysisVerdict is that an analysis comes to the right end. One that finds no data comes to neither success nor failure.
const analysisVerdict framework.Check = "analysis-verdict"

func analysis() []Spec {
	spec := func(id, title string, run func(*framework.Env)) Spec {
		return Spec{ID: "analysis-" + id, Title: title, Topic: "Prometheus analysis", Labels: []string{"analysis"}, System: target.Prometheus, Seconds: 60, Run: run}
	}
	return []Spec{
		spec("promotes", "The gateway's AnalysisTemplate promotes a canary that answers well", func(e *framework.Env) {
			analyse(e)
			e.Start()
			e.App.Deploy("v2")
			expectAnalysis(e, rolloutsv1.AnalysisPhaseSuccessful)
			e.App.ExpectHealthy()
			e.App.ExpectClean()
		}),
		spec("aborts", "It aborts a canary that answers 500, although too few of all requests fail to show that", func(e *framework.Env) {
			app := e.App
			analyse(e)
			e.Start()
			app.Route.Probe.Excuse("the canary answers 500")
			app.Deploy("v2", "--fail")
			expectAnalysis(e, rolloutsv1.AnalysisPhaseFailed)
			app.AwaitAborted()
			// The split is the same as before the canary, so the gateway must first be known to have caught up.
			e.EditNeighbour()
			app.ActBack("see the abort")
			app.ExpectAborted()
			app.ExpectClean()
		}),
		spec("no-data", "When its metric has been renamed, it neither promotes nor aborts, and the Rollout pauses", func(e *framework.Env) {
			query := &analyse(e).Spec.Metrics[0].Provider.Prometheus.Query
			*query = strings.ReplaceAll(*query, "rate(", "rate(renamed_")
			e.Start()
			e.App.Deploy("v2")
			expectAnalysis(e, rolloutsv1.AnalysisPhaseInconclusive)
			e.App.ExpectPaused(analysedWeight)
		}),
	}
}

const analysedWeight = 20

// analyse has the cell's template judge the app's only step.
func analyse(e *framework.Env) *rolloutsv1.AnalysisTemplate {
	app, prometheus, template := e.App, e.Target.Systems[target.Prometheus], new(rolloutsv1.AnalysisTemplate)
	e.Must(yaml.UnmarshalStrict([]byte(prometheus.AnalysisTemplate), template))
	e.Add(template)
	app.Strategy.Steps = []framework.Step{framework.Weight(analysedWeight), {Analysis: &rolloutsv1.RolloutAnalysis{
		Templates: []rolloutsv1.AnalysisTemplateRef{{TemplateName: template.Name}},
		Args: []rolloutsv1.AnalysisRunArgument{
			{Name: "prometheus", Value: prometheus.URL},
			{Name: "namespace", Value: e.Namespace},
			{Name: "canary-service", Value: app.CanaryService},
			{Name: "canary-hash", ValueFrom: &rolloutsv1.ArgumentValueFrom{PodTemplateHashValue: new(rolloutsv1.Latest)}},
			// Prometheus takes up to 10 s to find a new pod.
			{Name: "window", Value: "12s"},
			// A query that mixed in stable's requests would stay below this.
			{Name: "max-error-rate", Value: "0.5"},
		},
	}}}
	return template
}

func expectAnalysis(e *framework.Env, want rolloutsv1.AnalysisPhase) {
	var runs rolloutsv1.AnalysisRunList
	e.Await(analysisVerdict, "the analysis to end", framework.ClusterBound, func() error {
		e.Must(e.Client.List(e.Ctx, &runs, client.InNamespace(e.Namespace)))
		if len(runs.Items) != 1 || !runs.Items[0].Status.Phase.Completed() {
			return fmt.Errorf("%d runs, and none has ended", len(runs.Items))
		}
		return nil
	})
	status, rates := runs.Items[0].Status, []string{}
	for _, metric := range status.MetricResults {
		for _, measurement := range metric.Measurements {
			rates = append(rates, measurement.Value+measurement.Message)
		}
	}
	measured := strings.Join(rates, ", ")
	if status.Phase != want {
		e.Failf(analysisVerdict, "wanted the analysis to be %s; saw %s (%s), with the error rates %s, where [] means that the query found no data", want, status.Phase, status.Message, measured)
	}
	e.Notef("The analysis measured the error rates %s.", measured)
}
