package plugin_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

const (
	mayWatch    = "get, list, watch, update"
	watchSlices = `{apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}`
)

// follow stores the Rollout, and gives the rig a plugin with some verbs on routes.
func (r *rig) follow(verbs string) {
	r.t.Helper()
	r.store()
	r.ownPlugin(r.confined(verbs, watchSlices), io.Discard)
}

func (r *rig) lastWake() string {
	var rs appsv1.ReplicaSet
	r.Expect(r.cluster.Client.Get(r.t.Context(), client.ObjectKey{Namespace: r.ns, Name: r.ro.Name + "-" + r.ro.Status.CurrentPodHash}, &rs)).To(Succeed())
	return rs.Annotations[kube.WakeAnnotation]
}

// expectWake asserts that something makes the plugin ask for a reconcile.
func (r *rig) expectWake(cause func()) {
	r.t.Helper()
	before := r.lastWake()
	cause()
	r.Eventually(r.lastWake, "1m", "50ms").ShouldNot(Equal(before), "the plugin's request for a reconcile")
}

func (rt *route) awaitRest() {
	rt.t.Helper()
	rt.Eventually(rt.inProgress, "1m", "50ms").Should(BeFalse())
	rt.expectAsApplied()
}

func (rt *route) await(rules ...string) {
	rt.t.Helper()
	rt.Eventually(rt.describe, "1m", "50ms").Should(Equal(rules))
}

func (r *rig) awaitEvent(reason string, phrases ...string) {
	r.t.Helper()
	r.Eventually(func() []string { return r.events(reason) }, "1m", "50ms").Should(ContainElement(says(phrases...)))
}

func (r *rig) deleteRollout() {
	r.Expect(r.cluster.Client.Delete(r.t.Context(), r.ro.DeepCopy())).To(Succeed())
}

func TestTheFollowerSeesEachWaitToItsEnd(t *testing.T) {
	t.Parallel()
	for _, verbs := range []string{mayWatch, "get, update"} {
		t.Run(verbs, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`)
			web := r.httpRoute("web", paired)
			web.report(accepts("gw"))
			r.endpoints("canary", "v2")
			r.slice("canary", "v2", false)
			r.follow(verbs)

			r.ok(r.setWeight(30))
			r.Expect(r.verify(30)).To(Equal(types.NotVerified))
			r.slice("canary", "v2", true)
			web.await("stable=70 canary=30")
			r.Expect(r.lastWake()).To(BeEmpty(), "the gateway has yet to answer")
			r.expectWake(func() { web.report(accepts("gw")) })
			r.Expect(r.verify(30)).To(Equal(types.Verified))

			web.sync()
			web.await("stable=70 canary=30")
			r.awaitEvent("RouteDrifted", `"git"`)
		})
	}
}

func TestTheFollowerTellsOfABackOffThatNoCallSees(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(30))
	for range 3 {
		web.sync()
		web.await("stable=70 canary=30")
	}
	web.sync()
	r.awaitEvent("RouteDrifted", `field manager "git" keeps undoing`)
	web.expect("stable=100 canary=0")
}

func TestTrafficFollowsThePodsWithNoCall(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(25))
	r.pods("v2", 0)
	web.await("stable=100 canary=0")
	r.awaitEvent("WeightAdjusted", "less than weight 25")
	r.ok(r.removeRoutes())
	r.pods("v2", 1)
	web.await("stable=75 canary=25", "beta: canary=1")
	r.pods("v1", 0)
	web.await("stable=0 canary=100", "beta: canary=1")
}

func TestAnExperimentsEndIsSeenWithNoCall(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.service("arm", `{port: 80}`)
	r.ok(r.setWeight(0, r.experiment(20, "arm")...))
	web.expect("stable=80 canary=0 arm=20")
	r.reportExperiment(`{"phase": "Successful"}`)
	web.awaitRest()
}

func TestAStopByHandIsSeenWithNoCall(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(30))
	web.weighByHand(100, 0)
	web.await("stable=100 canary=0")
	r.awaitEvent("StoppedByHand", "kubectl-patch", "30%")
	r.Expect(r.setWeight(30)).To(says("does not advance"))
	r.Expect(r.events("")).To(HaveLen(1))
	r.expectWake(func() { web.weighByHand(70, 30) })
	web.expect("stable=70 canary=30", "beta: canary=1")
}

func (rt *route) weighByHand(stable, canary int) {
	const patch = `[{"op": "replace", "path": "/spec/rules/0/backendRefs/0/weight", "value": %d}, {"op": "replace", "path": "/spec/rules/0/backendRefs/1/weight", "value": %d}]`
	_, err := rt.api().Patch(rt.t.Context(), rt.name, apitypes.JSONPatchType, fmt.Appendf(nil, patch, stable, canary), metav1.PatchOptions{FieldManager: "kubectl-patch"})
	rt.Expect(err).NotTo(HaveOccurred())
}

func TestANewProcessFindsACanaryWhoseRouteHasNoLabel(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	// The instance keeps the other tests' plugins away from it.
	r.ro.Labels = map[string]string{v1alpha1.LabelKeyControllerInstanceID: r.ns}
	r.ro.Status.Canary.Weights = &v1alpha1.TrafficWeights{Canary: v1alpha1.WeightDestination{Weight: 30, PodTemplateHash: "v2"}}
	r.follow(mayWatch)
	other := r.another("other").rolledBack()
	other.ro.Labels = r.ro.Labels
	r.expectWake(func() { r.ok(other.setWeight(0)) })
	web.await("stable=70 canary=30") // No call comes, as when stable is short of pods.
}

func TestTheFollowerAppliesAnAbortWhereACallWould(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*rig)
		want   string
	}{
		"stable is whole":    {func(*rig) {}, "stable=100 canary=0"},
		"dynamicStableScale": {(*rig).halveStable, "stable=50 canary=50"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
			web := r.httpRoute("web", paired)
			c.change(r)
			r.follow(mayWatch)
			r.ok(r.setWeight(50))
			r.patchObject(v1alpha1.RolloutGVR, "app", `{"status": {"abort": true}}`, "status")
			r.Eventually(web.rules, "1m", "50ms").Should(HaveLen(1))
			web.expect(c.want)

			web.expectNoWrite(func() { r.Expect(r.setWeight(50)).To(says("has been aborted")) })
			r.stored = nil // Storing the rig's copy again is a retry.
			r.ok(r.setWeight(50))
			web.expect("stable=50 canary=50", "beta: canary=1")
		})
	}
}

func TestARolloutThatGoesMidCanaryLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*rig){
		"deleted": (*rig).deleteRollout,
		"plugin removed": func(r *rig) {
			r.patchObject(v1alpha1.RolloutGVR, "app", `{"spec": {"strategy": {"canary": {"trafficRouting": null}}}}`)
		},
		"deleted while no plugin ran": func(r *rig) {
			r.plugin.Stop()
			r.deleteRollout()
			other := r.another("other")
			other.ownPlugin(r.confined(mayWatch), io.Discard)
			other.ok(other.rolledBack().setWeight(0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `{httpRoute: web, canaryBackend: onDemand}`, header("beta", "exact: a"))
			web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80, weight: 7}]}`)
			r.follow(mayWatch)
			r.ok(r.setWeight(50))
			web.expect("stable=50 canary=50", "beta: canary=1")
			leave(r)
			web.awaitRest()
		})
	}
}

func TestADeletedRolloutsTrafficWaitsForStableToHaveThePods(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.halveStable()
	r.endpoints("stable", "v1")
	r.endpoints("canary", "v2")
	r.follow(mayWatch)
	r.reach(50)
	r.deleteRollout()
	r.awaitEvent("RouteNotReleased", "until Service stable has the pods")
	web.expect("stable=50 canary=50")
	r.Expect(r.setWeight(50)).To(says("removed"))

	r.slice("stable", "v2", true)
	web.awaitRest()
}

func TestANewProcessFindsARouteThatLeftTheConfig(t *testing.T) {
	r := newRig(t, `httpRoutes: [{name: web}, {name: old}]`)
	r.httpRoute("web", paired)
	old := r.httpRoute("old", paired)
	r.ok(r.setWeight(20))
	r.configure(`httpRoute: web`)
	r.follow(mayWatch)
	r.expectWake(func() { r.ok(r.setWeight(20)) })
	r.ok(r.setWeight(20))
	old.expectAsApplied()
	r.expectEvent("RouteReleased", "/old")
}
