package framework

import (
	"encoding/json"
	"fmt"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Apply is a way to apply a manifest.
type Apply string

// The two ways in which kubectl and GitOps tools apply a manifest.
const (
	ClientSide Apply = "client-side"
	ServerSide Apply = "server-side"
)

const gitManager = "git-sync"

// Sync applies the route as its user wrote it, as a sync from Git does. The rules are one atomic list, so
// either way undoes all that a plugin did to them.
func (r *Route) Sync(how Apply) {
	e := r.env
	patchType, options := types.ApplyPatchType, metav1.PatchOptions{FieldManager: gitManager, Force: new(true)}
	patch, err := json.Marshal(r.Manifest())
	e.Must(err)
	if how == ClientSide {
		patchType, options.Force, patch = types.MergePatchType, nil, r.threeWayPatch(string(patch))
	}
	synced, err := r.resource.Patch(e.Ctx, r.Name, patchType, patch, options)
	e.Must(err)
	r.Wrote(synced)

	route, err := decode(synced)
	e.Must(err)
	if r.history().ReachesCanary(route) {
		e.Failf(Setup, "wanted a %s apply to undo the canary on route %s; saw %s", how, r.Name, asJSON(route.Spec.Rules))
	}
}

// threeWayPatch returns what `kubectl apply` sends for a custom resource.
func (r *Route) threeWayPatch(manifest string) []byte {
	live, wanted := r.toObject(r.Live()), r.Manifest()
	wanted.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: manifest})
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(
		[]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), []byte(asJSON(wanted)), []byte(asJSON(live)))
	r.env.Must(err)
	return patch
}

// AddParentStatus writes an entry into the route's status, as a gateway's controller would.
func (r *Route) AddParentStatus(entry gatewayv1.RouteParentStatus) {
	r.env.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live := r.Live()
		patch := fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"status":{"parents":%s}}`,
			live.ResourceVersion, asJSON(append([]gatewayv1.RouteParentStatus{entry}, live.Status.Parents...)))
		_, err := r.resource.Patch(r.env.Ctx, r.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
		return err
	}))
}

// Resync is Reconcile, and returns once the controller has been through the Rollout and so has called the plugin.
func (a *App) Resync() {
	// Only a change to the spec is acknowledged in the status, and this one does nothing else.
	a.patchSpec("progressDeadlineSeconds", fmt.Sprint(600+a.Live().Generation))
	a.Await("reconciled", func(rolloutsv1.RolloutStatus) bool { return true })
}

// Reconfigure replaces the live Rollout's plugin config with any JSON, and returns a function that puts it back.
func (a *App) Reconfigure(config string) (restore func()) {
	const path = "strategy/canary/trafficRouting/plugins"
	a.patchSpec(path, fmt.Sprintf("{%q:%s}", pluginName, config))
	return func() { a.patchSpec(path, asJSON(a.Strategy.TrafficRouting.Plugins)) }
}

// patchSpec sets a field by a JSON patch, in which null is a value like any other.
func (a *App) patchSpec(path, value string) {
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/spec/%s","value":%s}]`, path, value)
	a.env.Must(a.env.Client.Patch(a.env.Ctx, a.Rollout.DeepCopy(), client.RawPatch(types.JSONPatchType, patch)))
}
