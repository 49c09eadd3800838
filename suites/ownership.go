package suites

import (
	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/traffic"
)

// ownership is about what on a managed route is not the Rollout's. The framework fails any change to such a rule.
func ownership() []Spec {
	const topic = "Other people's rules"
	return []Spec{
		{
			ID: "user-rules", Topic: topic, Seconds: 45,
			Title: "Rules with only the canary or only stable serve unchanged through an abort and a promotion, whatever their names",
			Run:   userRules,
		},
		{
			ID: "canary-rule-after-abort", Topic: topic, Seconds: 35,
			Title: "A rule with only the canary keeps serving while an aborted canary's pods are replaced or removed",
			Run:   canaryRuleAfterAbort,
		},
		{
			ID: "rule-scope", Topic: topic, Needs: []feature.Feature{feature.RuleNames}, Seconds: 30,
			Title: "With ruleName, another rule that holds both Services keeps its own weights",
			Run: func(e *framework.Env) {
				app, route := e.App, e.App.Route
				route.Spec.Rules[0].Name, app.Plugin["ruleName"] = new(gatewayv1.SectionName("main")), "main"
				fixed := framework.Rule("/fixed", framework.Ref(framework.HTTPRoute, app.StableService, 70), framework.Ref(framework.HTTPRoute, app.CanaryService, 30))
				fixed.Name = new(gatewayv1.SectionName("fixed"))
				route.Spec.Rules, route.Fixed = append(route.Spec.Rules, fixed), []gatewayv1.SectionName{*fixed.Name}
				outside := app.Watch("rule outside the scope", route.Request("/fixed"))

				startCanary(e, 100)
				outside.ExpectSplit(app.Split(30))
				app.Promote()
				app.ExpectHealthy()
				app.ExpectClean()
			},
		},
		{
			ID: "third-backend", Topic: "Third backend", Seconds: 35,
			Title: "A third backend keeps its share, a step divides the rest, and a Warning Event gives the shares",
			Run: func(e *framework.Env) {
				app, legacy := e.App, e.AddService("legacy")
				app.Route.Spec.Rules[0] = framework.Rule("/", framework.Ref(framework.HTTPRoute, app.StableService, 50),
					framework.Ref(framework.HTTPRoute, app.CanaryService, 0), framework.Ref(framework.HTTPRoute, legacy.Name, 50))
				app.Route.Probe.Also = []string{legacy.Name}
				app.Strategy.Steps = framework.Pauses(25)
				e.Start()
				app.ExpectSplit(traffic.Split{"v1": 50, legacy.Name: 50})
				app.Deploy("v2")
				app.AwaitPause()
				app.ExpectSplit(traffic.Split{"v1": 75, "v2": 25, legacy.Name: 100})
				app.Promote()
				app.AwaitHealthy()
				app.ExpectSplit(traffic.Split{"v2": 50, legacy.Name: 50})
				app.ExpectClean()
				app.ExpectWarning(framework.WarningCheck, legacy.Name, "12.5")
			},
		},
		{
			ID: "third-backend-on-demand", Topic: "Third backend", Seconds: 20,
			Title: "With onDemand, a rule that has a third backend is refused with a Warning Event, and its traffic stays as it was",
			Run: func(e *framework.Env) {
				app := e.App
				app.OnDemand()
				app.Strategy.Steps = framework.Pauses(20)
				legacy := e.AddService("legacy")
				app.Route.Probe.Also = []string{legacy.Name}
				e.Start()
				// Only now, since the refusal would hold up the first deploy too.
				app.Act("add a third backend")
				app.Route.Edit(func(route *gatewayv1.HTTPRoute) {
					route.Spec.Rules[0].BackendRefs = append(route.Spec.Rules[0].BackendRefs, framework.Ref(framework.HTTPRoute, legacy.Name, 1))
				})
				app.ExpectNoWrites(func() {
					app.Deploy("v2")
					app.ExpectWarning(framework.WarningCheck, "onDemand", legacy.Name)
					app.ExpectSplit(traffic.Split{"v1": 50, legacy.Name: 50})
				})
				expectHeld(e, app, "its rule has a third backend")
			},
		},
	}
}

func userRules(e *framework.Env) {
	app, route := e.App, e.App.Route
	add := func(path, name, service string) traffic.Request {
		rule := framework.Rule(path, framework.Ref(framework.HTTPRoute, service, 7))
		if name != "" {
			rule.Name = new(gatewayv1.SectionName(name))
		}
		route.Spec.Rules = append(route.Spec.Rules, rule)
		e.AddNeighbour("rule for "+path, route.Request(path), app.Name)
		return route.Request(path)
	}
	named, unnamed := add("/preview", "preview", app.CanaryService), add("/unnamed", "", app.CanaryService)
	// This one looks like a second rule of the managed route.
	lookalike := add("/beta-2", "beta-2", app.CanaryService)
	admin := add("/admin", "", app.StableService)
	app.Strategy.Steps = []framework.Step{
		framework.Scale(1), framework.HeaderRoute("beta", "X-Beta", rolloutsv1.StringMatch{Exact: "yes"}), framework.Weight(100), framework.Pause(),
	}
	// With the pods kept, only the plugin can be at fault. canaryRuleAfterAbort covers what happens when they go.
	app.Strategy.AbortScaleDownDelaySeconds = new(int32(600))
	e.Start()

	app.Deploy("v2")
	app.ExpectPaused(100)
	e.ExpectCases(app.Reaches("v2", named), app.Reaches("v2", unnamed), app.Reaches("v2", lookalike), app.Reaches("v1", admin))
	app.Abort()
	app.ExpectAborted()
	app.ExpectClean()
	app.Retry()
	app.ExpectPaused(100)
	app.Promote()
	app.ExpectHealthy()
	app.ExpectClean()
}

// canaryRuleAfterAbort meets the controller's last switch of the canary Service, which can select pods that are stopping.
func canaryRuleAfterAbort(e *framework.Env) {
	app, route := e.App, e.App.Route
	rule := framework.Rule("/", framework.Ref(framework.HTTPRoute, app.CanaryService, 1))
	rule.Matches[0].Headers = []gatewayv1.HTTPHeaderMatch{{Name: "X-Preview", Value: "yes"}}
	route.Spec.Rules = append(route.Spec.Rules, rule)
	preview := app.Watch("the canary's own rule", route.Request("/", "X-Preview", "yes"))
	app.Strategy.Steps = framework.Pauses(100)
	e.Start()

	for _, revision := range []string{"v2", "v3"} {
		app.Deploy(revision)
		app.ExpectPaused(100)
		preview.ExpectSplit(app.Split(100))
		app.Abort()
		app.ExpectAborted()
	}
	app.AwaitGone("v3")
	e.EditNeighbour()
	preview.ExpectSplit(app.Split(0))
	app.ExpectClean()
}
