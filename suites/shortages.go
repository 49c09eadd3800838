package suites

import (
	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/traffic"
)

// shortages is about a stable that lacks some of its pods, when the controller asks for no weight.
func shortages() []Spec {
	const topic = "Traffic follows the pods"
	return []Spec{
		{
			ID: "node-lost", Topic: topic, Unsafe: emptiesBackend, Seconds: 40,
			Title: "When a stable pod and the only canary pod turn unready, stable takes all traffic until the canary has a pod again",
			Run: func(e *framework.Env) {
				app := e.App
				app.Rollout.Spec.Replicas = new(int32(4))
				startCanary(e, 25)
				loseStablePods(e, 2)

				app.ActBack("make the canary's pod unready")
				app.Route.Probe.Excuse("the canary's only pod turns unready while it has weight")
				pod := app.Break("v2", backend.Unready, app.Route.Request("/"))
				app.AwaitEndpoints(app.CanaryService, 0)
				app.ExpectSplit(app.Split(0))
				app.ExpectWarning(framework.WarningCheck, "ready pods")

				app.Act("replace the canary's pod")
				e.Must(e.Client.Delete(e.Ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: pod}}))
				app.ExpectPaused(25)
			},
		},
		{
			ID: "experiment-ends-short-of-pods", Topic: topic, Needs: []feature.Feature{feature.WeightedExperiment}, Seconds: 50,
			Title: "An experiment that ends while stable is a pod short loses its references before its pods",
			Run: func(e *framework.Env) {
				app := e.App
				app.Rollout.Spec.Replicas = new(int32(4))
				// With a canary pod, the controller makes no call at all.
				app.Strategy.Steps = []framework.Step{framework.Scale(1), app.Experiment(20), framework.Pause()}
				e.Start()
				app.Deploy("v2")
				app.AwaitExperiment()
				app.ExpectSplit(traffic.Split{"v1": 60, framework.Baseline: 20, framework.Candidate: 20})
				loseStablePods(e, 1)

				app.Act("let the experiment succeed")
				app.EditExperiment(func(spec *rolloutsv1.ExperimentSpec) { spec.Duration = "1s" })
				app.ExpectPaused(0)
				app.AwaitArmsGone()
				e.EditNeighbour()
				app.ExpectClean()
			},
		},
		{
			ID: "third-revision-short-of-pods", Topic: topic, Seconds: 40,
			Title: "While stable has one pod of four, a third revision leaves the traffic with the second's pods",
			Run: func(e *framework.Env) {
				app := e.App
				app.Rollout.Spec.Replicas = new(int32(4))
				startCanary(e, 75)
				loseStablePods(e, 3)
				inherited := app.Split(75)

				app.Deploy("v3", "--never-ready")
				app.Await("at its first step", func(s rolloutsv1.RolloutStatus) bool { return s.UpdatedReplicas == 3 && len(s.PauseConditions) == 0 })
				e.EditNeighbour()
				app.ExpectSplit(inherited)
			},
		},
		{
			ID: "third-revision-dynamic-scale", Topic: topic, Unsafe: "adds a cluster-wide admission policy", Seconds: 50,
			Title: "With dynamicStableScale, a third revision's one pod does not inherit the second's share",
			Run: func(e *framework.Env) {
				app := e.App
				app.DynamicStableScale()
				app.Rollout.Spec.Replicas = new(int32(4))
				app.Strategy.Steps = []framework.Step{framework.Weight(25), framework.Pause(), framework.Weight(75), framework.Pause()}
				e.Start()
				app.Deploy("v2")
				app.AwaitPause()
				app.Promote()
				app.ExpectPaused(75)
				app.AwaitEndpoints(app.StableService, 1)

				thaw := e.FreezePods("v1")
				app.Deploy("v3")
				app.ExpectSplit(app.Split(50))
				app.Act("let stable grow")
				thaw()
				app.ExpectPaused(25)
			},
		},
	}
}

// loseStablePods makes pods of v1 unready, which nothing replaces.
func loseStablePods(e *framework.Env, pods int) {
	app := e.App
	e.Act("make stable pods unready")
	for ready := len(e.Endpoints(app.StableService)); pods > 0; pods-- {
		app.Break("v1", backend.Unready, app.Route.Request("/"))
		ready--
		app.AwaitEndpoints(app.StableService, ready)
	}
}
