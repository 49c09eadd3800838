package suites

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// lifecycle takes a Rollout through the states that the core specs leave out.
func lifecycle() []Spec {
	const topic = "Lifecycle"
	return []Spec{
		{
			ID: "first-deploy", Topic: topic, Seconds: 25,
			Title: "A first deploy gets its pods before its route exists, and the next deploy uses that route",
			Run: func(e *framework.Env) {
				app := e.App
				app.Route.Late = true
				app.MarkCanaryService()
				app.Strategy.Steps = framework.Pauses(100)
				e.Start()
				app.ExpectHealthy()
				app.ExpectClean()
				app.Deploy("v2")
				app.ExpectPaused(100)
			},
		},
		{
			ID: "abort-then-retry", Topic: topic, Seconds: 45,
			Title: "A retry after an abort starts from the first step, and can be promoted",
			Run: func(e *framework.Env) {
				app := e.App
				startCanary(e, 20)
				app.Abort()
				app.ExpectAborted()
				app.Retry()
				app.ExpectPaused(20)
				app.Promote()
				app.ExpectHealthy()
				app.ExpectClean()
			},
		},
		{
			ID: "failed-analysis", Topic: topic, Seconds: 35,
			Title: "A failed AnalysisRun aborts the Rollout, and all traffic returns to stable",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				analysis := &rolloutsv1.RolloutAnalysis{Templates: []rolloutsv1.AnalysisTemplateRef{{TemplateName: "doomed"}}}
				app.Strategy.Steps = append(framework.Pauses(20), framework.Step{Analysis: analysis}, framework.Pause())
				// The Rollout is invalid without its template, and the address to ask is not known until the pods run.
				e.Add(doomedAnalysis(e, "127.0.0.1"))
				e.Start()
				e.Must(e.Client.ApplyAll(e.Ctx, doomedAnalysis(e, e.Neighbour.Pod().Status.PodIP)))
				app.Deploy("v2")
				app.ExpectPaused(20)
				app.Promote()
				app.ActBack("fail the analysis")
				app.ExpectAborted()
				if message := app.Live().Status.Message; !strings.Contains(message, "assessed Failed") {
					e.Failf(framework.RolloutState, "wanted the failed analysis to be why the Rollout aborted; saw %q", message)
				}
				app.AwaitGone("v2")
				app.ExpectClean()
			},
		},
		{
			ID: "canary-never-ready", Topic: topic, Seconds: 20,
			Title: "A canary that never becomes ready gets no traffic, and can be aborted",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				e.Start()
				app.Deploy("v2", "--never-ready")
				e.Await(framework.RolloutState, "a running pod of v2", framework.ClusterBound, func() error {
					if !slices.ContainsFunc(app.Pods("v2"), func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }) {
						return errors.New("none")
					}
					return nil
				})
				e.Hold(3 * time.Second)
				e.EditNeighbour()
				app.ExpectSplit(app.Split(0))
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
		{
			ID: "third-revision", Topic: topic, Seconds: 45,
			Title: "A third revision mid-canary takes the second's place, from the first step",
			Run: func(e *framework.Env) {
				app := e.App
				startCanary(e, 20)
				app.Deploy("v3")
				app.ExpectPaused(20)
				app.Promote()
				app.ExpectHealthy()
				app.AwaitGone("v2")
				app.ExpectClean()
			},
		},
		{
			ID: "ping-pong", Topic: "Ping-pong", Needs: []feature.Feature{feature.PingPong}, Unsafe: emptiesBackend, Seconds: 70,
			Title: "With pingPong the Services swap roles at each promotion, and an abort leaves them as they are",
			Run: func(e *framework.Env) {
				app := e.App
				app.PingPong()
				app.Strategy.Steps = framework.Pauses(20)
				e.Start()
				for _, revision := range []string{"v2", "v3"} {
					app.Deploy(revision)
					app.ExpectPaused(20)
					app.Promote()
					app.ExpectHealthy()
					app.ExpectClean()
				}
				app.Deploy("v4")
				app.ExpectPaused(20)
				app.Abort()
				app.ExpectAborted()
				app.AwaitGone("v4")
				app.ExpectClean()
			},
		},
		{
			ID: "on-demand", Topic: "On-demand canary backend", Seconds: 30,
			Title: "With onDemand the canary gets its share, and the route at rest is exactly what its user wrote",
			Run: func(e *framework.Env) {
				app := e.App
				app.OnDemand()
				app.Strategy.Steps = framework.Pauses(20)
				e.Start()
				written := app.Route.Live().Spec
				app.Deploy("v2")
				app.ExpectPaused(20)
				app.Promote()
				app.ExpectHealthy()
				app.ExpectClean()
				if live := app.Route.Live().Spec; !equality.Semantic.DeepEqual(live, written) {
					e.Failf(framework.Leftovers, "wanted the route as it was written; saw these changes:\n%s", diff.Diff(written, live))
				}
			},
		},
	}
}

// doomedAnalysis asks the backend at an address for its revision, and wants one that none has.
func doomedAnalysis(e *framework.Env, ip string) *rolloutsv1.AnalysisTemplate {
	url := "http://" + net.JoinHostPort(ip, fmt.Sprint(backend.PodPorts().HTTP))
	return &rolloutsv1.AnalysisTemplate{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "doomed"},
		Spec: rolloutsv1.AnalysisTemplateSpec{Metrics: []rolloutsv1.Metric{{
			Name:             "revision",
			SuccessCondition: `result == "flawless"`,
			Provider:         rolloutsv1.MetricProvider{Web: &rolloutsv1.WebMetric{URL: url, JSONPath: "{$.revision}"}},
		}}},
	}
}
