package suites

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/suites/framework"
)

// departures is about a Rollout or a route that leaves in the middle of a canary. The controller tells no plugin of either.
func departures() []Spec {
	const topic = "Leaving mid-canary"
	return []Spec{
		{
			ID: "rollout-deleted", Topic: topic, Seconds: 25,
			Title: "A Rollout that is deleted mid-canary leaves no weight, rule or mark on its route",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				app.Strategy.Steps = []framework.Step{framework.Weight(100), testerStep(), framework.Pause()}
				e.Start()
				app.Deploy("v2")
				app.ExpectPaused(100)

				// The pods are kept, or there would be no traffic to judge.
				app.ActBack("delete the Rollout")
				e.Must(e.Client.Delete(e.Ctx, app.Live(), client.PropagationPolicy(metav1.DeletePropagationOrphan)))
				app.ExpectClean()
				e.EditNeighbour()
				e.Must(e.Client.DeleteAllOf(e.Ctx, &appsv1.ReplicaSet{}, client.InNamespace(e.Namespace), client.MatchingLabels{"revision": "v2"}))
				app.AwaitGone("v2")
				app.ExpectSplit(app.Split(0))
			},
		},
		{
			ID: "route-leaves-config", Topic: topic, Seconds: 25,
			Title: "A route that is taken out of the config mid-canary goes back to stable, and the other keeps its share",
			Run: func(e *framework.Env) {
				app := e.App
				app.MarkCanaryService()
				leaver := e.AddRoute(framework.HTTPRoute, "leaver", app.Rule(framework.HTTPRoute, "/"))
				app.Manage(leaver)
				requests := app.Watch("the route that leaves", leaver.Request("/"))
				startCanary(e, 50)
				requests.ExpectSplit(app.Split(50))

				app.ActBack("take a route out of the config")
				app.Reconfigure(fmt.Sprintf(`{"httpRoute": %q}`, app.Route.Name))
				requests.ExpectSplit(app.Split(0))
				app.ExpectPaused(50)
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
	}
}
