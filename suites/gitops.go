package suites

import (
	"fmt"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
	"github.com/trueweight/trueweight/suites/internal/gitops"
	"github.com/trueweight/trueweight/suites/traffic"
)

const (
	// staysSynced is that a tool finds nothing to heal while a canary runs.
	staysSynced framework.Check = "stays-synced"
	// changeArrives is that a commit reaches the cluster.
	changeArrives framework.Check = "change-arrives"
)

func gitOps() []Spec {
	var specs []Spec
	for _, tool := range []gitops.Tool{gitops.ArgoCD(), gitops.Flux()} {
		spec := func(id, title string, seconds int, run func(*framework.Env), needs ...feature.Feature) Spec {
			label := string(tool.System)
			return Spec{ID: label + "-" + id, Title: title, Topic: tool.Name, Labels: []string{label}, System: tool.System, Needs: needs, Seconds: seconds, Run: run}
		}
		specs = append(specs,
			spec("recipe", "With the recipe, "+tool.Name+" stays in sync through weights, a header step, an abort and a promotion, and another rule's change arrives", 100,
				func(e *framework.Env) { withRecipe(e, tool) }, feature.RuleNames),
			spec("on-demand", "The same holds under "+tool.Name+" with canaryBackend: onDemand", 100,
				func(e *framework.Env) { e.App.OnDemand(); withRecipe(e, tool) }, feature.RuleNames),
			spec("no-recipe", "Without the recipe "+tool.Name+" resets the route, and the plugin repairs it, backs off and names the tool", 50,
				func(e *framework.Env) { withoutRecipe(e, tool) }),
		)
		if tool.System == target.ArgoCD {
			specs = append(specs,
				spec("sticky", "The recipe covers the rules of sticky.by", 100,
					func(e *framework.Env) { e.App.Plugin["sticky"] = stickyByHeader; withRecipe(e, tool) }, feature.RuleNames, feature.HeaderRegex),
				spec("sticky-cookie", "The recipe covers the rules and filters of sticky.cookie", 100,
					func(e *framework.Env) { e.App.Plugin["sticky"] = stickyCookie; withRecipe(e, tool) }, feature.RuleNames, feature.BackendCookie),
			)
		}
	}
	return specs
}

// synced is an App whose Rollout and route a tool applies from Git.
type synced struct {
	*framework.Repository
	env    *framework.Env
	syncer gitops.Syncer
}

func syncFromGit(e *framework.Env, tool gitops.Tool, recipe bool) synced {
	server := e.Target.Systems[tool.System]
	s := synced{Repository: e.App.UseGit(server.Entry, tool.FieldManager), env: e}
	// Without the recipe Flux would reset the Services' selectors too, which is not the plugin's to repair.
	s.WithServices = recipe
	s.Commit()
	objects, syncer, err := tool.Follow(e.Ctx, e.Client, gitops.Source{URL: server.URL + "/" + e.Namespace, Namespace: e.Namespace, Recipe: recipe})
	e.Must(err)
	e.Add(objects...)
	e.Must(e.Client.ApplyAll(e.Ctx, objects...))
	s.syncer = syncer
	return s
}

// await has the tool compare Git with the cluster as it is now, and waits until it finds the last commit in sync.
func (s synced) await(check framework.Check) {
	e := s.env
	e.Must(s.syncer.Refresh(e.Ctx))
	e.Await(check, "the last commit to be in sync", framework.GatewayBound, func() error { return s.syncer.InSync(e.Ctx, s.Revision) })
}

func withRecipe(e *framework.Env, tool gitops.Tool) {
	const step = "beta"
	app, moved := e.App, e.AddService("moved")
	redirect := framework.Rule("/old")
	redirect.Filters = []gatewayv1.HTTPRouteFilter{{
		Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: &gatewayv1.HTTPRequestRedirectFilter{Scheme: new("https")},
	}}
	// The last rule has no probe, so that its backend may change.
	app.Route.Spec.Rules = append(app.Route.Spec.Rules, redirect, framework.Rule("/moving", framework.Ref(framework.HTTPRoute, e.Neighbour.Name, 1)))
	app.Strategy.Steps = []framework.Step{
		framework.Weight(20), framework.Pause(),
		framework.HeaderRoute(step, "X-Canary", rolloutsv1.StringMatch{Exact: step}), framework.Pause(),
		{SetHeaderRoute: &rolloutsv1.SetHeaderRoute{Name: step}}, framework.Weight(50), framework.Pause(),
	}
	withHeader := app.Watch("requests with the header", app.Route.Request("/", "X-Canary", step))
	e.Start()

	git := syncFromGit(e, tool, true)
	git.await(changeArrives)
	git.Committed = func() { git.await(changeArrives) }
	applies := git.Applies()
	// The tool compares first, so that a reset would show in the split that is judged next.
	undisturbed := func(percent float64) {
		git.await(staysSynced)
		app.ExpectSplit(app.Split(percent))
		if mode, sticky := app.Plugin["sticky"].(stickiness); sticky && percent == 50 {
			clients := newCrowd(e, "clients", 500, app.Route.Request("/"), mode.identify)
			clients.expectShare(percent)
			clients.expectSameSides()
		}
		if n := git.Applies() - applies; n > 0 {
			e.Failf(staysSynced, "wanted %s to leave the route alone; saw %d writes", tool.Name, n)
		}
	}

	app.Deploy("v2")
	app.AwaitPause()
	undisturbed(20)
	app.Promote()
	app.AwaitPause()
	withHeader.ExpectSplit(traffic.Split{"v2": 100})
	undisturbed(20)
	app.Promote()
	app.AwaitPause()
	undisturbed(50)

	app.Act("change another rule's backend in Git")
	app.Route.Spec.Rules[3].BackendRefs[0].Name = gatewayv1.ObjectName(moved.Name)
	git.Commit()
	e.Await(changeArrives, "the rule's new backend to answer", framework.GatewayBound, func() error {
		answer, err := e.Ask(app.Route.Request("/moving"))
		if err == nil && answer.App != moved.Name {
			return fmt.Errorf("an answer from %s", answer.App)
		}
		return err
	})
	applies = git.Applies()
	awaitShare(e, app, 50)
	e.EditNeighbour()
	undisturbed(50)

	app.Abort()
	app.AwaitAborted()
	undisturbed(0)
	app.Deploy("v3")
	app.AwaitPause()
	undisturbed(20)
	app.PromoteFull()
	app.AwaitHealthy()
	undisturbed(0)
	app.ExpectClean()
}

func withoutRecipe(e *framework.Env, tool gitops.Tool) {
	// The plugin makes three repairs at once and a fourth 10 s later. The tool would reset the route every second.
	const fight, tolerated = 15 * time.Second, 5
	app := e.App
	startCanary(e, 20)
	app.Act("sync the route from Git")
	before := app.Route.Writes()
	git := syncFromGit(e, tool, false)
	e.Await(framework.Setup, tool.Name+" to reset the route", framework.GatewayBound, func() error {
		if git.Applies() == 0 {
			return fmt.Errorf("no write by %s", tool.FieldManager)
		}
		return nil
	})
	e.Hold(fight)
	repairs := app.Route.Writes() - before
	e.Notef("In %s, %s wrote the route %d times and the plugin %d times.", fight, tool.Name, git.Applies(), repairs)
	if repairs == 0 || repairs > tolerated {
		e.Failf(framework.RouteWrites, "wanted 1 to %d repairs in %s; saw %d", tolerated, fight, repairs)
	}
	app.ExpectWarning(framework.WarningCheck, tool.FieldManager, "keeps", "ignore")
	app.Abort()
	app.ExpectAborted()
	app.ExpectClean()
}
