package suites

import (
	"fmt"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	// stepWaits is that a Rollout does not pass a step which has not reached traffic.
	stepWaits framework.Check = "step-waits"
	// routeWeights is that weights reach the route, where traffic cannot show it.
	routeWeights framework.Check = "route-weights"
)

// faults take a component away in the middle of a canary.
func faults() []Spec {
	const topic = "Faults"
	return []Spec{
		{
			ID: "plugin-killed", Topic: topic, Disturbs: true, Seconds: 25,
			Title: "A plugin that is killed mid-canary is followed by one that takes the next step, and by one that undoes it all",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				testers := startWithTesters(e, 100)

				interrupt(e, target.Plugin)
				app.Promote()
				app.ExpectPaused(100)

				interrupt(e, target.Plugin)
				app.Abort()
				app.ExpectAborted()
				testers.ExpectSplit(app.Split(0))
				app.ExpectClean()
			},
		},
		{
			ID: "controller-restarted", Topic: topic, Disturbs: true, Seconds: 25,
			Title: "A restart of the Rollouts controller mid-canary changes no route, and the canary goes on to its end",
			Run: func(e *framework.Env) {
				app := e.App
				startWithTesters(e)
				app.ExpectNoWrites(func() {
					interrupt(e, target.RolloutsController)
					restore(e, target.RolloutsController)
					app.Resync()
				})
				app.ExpectPaused(20)
				app.Promote()
				app.ExpectHealthy()
				app.ExpectClean()
			},
		},
		{
			ID: "leader-killed", Topic: topic, Disturbs: true, Seconds: 45,
			Title: "When the leader of two Rollouts controllers is killed mid-canary, the other takes the next step and then aborts",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				interrupt(e, target.LoneController)
				testers := startWithTesters(e, 100)

				interrupt(e, target.RolloutsLeader)
				app.Promote()
				app.ExpectPaused(100)
				app.Abort()
				app.ExpectAborted()
				testers.ExpectSplit(app.Split(0))
				app.ExpectClean()
			},
		},
		{
			ID: "gateway-controller-stopped", Topic: topic, Disturbs: true, Seconds: 60,
			Needs: []feature.Feature{feature.SeparateProxy, feature.RouteStatus},
			Title: "While the gateway's controller is stopped a step waits and aborts reach the route, and traffic follows once it returns",
			Run:   gatewayControllerStopped,
		},
		{
			ID: "api-server-stalled", Topic: topic, Disturbs: true, Seconds: 40,
			Title: "Traffic flows while the API server stalls in the middle of a step, and the step ends when it answers again",
			Run: func(e *framework.Env) {
				// Long enough for calls to run into their deadlines.
				const stall = 22 * time.Second
				app := e.App
				app.MarkCanaryService()
				app.Strategy.Steps = framework.Pauses(20, 100)
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(20)

				app.Promote()
				interrupt(e, target.APIServer)
				e.Hold(stall)
				restore(e, target.APIServer)
				app.ExpectPaused(100)
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
	}
}

func interrupt(e *framework.Env, component target.Component) {
	e.Act("interrupt the " + string(component))
	e.Must(e.Faults.Interrupt(e.Ctx, component))
}

func restore(e *framework.Env, component target.Component) {
	e.Act("restore the " + string(component))
	e.Must(e.Faults.Restore(e.Ctx, component))
}

// startWithTesters brings v2 to a weight of 20, with a header rule in place from then on.
func startWithTesters(e *framework.Env, later ...int32) *framework.Probe {
	const first = 20
	app := e.App
	app.Strategy.Steps = append([]framework.Step{framework.Weight(first), testerStep(), framework.Pause()}, framework.Pauses(later...)...)
	testers := watchTesters(app)
	e.Start()
	app.Deploy("v2")
	app.ExpectPaused(first)
	testers.ExpectSplit(app.Split(100))
	return testers
}

// gatewayControllerStopped takes three Rollouts through one outage: one is promoted, one aborted by hand, and one
// aborted by its analysis while it waits at the maximum weight, where the controller is most likely to stay stuck.
func gatewayControllerStopped(e *framework.Env) {
	// The controller asks again after 10 s whether a weight has arrived, so this spans a second answer.
	const twoChecks = 12 * time.Second
	stepping, aborted, analysed := e.App, e.AddApp("aborted"), e.AddApp("analysed")
	apps := []*framework.App{stepping, aborted, analysed}
	for _, app := range apps[1:] {
		app.Route = app.AddRoute(framework.HTTPRoute, app.Name)
	}
	for _, app := range apps {
		app.MarkCanaryService()
		app.Strategy.Steps = framework.Pauses(20, 100)
		// No plugin can hold back the canary's scale-down, and the gateway needs those pods until it has applied the abort.
		app.Strategy.AbortScaleDownDelaySeconds = new(int32(600))
	}
	analysed.Strategy.Analysis = &rolloutsv1.RolloutAnalysisBackground{RolloutAnalysis: rolloutsv1.RolloutAnalysis{
		Templates: []rolloutsv1.AnalysisTemplateRef{{TemplateName: doomedAnalysis(e, "").Name}},
	}}
	e.Add(patientAnalysis(e, "127.0.0.1"))
	e.Start()
	e.Must(e.Client.ApplyAll(e.Ctx, patientAnalysis(e, e.Neighbour.Pod().Status.PodIP)))
	for _, app := range apps {
		app.Deploy("v2")
	}
	for _, app := range apps {
		app.ExpectPaused(20)
	}

	interrupt(e, target.GatewayController)
	stepping.Promote()
	analysed.Promote()
	awaitShare(e, stepping, 100)
	written := time.Now()
	awaitShare(e, analysed, 100)
	failAnalysis(e, analysed)
	aborted.Abort()
	for _, app := range apps[1:] {
		app.AwaitAborted()
		awaitShare(e, app, 0)
	}
	e.Hold(twoChecks - time.Since(written))
	expectHeld(e, stepping, "its gateway's controller is stopped")

	restore(e, target.GatewayController)
	stepping.ExpectPaused(100)
	for _, app := range apps[1:] {
		app.ExpectAborted()
		app.ExpectClean()
	}
}

// awaitShare waits until the app's route, as an object, gives the canary a percentage.
func awaitShare(e *framework.Env, app *framework.App, percent float64) {
	e.Await(routeWeights, fmt.Sprintf("%g%% for the canary on route %s", percent, app.Route.Name), framework.GatewayBound, func() error {
		return hasShare(app, percent)
	})
}

func hasShare(app *framework.App, percent float64) error {
	if share := app.Route.Share(app.CanaryService); share != percent {
		return fmt.Errorf("%g%%", share)
	}
	return nil
}

// expectHeld expects a Rollout not to have reached the pause that follows its current step.
func expectHeld(e *framework.Env, app *framework.App, why string) {
	if status := app.Live().Status; len(status.PauseConditions) > 0 {
		e.Failf(stepWaits, "wanted Rollout %s to wait while %s; saw it go on to step %d", app.Name, why, *status.CurrentStepIndex)
	}
}

// patientAnalysis keeps measuring, and succeeds until failAnalysis is called.
func patientAnalysis(e *framework.Env, ip string) *rolloutsv1.AnalysisTemplate {
	template := doomedAnalysis(e, ip)
	metric := &template.Spec.Metrics[0]
	metric.Interval, metric.SuccessCondition = "2s", "true"
	return template
}

func failAnalysis(e *framework.Env, app *framework.App) {
	current := app.Live().Status.Canary.CurrentBackgroundAnalysisRunStatus
	if current == nil {
		e.Failf(framework.RolloutState, "wanted Rollout %s to run its analysis; saw no run", app.Name)
		return
	}
	app.ActBack("fail the analysis")
	var run rolloutsv1.AnalysisRun
	run.Namespace, run.Name = e.Namespace, current.Name
	patch := `[{"op":"replace","path":"/spec/metrics/0/successCondition","value":"false"}]`
	e.Must(e.Client.Patch(e.Ctx, &run, client.RawPatch(types.JSONPatchType, []byte(patch))))
}
