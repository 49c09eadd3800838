package suites

import (
	"slices"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/outcome"
	"github.com/trueweight/trueweight/suites/traffic"
)

func headers() []Spec {
	const topic = "Header routes"
	return []Spec{
		{
			// Removing one of two header rules can stall a whole gateway, which would fail the specs beside it.
			ID: "header-lifecycle", Topic: topic, Labels: []string{outcome.TimedLabel}, Alone: true, Seconds: 50,
			Title: "Two header routes reach only the canary at any weight, and removing one harms neither the other, a rule added since, nor a neighbour's edit",
			Run:   headerLifecycle,
		},
		{
			ID: "header-matches", Topic: topic, Needs: []feature.Feature{feature.HeaderRegex}, Seconds: 30,
			Title: "Prefixes are literal and anchored, a regex is a regex, and a step with two headers needs both",
			Run:   headerMatches,
		},
		{
			ID: "header-fidelity", Topic: topic, Seconds: 30,
			Title: "Requests with the header keep their rule's matches, rewrite, added header and timeout",
			Run:   headerFidelity,
		},
		{
			ID: "header-canary-restart", Topic: topic, Unsafe: emptiesBackend, Seconds: 50,
			Title: "A header route is in force whenever the canary has a pod, even if its step came too early or the pod was replaced",
			Run:   headerCanaryRestart,
		},
		{
			ID: "header-awkward-steps", Topic: topic, Seconds: 40,
			Title: "A header step with an odd name, too many rules or a header already matched works or says why not, and can be aborted",
			Run:   headerAwkwardSteps,
		},
		{
			ID: "header-named-rule", Topic: topic, Needs: []feature.Feature{feature.RuleNames, feature.RulePolicies}, Seconds: 20,
			Title: "A header step is held with a Warning Event if its rule would escape the policies of a named rule",
			Run: func(e *framework.Env) {
				app := e.App
				app.Route.Spec.Rules[0].Name = new(gatewayv1.SectionName("guarded"))
				app.Strategy.Steps = []framework.Step{framework.Scale(1), testerStep(), framework.Pause()}
				e.Start()
				app.ExpectNoWrites(func() {
					app.Deploy("v2")
					app.ExpectWarning(framework.WarningCheck, "testers", "guarded")
				})
				expectHeld(e, app, "its header step would shed a rule's policies")
			},
		},
	}
}

func headerLifecycle(e *framework.Env) {
	app, route := e.App, e.App.Route
	group := func(name string) framework.Step {
		return framework.HeaderRoute("group-"+name, "X-Group", rolloutsv1.StringMatch{Exact: name})
	}
	app.Strategy.Steps = []framework.Step{
		framework.Scale(1), group("a"), group("b"), framework.Pause(),
		framework.Weight(30), framework.Pause(),
		{SetHeaderRoute: &rolloutsv1.SetHeaderRoute{Name: "group-a"}}, framework.Pause(),
	}
	a := app.Watch("group a", route.Request("/", "X-Group", "a"))
	b := app.Watch("group b", route.Request("/", "X-Group", "b"))
	e.Start()

	app.Deploy("v2")
	app.AwaitPause()
	a.ExpectSplit(app.Split(100))
	b.ExpectSplit(app.Split(100))
	app.ExpectSplit(app.Split(0))
	// Where the server drops rule names, a plugin that knows its rules by name adds them again and again.
	app.ExpectNoWrites(app.Resync)

	e.Act("append a rule")
	route.Edit(func(live *gatewayv1.HTTPRoute) {
		live.Spec.Rules = append(live.Spec.Rules, framework.Rule("/appended", framework.Ref(framework.HTTPRoute, e.Neighbour.Name, 1)))
	})
	e.AddNeighbour("appended rule", route.Request("/appended"), e.Neighbour.Name)
	app.Promote()
	app.ExpectPaused(30)
	a.ExpectSplit(app.Split(100))
	b.ExpectSplit(app.Split(100))

	app.Promote()
	app.AwaitPause()
	a.ExpectSplit(app.Split(30))
	a.ExpectPrompt()
	e.Act("put a rule in front of a neighbour's")
	e.SameHost.Edit(func(live *gatewayv1.HTTPRoute) {
		live.Spec.Rules = slices.Insert(live.Spec.Rules, 0, framework.Rule("/inserted", framework.Ref(framework.HTTPRoute, e.Neighbour.Name, 1)))
	})
	b.ExpectSplit(app.Split(100))
	e.EditNeighbour()

	app.Promote()
	app.ExpectHealthy()
	app.ExpectClean()
}

func headerMatches(e *framework.Env) {
	app, route := e.App, e.App.Route
	prefix := func(name, value string) framework.Step {
		return framework.HeaderRoute(name, "X-Build", rolloutsv1.StringMatch{Prefix: value})
	}
	both := framework.HeaderRoute("both", "X-Team", rolloutsv1.StringMatch{Exact: "red"})
	both.SetHeaderRoute.Match = append(both.SetHeaderRoute.Match, testerStep().SetHeaderRoute.Match...)
	app.Strategy.Steps = []framework.Step{
		framework.Scale(1), prefix("dot", "v1.0"), prefix("plus", "a+b"), prefix("word", "beta"),
		framework.HeaderRoute("regex", "X-Build", rolloutsv1.StringMatch{Regex: "^user-[0-9]+$"}), both, framework.Pause(),
	}
	last := app.Watch("both headers", route.Request("/", "X-Team", "red", "X-Tester", "yes"))
	e.Start()
	app.Deploy("v2")
	app.AwaitPause()
	last.ExpectSplit(app.Split(100))

	cases := []framework.Case{
		app.Reaches("v1", route.Request("/", "X-Team", "red")),
		e.Neighbour.Reaches(route.Request("/neighbour-rule", "X-Build", "beta")),
		e.Neighbour.Reaches(route.Request("/neighbour-route", "X-Build", "beta")),
	}
	for value, revision := range map[string]string{
		"v1.0-x": "v2", "a+b": "v2", "beta1": "v2", "user-42": "v2",
		"v1x0": "v1", "not-beta": "v1", "user-42x": "v1",
	} {
		cases = append(cases, app.Reaches(revision, route.Request("/", "X-Build", value)))
	}
	e.ExpectCases(cases...)
}

func headerCanaryRestart(e *framework.Env) {
	app := e.App
	app.Rollout.Spec.Replicas = new(int32(2))
	app.Strategy.Steps = []framework.Step{
		testerStep(), framework.Scale(1), framework.Pause(),
		framework.HeaderRoute("late", "X-Late", rolloutsv1.StringMatch{Exact: "yes"}), framework.Pause(),
	}
	testers := watchTesters(app)
	late := app.Watch("late testers", app.Route.Request("/", "X-Late", "yes"))
	// A pod that was made unready stays so until it is replaced, so the steps in between need not hurry.
	spoil := func(revision string, through traffic.Request) (replace func()) {
		pod := app.Pods(revision)[0]
		app.Break(revision, backend.Unready, through)
		app.Await("one pod short", func(s rolloutsv1.RolloutStatus) bool { return s.AvailableReplicas < s.Replicas })
		return func() {
			app.Act("replace the pod of " + revision)
			e.Must(e.Client.Delete(e.Ctx, &pod))
		}
	}
	e.Start()
	app.Deploy("v2")
	app.AwaitPause()
	testers.ExpectSplit(app.Split(100))

	app.ActBack("make the canary's pod unready")
	testers.Excuse("the gateway may learn that the canary has no pod before any plugin does")
	replace := spoil("v2", testers.Request)
	testers.ExpectSplit(app.Split(0))
	if pods := e.Endpoints(app.CanaryService); len(pods) > 0 {
		e.Failf(framework.Setup, "wanted the canary to have no ready pod; saw %s", pods[0])
	}
	replace()
	testers.ExpectSplit(app.Split(100))

	// While stable is short of a pod, the controller passes a header step without telling the plugin.
	e.Act("make a stable pod unready")
	replace = spoil("v1", app.Route.Request("/"))
	app.Promote()
	app.AwaitPause()
	replace()
	late.ExpectSplit(app.Split(100))
	testers.ExpectSplit(app.Split(100))
}

func headerAwkwardSteps(e *framework.Env) {
	type trial struct {
		app     *framework.App
		name    string
		testers *framework.Probe
	}
	var trials []trial
	add := func(app *framework.App, route *framework.Route, name string) {
		step := testerStep()
		step.SetHeaderRoute.Name = name
		app.Strategy.Steps = []framework.Step{framework.Scale(1), step, framework.Pause()}
		trials = append(trials, trial{app, name, app.Watch("testers of "+app.Name, route.Request("/", "X-Tester", "yes"))})
	}
	addApp := func(name string, rules func(*framework.App) []gatewayv1.HTTPRouteRule) {
		app := e.AddApp(name)
		route := e.AddRoute(framework.HTTPRoute, name, rules(app)...)
		app.Manage(route)
		add(app, route, "step-of-"+name)
	}
	add(e.App, e.App.Route, "My_Route")
	// A route holds 16 rules, so nine cannot each have a copy.
	addApp("crowded", func(app *framework.App) (rules []gatewayv1.HTTPRouteRule) {
		for _, path := range []string{"/a", "/b", "/c", "/d", "/e", "/f", "/g", "/h", "/"} {
			rules = append(rules, app.Rule(framework.HTTPRoute, path))
		}
		return rules
	})
	addApp("matched", func(app *framework.App) []gatewayv1.HTTPRouteRule {
		rule := app.Rule(framework.HTTPRoute, "/")
		rule.Matches[0].Headers = []gatewayv1.HTTPHeaderMatch{{Name: "X-Tester", Value: "yes"}}
		return []gatewayv1.HTTPRouteRule{rule}
	})
	e.Start()

	for _, t := range trials {
		t.app.Deploy("v2")
	}
	for _, t := range trials {
		awaitStepOrWarning(e, t.app, t.name)
	}
	e.EditNeighbour()
	for _, t := range trials {
		if passedSteps(t.app) {
			t.testers.ExpectSplit(t.app.Split(100))
		} else {
			e.Notef("The step %s was refused.", t.name)
		}
	}
	for _, t := range trials {
		t.app.Abort()
	}
	for _, t := range trials {
		t.app.AwaitAborted()
		t.testers.ExpectSplit(t.app.Split(0))
		t.app.ExpectClean()
	}
}

// awaitStepOrWarning waits until a Rollout has passed a step that a plugin may refuse, or has been warned about it.
func awaitStepOrWarning(e *framework.Env, app *framework.App, name string) {
	index := slices.IndexFunc(app.Strategy.Steps, func(s framework.Step) bool { return s.SetHeaderRoute != nil || s.SetMirrorRoute != nil })
	app.Await("at step "+name, func(s rolloutsv1.RolloutStatus) bool {
		return s.CurrentPodHash != s.StableRS && s.CurrentStepIndex != nil && int(*s.CurrentStepIndex) >= index
	})
	e.Await(framework.WarningCheck, "step "+name+" to be passed, or named in a Warning Event", framework.GatewayBound, func() error {
		if passedSteps(app) {
			return nil
		}
		return app.Warned(name)
	})
}

// passedSteps reports whether a Rollout stands at its last step.
func passedSteps(app *framework.App) bool {
	index := app.Live().Status.CurrentStepIndex
	return index != nil && int(*index) == len(app.Strategy.Steps)-1
}
