package suites

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// routes is about which routes a Rollout drives.
func routes() []Spec {
	return []Spec{
		{
			ID: "several-routes", Topic: "Several routes", Seconds: 35,
			Title: "Every named route follows the weights and the header step, in the Rollout's namespace if the config names none",
			Run: func(e *framework.Env) {
				app := e.App
				app.Plugin["namespace"] = nil
				app.AddRoute(framework.HTTPRoute, "second")
				third := app.AddRoute(framework.HTTPRoute, "third")
				testers := app.Watch("testers on the third route", third.Request("/", "X-Tester", "yes"))
				startWithTesters(e)
				testers.ExpectSplit(app.Split(100))
				app.Promote()
				app.ExpectHealthy()
				app.ExpectClean()
			},
		},
		{
			ID: "route-selector", Topic: "Route selectors", Seconds: 35,
			Title: "A selector drives the routes that bear its labels, and leaves another with the same Services on stable",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				selected := map[string]string{"canary": "app"}
				app.Route.Labels, app.AddRoute(framework.HTTPRoute, "second").Labels = selected, selected
				app.Plugin["httpRoute"], app.Plugin["httpRoutes"] = nil, nil
				app.Plugin["httpRouteSelector"] = metav1.LabelSelector{MatchLabels: selected}
				unselected := e.AddRoute(framework.HTTPRoute, "unselected", app.Rule(framework.HTTPRoute, "/"))
				unselected.Labels = map[string]string{"canary": "another"}
				onStable := app.Watch("unselected route", unselected.Request("/"))

				startCanary(e, 20)
				onStable.ExpectSplit(app.Split(0))
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
		{
			ID: "route-in-another-namespace", Topic: "Route in another namespace", Needs: []feature.Feature{feature.GatewayParent}, Seconds: 35,
			Title: "On a route in another namespace only the Rollout's own Services move, not those of the same names elsewhere",
			Run:   routeInAnotherNamespace,
		},
		{
			ID: "shared-route", Topic: "Two Rollouts on one route", Seconds: 55,
			Title: "A paused Rollout keeps its weights, header rule and label while another on the same route idles, runs and ends",
			Run:   sharedRoute,
		},
		{
			ID: "stable-service-as-parent", Topic: "Mesh route on the stable Service", Needs: []feature.Feature{feature.Mesh}, Seconds: 45,
			Title: "In a mesh, clients of the stable Service get each step's share, and none of the canary after an abort",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				// A route's parent is the Service of the same name.
				app.AddRoute(framework.HTTPRoute, app.StableService)
				startCanary(e, 20)
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
	}
}

func routeInAnotherNamespace(e *framework.Env) {
	app, route := e.App, e.App.Route
	infra, other := e.AddNamespace("infra"), e.AddNamespace("other")
	qualify := func(rule gatewayv1.HTTPRouteRule, namespace string) gatewayv1.HTTPRouteRule {
		for i := range rule.BackendRefs {
			rule.BackendRefs[i].Namespace = new(gatewayv1.Namespace(namespace))
		}
		return rule
	}
	route.Namespace, app.Plugin["namespace"] = infra, infra
	for i, rule := range route.Spec.Rules {
		route.Spec.Rules[i] = qualify(rule, e.Namespace)
	}
	route.Spec.Rules = append(route.Spec.Rules, qualify(app.Rule(framework.HTTPRoute, "/other"), other))
	namesake := e.AddService(app.StableService)
	namesake.Namespace, e.AddService(app.CanaryService).Namespace = other, other
	e.AddNeighbour("same-named Services", route.Request("/other"), namesake.Name)
	e.Add(referenceGrant(e, infra, e.Namespace), referenceGrant(e, infra, other))

	testers := startWithTesters(e)
	e.ExpectCases(namesake.Reaches(route.Request("/other", "X-Tester", "yes")))
	app.Abort()
	app.ExpectAborted()
	testers.ExpectSplit(app.Split(0))
	app.ExpectClean()
}

// referenceGrant lets the HTTPRoutes of one namespace refer to the Services of another.
func referenceGrant(e *framework.Env, from, to string) *gatewayv1.ReferenceGrant {
	mapping, err := e.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: gatewayv1.GroupName, Kind: "ReferenceGrant"})
	e.Must(err)
	grant := &gatewayv1.ReferenceGrant{
		ObjectMeta: metav1.ObjectMeta{Namespace: to, Name: "routes"},
		Spec: gatewayv1.ReferenceGrantSpec{
			From: []gatewayv1.ReferenceGrantFrom{{Group: gatewayv1.GroupName, Kind: "HTTPRoute", Namespace: gatewayv1.Namespace(from)}},
			To:   []gatewayv1.ReferenceGrantTo{{Kind: "Service"}},
		},
	}
	grant.SetGroupVersionKind(mapping.GroupVersionKind)
	return grant
}

func sharedRoute(e *framework.Env) {
	first, second, route := e.App, e.AddApp("second"), e.App.Route
	route.Spec.Rules = append(route.Spec.Rules, second.Rule(framework.HTTPRoute, "/second"))
	second.Manage(route)
	second.Follow("second Rollout", route.Request("/second"))
	second.Strategy.Steps = []framework.Step{framework.Weight(50), testerStep(), framework.Pause()}
	secondTesters := second.Watch("second Rollout's testers", route.Request("/second", "X-Tester", "yes"))
	testers := startWithTesters(e)

	e.Act("reconcile the idle Rollout")
	first.ExpectNoWrites(second.Resync)
	second.Deploy("v2")
	second.ExpectPaused(50)
	secondTesters.ExpectSplit(second.Split(100))
	second.Promote()
	second.ExpectHealthy()

	first.ExpectSplit(first.Split(20))
	testers.ExpectSplit(first.Split(100))
	if _, labelled := route.Live().Labels[inProgressLabel]; !labelled {
		e.Failf(inProgress, "wanted the label %s on the route until the last Rollout ends; saw it gone", inProgressLabel)
	}
	first.Abort()
	first.ExpectAborted()
	testers.ExpectSplit(first.Split(0))
	first.ExpectClean()
	second.ExpectClean()
}
