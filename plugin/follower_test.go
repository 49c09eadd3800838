package plugin_test

import (
	"io"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

const (
	mayWatch    = "get, list, watch, update"
	watchSlices = `{apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}`
)

// follow stores the Rollout, and gives the rig a plugin whose follower is on.
func (r *rig) follow(verbs string) {
	r.t.Helper()
	r.store()
	r.ownPlugin(r.confined(verbs, watchSlices), io.Discard, "-follower=true")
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

func (r *rig) deleteRollout() {
	r.Expect(r.cluster.Client.Delete(r.t.Context(), r.ro.DeepCopy())).To(Succeed())
}

func TestTheFollowerWakesTheControllerAtEachEndOfAWait(t *testing.T) {
	t.Parallel()
	for _, verbs := range []string{mayWatch, "get, update"} {
		t.Run(verbs, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`)
			web := r.httpRoute("web", paired)
			web.report(accepts("gw"))
			r.endpoints("canary", "v2")
			r.slice("canary", "v2", false)
			r.follow(verbs)

			r.expectWake(func() {
				r.ok(r.setWeight(30))
				r.Expect(r.verify(30)).To(Equal(types.NotVerified))
				r.slice("canary", "v2", true)
			})
			web.expectAsApplied()
			r.ok(r.setWeight(30))
			web.expect("stable=70 canary=30")

			r.Expect(r.verify(30)).To(Equal(types.NotVerified))
			r.expectWake(func() { web.report(accepts("gw")) })
			r.Expect(r.verify(30)).To(Equal(types.Verified))

			r.expectWake(web.sync)
			web.expect("stable=100 canary=0") // Going forward, only a call writes.
			r.ok(r.setWeight(30))
			web.expect("stable=70 canary=30")
			r.expectEvent("RouteDrifted", `"git"`)
		})
	}
}

func TestTheFollowerTellsOfABackOffThatNoCallSees(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.follow(mayWatch)
	r.ok(r.setWeight(30))
	for range 3 {
		r.expectWake(web.sync)
		r.ok(r.setWeight(30))
	}
	web.sync()
	r.Eventually(func() []string { return r.events("RouteDrifted") }, "8s").Should(ContainElement(says(`field manager "git" keeps undoing`)))
	web.expect("stable=100 canary=0")
}

func TestTheFollowerAppliesAnAbortWhereACallWould(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*rig)
		want   string
	}{
		"stable is whole":    {func(*rig) {}, "stable=100 canary=0"},
		"no stable pod":      {func(r *rig) { r.pods("v1", 0) }, "stable=50 canary=50"},
		"dynamicStableScale": {func(r *rig) { r.spec().DynamicStableScale = true }, "stable=50 canary=50"},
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
			r.patchObject(v1alpha1.RolloutGVR, "app", `{"status": {"abort": false}}`, "status")
			r.store()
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
			other.ownPlugin(r.confined(mayWatch), io.Discard, "-follower=true")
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
	r.spec().DynamicStableScale = true
	r.endpoints("stable", "v1")
	r.endpoints("canary", "v2")
	r.follow(mayWatch)
	r.reach(80)
	r.deleteRollout()
	r.Eventually(func() []string { return r.events("RouteNotReleased") }, "1m", "50ms").Should(ContainElement(says("Service stable lacks the pods")))
	web.expect("stable=20 canary=80")
	r.Expect(r.setWeight(80)).To(says("removed"))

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
