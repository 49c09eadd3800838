package suites

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

const inProgressLabel = "rollouts.argoproj.io/gatewayapi-canary"

const (
	// inProgress is that a route carries the label by which GitOps tools are told to leave it alone.
	inProgress framework.Check = "in-progress-label"
	// missingRouteNamed is that the Rollout's owner is told which route is gone.
	missingRouteNamed framework.Check = "missing-route-named"
)

// interference is what others do to a route in the middle of a canary.
func interference() []Spec {
	const topic = "Other writers"
	return []Spec{
		{
			ID: "git-sync-client-side", Topic: topic, Labels: []string{"gitops"}, Seconds: 55,
			Title: "What a client-side apply from Git undoes mid-canary is repaired at the next reconcile",
			Run:   func(e *framework.Env) { gitSync(e, framework.ClientSide) },
		},
		{
			ID: "git-sync-server-side", Topic: topic, Labels: []string{"gitops"}, Seconds: 55,
			Title: "What a server-side apply from Git undoes mid-canary is repaired at the next reconcile",
			Run:   func(e *framework.Env) { gitSync(e, framework.ServerSide) },
		},
		{
			ID: "route-deleted", Topic: topic, Seconds: 30,
			Title: "When the first of three routes is deleted mid-canary, an abort reaches the others and an Event names it",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				doomed := e.AddRoute(framework.HTTPRoute, "soon-deleted", app.Rule(framework.HTTPRoute, "/"))
				app.Manage(doomed)
				last := app.AddRoute(framework.HTTPRoute, "last")
				app.Plugin["httpRoute"] = nil
				app.Plugin["httpRoutes"] = []map[string]string{{"name": doomed.Name}, {"name": app.Route.Name}, {"name": last.Name}}
				startCanary(e, 20)

				e.Act("delete a route")
				doomed.Delete()
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
				app.ExpectWarning(missingRouteNamed, doomed.Name)
			},
		},
		{
			ID: "header-rule-stripped", Topic: topic, Seconds: 30,
			Title: "When a header rule is taken out by hand, an abort removes the other one and no rule of the user's",
			Run:   headerRuleStripped,
		},
		{
			ID: "route-unlabelled", Topic: topic, Seconds: 30,
			Title: "A route that stops matching the selector mid-canary keeps no weight after an abort",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				leaver := app.AddRoute(framework.HTTPRoute, "leaver")
				selected := map[string]string{"rollout": app.Name}
				app.Route.Labels, leaver.Labels = selected, selected
				app.Plugin["httpRoute"], app.Plugin["httpRoutes"] = nil, nil
				app.Plugin["httpRouteSelector"] = metav1.LabelSelector{MatchLabels: selected}
				startCanary(e, 20)

				app.ActBack("unlabel a route")
				leaver.Edit(func(route *gatewayv1.HTTPRoute) { delete(route.Labels, "rollout") })
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
		{
			// Alone, since the API server counts the conflicts of all routes together.
			ID: "second-writer", Topic: topic, Alone: true, Unsafe: "reads the API server's metrics", Seconds: 25,
			Title: "A step and an abort reach a route that somebody else keeps editing, and undo none of those edits",
			Run:   secondWriter,
		},
		{
			ID: "stale-status-entry", Topic: topic, Needs: []feature.Feature{feature.SharedStatus}, Seconds: 20,
			Title: "A status entry that a removed parent left on the route holds up no step",
			Run:   staleStatusEntry,
		},
	}
}

func gitSync(e *framework.Env, how framework.Apply) {
	app := e.App
	app.Strategy.Steps = append([]framework.Step{framework.Scale(1), testerStep(), framework.Pause()}, framework.Pauses(20)...)
	testers := watchTesters(app)
	syncAt := func(percent float64) {
		app.Act("sync the route from Git")
		app.Route.Sync(how)
		app.Resync()
		// The split is the same as before the sync, so the gateway must first be known to have caught up.
		e.EditNeighbour()
		testers.ExpectSplit(app.Split(100))
		app.ExpectPaused(percent)
	}
	e.Start()
	app.Route.Sync(how)

	app.Deploy("v2")
	app.AwaitPause()
	testers.ExpectSplit(app.Split(100))
	syncAt(0)
	app.Promote()
	app.ExpectPaused(20)
	syncAt(20)
	app.Promote()
	app.ExpectHealthy()
	app.ExpectClean()
	app.Route.ExpectLabelled(inProgress, inProgressLabel)
}

func headerRuleStripped(e *framework.Env) {
	app := e.App
	app.MarkCanaryService()
	const header = "X-Staff"
	staffStep := framework.HeaderRoute("staff", header, rolloutsv1.StringMatch{Exact: "yes"})
	app.Strategy.Steps = []framework.Step{framework.Scale(1), testerStep(), staffStep, framework.Pause()}
	testers := watchTesters(app)
	e.Start()
	app.Deploy("v2")
	app.AwaitPause()
	testers.ExpectSplit(app.Split(100))

	e.Act("take a header rule out by hand")
	app.Route.Edit(func(route *gatewayv1.HTTPRoute) {
		i := slices.IndexFunc(route.Spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool {
			return slices.ContainsFunc(rule.Matches[0].Headers, func(match gatewayv1.HTTPHeaderMatch) bool { return match.Name == header })
		})
		if i < 0 {
			e.Failf(routeWeights, "wanted a rule for the header %s on route %s; saw none", header, route.Name)
		}
		route.Spec.Rules = slices.Delete(route.Spec.Rules, i, i+1)
	})
	app.Abort()
	app.ExpectAborted()
	testers.ExpectSplit(app.Split(0))
	app.ExpectClean()
}

// secondWriter leaves it to the route's history to show an edit that was undone, however briefly.
func secondWriter(e *framework.Env) {
	const rounds = 4
	app, edits := e.App, 0
	app.MarkCanaryService()
	// With the canary's pod already there, the plugin writes within moments of each action.
	app.Strategy.Steps = append([]framework.Step{framework.Scale(1), framework.Pause()}, framework.Pauses(20)...)
	path := func() string { return fmt.Sprintf("/edit-%d", edits) }
	field := fmt.Sprintf("/spec/rules/%d/matches/0/path/value", len(app.Route.Spec.Rules))
	app.Route.Spec.Rules = append(app.Route.Spec.Rules, framework.Rule(path(), framework.Ref(framework.HTTPRoute, e.Neighbour.Name, 1)))
	editUntil := func(percent float64) {
		wanted := fmt.Sprintf("%g%% for the canary under constant edits", percent)
		e.AwaitEvery(10*time.Millisecond, routeWeights, wanted, framework.GatewayBound, func() error {
			edits++
			app.Route.Patch("replace", field, strconv.Quote(path()))
			return hasShare(app, percent)
		})
	}
	e.Start()

	// Whether an edit falls between the plugin's read and its write is luck, so the spec goes on until one has.
	updatesBefore, conflictsBefore := e.Updates(framework.HTTPRoute)
	for round := 1; ; round++ {
		if round == 1 {
			app.Deploy("v2")
		} else {
			app.Retry()
		}
		app.AwaitPause()
		app.Promote()
		editUntil(20)
		app.ExpectPaused(20)
		app.Abort()
		editUntil(0)
		app.ExpectAborted()
		app.ExpectClean()

		// A plugin that only patches has no write that could conflict.
		updates, conflicts := e.Updates(framework.HTTPRoute)
		if conflicts > conflictsBefore || updates == updatesBefore {
			e.Notef("The other writer made %d edits, and %d of the plugin's %d updates met one.", edits, conflicts-conflictsBefore, updates-updatesBefore)
			break
		}
		if round == rounds {
			e.Failf(framework.Setup, "wanted one of the plugin's updates to meet one of %d edits; saw no conflict in %d canaries", edits, rounds)
		}
	}
	e.AddNeighbour("the other writer's rule", app.Route.Request(path()), e.Neighbour.Name)
}

func staleStatusEntry(e *framework.Env) {
	app := e.App
	app.Strategy.Steps = framework.Pauses(20)
	e.Start()
	// The removed parent was named as the present one is, namespace and all.
	parent := app.Route.Spec.ParentRefs[0]
	parent.Name = "removed"
	stale := gatewayv1.RouteParentStatus{
		ParentRef: parent, ControllerName: "trueweight.test/removed",
		Conditions: []metav1.Condition{{
			Type: string(gatewayv1.RouteConditionAccepted), Status: metav1.ConditionFalse, Reason: string(gatewayv1.RouteReasonNoMatchingParent),
			ObservedGeneration: 1, LastTransitionTime: metav1.Now(),
		}},
	}
	app.Route.AddParentStatus(stale)
	app.Deploy("v2")
	app.ExpectPaused(20)
	if !slices.ContainsFunc(app.Route.Live().Status.Parents, func(p gatewayv1.RouteParentStatus) bool { return p.ControllerName == stale.ControllerName }) {
		e.Failf(framework.Setup, "wanted the stale entry to stay on route %s, so that the plugin meets it; saw the gateway remove it", app.Route.Name)
	}
}
