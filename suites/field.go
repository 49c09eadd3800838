package suites

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// field is about routes as they are found in real clusters.
func field() []Spec {
	const topic = "Routes in the field"
	return []Spec{
		{
			ID: "core-group", Topic: topic, Needs: []feature.Feature{feature.CoreGroup}, Seconds: 25,
			Title: "References that give their group as core follow a step and an abort",
			Run: func(e *framework.Env) {
				for i := range e.App.Route.Spec.Rules[0].BackendRefs {
					e.App.Route.Spec.Rules[0].BackendRefs[i].Group = new(gatewayv1.Group("core"))
				}
				stepAndAbort(e)
			},
		},
		{
			ID: "stable-listed-twice", Topic: topic, Seconds: 25,
			Title: "A rule that lists stable twice gives the canary its share, and has its own weights back after an abort",
			Run: func(e *framework.Env) {
				rule := &e.App.Route.Spec.Rules[0]
				rule.BackendRefs = append(rule.BackendRefs, framework.Ref(framework.HTTPRoute, e.App.StableService, 50))
				stepAndAbort(e)
			},
		},
		{
			ID: "undeclared-canary", Topic: topic, Seconds: 25,
			Title: "With no key, a route that lists only the stable Service gets the canary while that has weight",
			Run: func(e *framework.Env) {
				e.App.OnDemand()
				e.App.Plugin["canaryBackend"] = nil
				stepAndAbort(e)
			},
		},
		{
			ID: "own-rule-with-the-steps-header", Topic: topic, Seconds: 25,
			Title: "A user's unnamed rule for another path, with a header step's header and the canary as its backend, outlasts the canary",
			Run: func(e *framework.Env) {
				app := e.App
				step := testerStep()
				header := step.SetHeaderRoute.Match[0]
				own := framework.Rule("/preview", framework.Ref(framework.HTTPRoute, app.CanaryService, 1))
				own.Matches[0].Headers = []gatewayv1.HTTPHeaderMatch{{Name: gatewayv1.HTTPHeaderName(header.HeaderName), Value: header.HeaderValue.Exact}}
				app.Route.Spec.Rules = append(app.Route.Spec.Rules, own)
				app.Strategy.Steps = []framework.Step{framework.Weight(20), step, framework.Pause()}
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(20)
				e.ExpectCases(app.Reaches("v2", app.Route.Request("/preview", header.HeaderName, header.HeaderValue.Exact)))
				app.Promote()
				app.ExpectHealthy()
				app.ExpectClean()
			},
		},
		{
			// Alone, since a change to a CRD ends every watch on its objects.
			ID: "unknown-fields", Topic: topic, Alone: true, Unsafe: "changes a CRD", Seconds: 20,
			Title: "A field from a later Gateway API release survives a weight, a header step and an abort",
			Run:   unknownFields,
		},
		{
			ID: "route-never-accepted", Topic: topic, Needs: []feature.Feature{feature.RouteStatus, feature.GatewayParent}, Seconds: 25,
			Title: "A second route that the gateway rejected before the canary holds up no step, and a Warning Event names it",
			Run:   routeNeverAccepted,
		},
		{
			ID: "unresolved-canary", Topic: topic, Needs: []feature.Feature{feature.IdleBackendStatus}, Unsafe: "breaks a reference", Seconds: 35,
			Title: "A canary that the gateway already cannot resolve gets no weight, until its Service is corrected",
			Run:   unresolvedCanary,
		},
	}
}

func stepAndAbort(e *framework.Env) {
	e.App.MarkCanaryService()
	startCanary(e, 20)
	e.App.Abort()
	e.App.ExpectAborted()
	e.App.ExpectClean()
}

// awaitCondition waits until some parent reports a condition as false for the route as it is now.
func awaitCondition(e *framework.Env, route *framework.Route, condition gatewayv1.RouteConditionType) {
	e.Await(framework.Setup, string(condition)+"=False on route "+route.Name, framework.GatewayBound, func() error {
		live := route.Live()
		if slices.ContainsFunc(live.Status.Parents, func(parent gatewayv1.RouteParentStatus) bool {
			found := meta.FindStatusCondition(parent.Conditions, string(condition))
			return found != nil && found.Status == metav1.ConditionFalse && found.ObservedGeneration == live.Generation
		}) {
			return nil
		}
		return errors.New("no parent reports it")
	})
}

func routeNeverAccepted(e *framework.Env) {
	app := e.App
	rejected := e.AddRoute(framework.HTTPRoute, "rejected", app.Rule(framework.HTTPRoute, "/"))
	app.Manage(rejected)
	app.Strategy.Steps = framework.Pauses(20)
	e.Start()
	rejected.Edit(func(route *gatewayv1.HTTPRoute) {
		route.Spec.ParentRefs[0].SectionName = new(gatewayv1.SectionName("absent"))
	})
	awaitCondition(e, rejected, gatewayv1.RouteConditionAccepted)
	app.Deploy("v2")
	app.ExpectPaused(20)
	app.ExpectWarning(framework.WarningCheck, rejected.Name, "Accepted=False")
}

func unresolvedCanary(e *framework.Env) {
	app := e.App
	setPort := func(port string) {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: app.CanaryService}}
		e.Must(e.Client.Patch(e.Ctx, service, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/spec/ports/0/port","value":`+port+`}]`))))
	}
	app.Strategy.Steps = framework.Pauses(50)
	e.Start()
	setPort("8000")
	awaitCondition(e, app.Route, gatewayv1.RouteConditionResolvedRefs)

	app.Deploy("v2")
	app.ExpectWarning(framework.WarningCheck, "ResolvedRefs=False")
	app.ExpectSplit(app.Split(0))
	expectHeld(e, app, "the gateway cannot resolve its canary")
	app.Act("correct the Service")
	setPort("80")
	app.ExpectPaused(50)
}
