package outside

import (
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Specs run besides Trueweight's own.
var Specs = []suites.Spec{{
	ID: "grpc-method", Topic: "gRPC", Needs: []feature.Feature{feature.GRPCRoute}, Seconds: 30,
	Title: "A canary of one gRPC method leaves another method on stable",
	Run: func(e *framework.Env) {
		app := e.App
		canaried := app.Rule(framework.GRPCRoute, "")
		canaried.Matches = []gatewayv1.HTTPRouteMatch{framework.GRPCMatch(gatewayv1.GRPCRouteMatch{
			Method: &gatewayv1.GRPCMethodMatch{Service: new("shop.Cart"), Method: new("Add")},
		})}
		pinned := framework.Rule("/shop.Cart/Pay", framework.Ref(framework.GRPCRoute, app.StableService, 1))
		route := e.AddRoute(framework.GRPCRoute, "cart", canaried, pinned)
		app.Manage(route)
		app.Follow("Add calls", route.Request("/shop.Cart/Add"))
		payments := app.Watch("Pay calls", route.Request("/shop.Cart/Pay"))
		app.Strategy.Steps = framework.Pauses(50)

		e.Start()
		app.Deploy("v2")
		app.ExpectPaused(50)
		payments.ExpectSplit(app.Split(0))
		app.Abort()
		app.ExpectAborted()
		app.ExpectClean()
	},
}}
