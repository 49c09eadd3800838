package plugin_test

import (
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

func TestAMissingRouteHoldsTheWayForwardOnly(t *testing.T) {
	t.Parallel()
	for name, turnBack := range map[string]func(*rig){
		"abort":        func(r *rig) { r.aborted() },
		"rollback":     func(r *rig) { r.rolledBack() },
		"first deploy": func(r *rig) { r.ro.Status.StableRS = "" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoutes: [{name: a}, {name: b, useHeaderRoutes: true}, {name: c}]`, header("beta", "exact: a"))
			a, b, c := r.httpRoute("a", paired), r.httpRoute("b", paired), r.httpRoute("c", paired)
			r.ok(r.step(0), r.setWeight(20))
			a.delete()
			r.ok(r.setWeight(50))
			c.expect("stable=50 canary=50")
			r.Expect(r.verify(50)).To(Equal(types.NotVerified))
			r.Expect(r.step(0)).To(says("does not exist"))

			turnBack(r)
			r.settle()
			b.expectAsApplied()
			c.expectAsApplied()
			r.expectEvent("RouteNotFound", "HTTPRoute "+r.ns+"/a")
		})
	}
}

func TestTheCommunityPluginsErrorPhrasesAreKept(t *testing.T) {
	r := newRig(t, `{httpRoute: web, grpcRoute: web, tcpRoute: web, tlsRoute: web}`)
	for _, kind := range config.Kinds() {
		r.route(kind, "web", `{backendRefs: [{name: canary, port: 80}]}`)
	}
	r.Expect(r.setWeight(20)).To(MatchRegexp("backendRef was not found in httpRoute.*backendRef was not found in grpcRoute.*" +
		"backendRef list was not found in tcpRoute.*backendRef list was not found in tlsRoute"))
	r.aborted().settle()
	r.Expect(r.events("RouteNotUsable")).To(HaveLen(8), "one for each route going forward, and one in the abort")
}

func TestRemoveManagedRoutesAloneBringsTrafficBack(t *testing.T) {
	t.Parallel()
	const back, kept = "stable=100 canary=0", "stable=50 canary=50"
	for name, c := range map[string]struct {
		change func(*rig)
		want   string
	}{
		"abort":              {func(r *rig) { r.aborted() }, back},
		"rollback":           {func(r *rig) { r.rolledBack() }, back},
		"third version":      {func(r *rig) { r.ro.Status.CurrentPodHash = "v3" }, back},
		"no stable pod":      {func(r *rig) { r.aborted().ro.Status.StableRS = "v0"; r.pods("v0", 0) }, kept},
		"dynamicStableScale": {func(r *rig) { r.aborted().halveStable() }, kept},
		"full promotion":     {func(r *rig) { r.ro.Status.PromoteFull = true }, kept},
		"promotion":          {func(r *rig) { r.promoted() }, kept},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
			web := r.httpRoute("web", paired)
			r.ok(r.step(0), r.setWeight(50))
			c.change(r)
			r.ok(r.removeRoutes())
			web.expect(c.want)
			r.Expect(web.inProgress()).To(Equal(c.want == kept))
		})
	}
}

// halveStable has stable's one pod be what dynamicStableScale has left of two.
func (r *rig) halveStable() { r.ro.Spec.Replicas, r.spec().DynamicStableScale = new(int32(2)), true }

func TestAHealthyRolloutIsTidiedToo(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	web := r.httpRoute("web", paired)
	r.ok(r.step(0), r.setWeight(50))
	r.ro.Status.Phase = v1alpha1.RolloutPhaseHealthy
	r.rolledBack().settle()
	web.expectAsApplied()
}

func TestAWriteThatFails(t *testing.T) {
	r := newRig(t, `httpRoutes: [{name: web}, {name: other}]`)
	web, other := r.httpRoute("web", paired), r.httpRoute("other", paired)
	r.ok(r.setWeight(20))
	unlock := web.lock()

	r.ok(r.setWeight(50))
	r.Expect(r.verify(50)).To(Equal(types.NotVerified))
	r.expectEvent("RouteUpdateFailed", "the route is locked")
	r.spec().DynamicStableScale = true
	r.Expect(r.setWeight(50)).To(says("the route is locked"), "only an error keeps stable from scaling down")

	r.ok(r.aborted().setWeight(100))
	r.Expect(r.verify(100)).To(Equal(types.NotImplemented), "NotVerified would keep stable from scaling up")

	r.spec().DynamicStableScale = false
	r.ok(r.removeRoutes(), r.setWeight(0))
	r.Expect(r.verify(0)).To(Equal(types.NotVerified))
	other.expectAsApplied()

	r.spec().PingPong = &v1alpha1.PingPongSpec{PingService: "ping", PongService: "pong"}
	r.Expect(r.removeRoutes()).To(says("the route is locked"), "the canary's pods must stay")
	r.Expect(r.setWeight(0)).To(says("the route is locked"))

	unlock()
	r.settle()
	web.expectAsApplied()
}

func TestAFailedWriteThatLeavesTheCanaryTooMuchIsAnError(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(80))
	web.lock()
	r.Expect(r.setWeight(20)).To(says("the route is locked"))

	r.ro.Status.CurrentPodHash = "v3"
	r.Expect(r.removeRoutes()).To(says("the route is locked"), "the first pod of v3 would take 80%")
	r.Expect(r.setWeight(0)).To(says("the route is locked"))

	r.analysis(v1alpha1.AnalysisPhaseFailed, time.Now().Add(-time.Hour))
	r.ok(r.removeRoutes(), r.setWeight(0))
	r.ro.Status.Canary.CurrentBackgroundAnalysisRunStatus = nil
	r.ok(r.aborted().removeRoutes(), r.setWeight(0))
}

func TestAnAbortThatTheControllerStallsIsExplained(t *testing.T) {
	r := newRig(t, `httpRoute: web`, `setWeight: 25`, `setWeight: 50`, `setWeight: 75`, `pause: {}`)
	r.httpRoute("web", paired)
	r.ro.Spec.Replicas, r.ro.Status.UpdatedReplicas, r.spec().DynamicStableScale = new(int32(4)), 3, true
	r.ok(r.setWeight(75), r.aborted().setWeight(50))
	r.Expect(r.events("AbortStalls")).To(BeEmpty())
	r.spec().AbortScaleDownDelaySeconds = new(int32(10))
	r.ok(r.setWeight(50))
	r.expectEvent("AbortStalls", "weight 50", "dynamicStableScale", "Remove abortScaleDownDelaySeconds")
}

func TestARollbackInsideTheWindowIsTheWayBack(t *testing.T) {
	r := newRig(t, `httpRoutes: [{name: web, useHeaderRoutes: true}, {name: gone}]`, header("beta", "exact: a"), `setWeight: 50`)
	web := r.httpRoute("web", paired)
	time.Sleep(time.Second) // Creation times are in whole seconds.
	r.pods("v3", 6)
	r.ro.Spec.RollbackWindow = &v1alpha1.RollbackWindowSpec{Revisions: 3}
	r.ro.Status = v1alpha1.RolloutStatus{StableRS: "v3", CurrentPodHash: "v2", CurrentStepIndex: new(int32(2))}
	r.ro.Spec.Replicas = new(int32(6))
	r.ok(r.setWeight(100))
	web.expect("stable=84 canary=16")
	r.Expect(r.verify(100)).To(Equal(types.Verified))
	r.pods("v2", 6)
	r.ok(r.setWeight(100))
	web.expect("stable=0 canary=100")
	web.report(accepts("gw").stale())
	r.Expect(r.verify(100)).To(Equal(types.Verified))
}

func TestARouteThatLeavesTheSelectorGoesBackToStable(t *testing.T) {
	r := newRig(t, `{httpRouteSelector: {matchExpressions: [{key: app, operator: Exists}]}, verifyWeight: false}`)
	r.ok(r.setWeight(20))
	r.Expect(r.verify(20)).To(Equal(types.NotVerified))
	r.expectEvent("RouteNotFound", "httpRouteSelector")

	stays, leaves := r.httpRoute("stays", paired).label("app: a"), r.httpRoute("leaves", paired)
	unrelated := r.httpRoute("unrelated", `{backendRefs: [{name: other, port: 80}]}`).label("app: a")
	leaves.patch(`metadata: {labels: {app: a}}`)
	r.ok(r.setWeight(20))
	leaves.expect("stable=80 canary=20")
	leaves.patch(`metadata: {labels: null}`)
	r.ok(r.setWeight(50))
	stays.expect("stable=50 canary=50")
	leaves.expectAsApplied()
	unrelated.expectAsApplied()
	r.Expect(r.verify(50)).To(Equal(types.NotImplemented))
	r.expectEvent("RouteReleased", "leaves")

	stays.patch(`metadata: {labels: {app: null}}`)
	r.ro.Status.Phase = v1alpha1.RolloutPhaseHealthy
	r.promoted().settle()
	stays.expect("stable=100 canary=0")
}

func TestARouteThatIsTakenOutOfTheConfigGoesBackIfStableHasThePods(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*rig)
		want   string
	}{
		"stable is whole":    {func(*rig) {}, "stable=100 canary=0"},
		"no stable pod":      {func(r *rig) { r.ro.Status.StableRS = "v0"; r.pods("v0", 0) }, "stable=80 canary=20"},
		"dynamicStableScale": {func(r *rig) { r.spec().DynamicStableScale = true }, "stable=50 canary=50"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoutes: [{name: web}, {name: old, useHeaderRoutes: true, ruleName: main}]`, header("beta", "exact: a"))
			const fixed = `{name: fixed, matches: [{path: {value: /f}}], backendRefs: [{name: stable, port: 80, weight: 9}, {name: canary, port: 80}]}`
			r.httpRoute("web", paired)
			old := r.httpRoute("old", `{name: main, `+pair+`}`, fixed)
			r.ok(r.setWeight(20))
			c.change(r)
			r.configure(`httpRoute: web`)
			r.ok(r.setWeight(50))
			old.expect("main: "+c.want, "fixed: stable=9 canary=1")
			r.promoted().settle()
			old.expectAsApplied()
		})
	}
}

func TestASelectorCostsOnlyFilteredLists(t *testing.T) {
	r := newRig(t, `httpRouteSelector: {matchLabels: {app: a}}`)
	r.ro.Spec.RollbackWindow, r.ro.Status.Selector = &v1alpha1.RollbackWindowSpec{Revisions: 3}, "app=a"
	web, left := r.httpRoute("web", paired).label("app: a"), r.httpRoute("left", paired)
	left.patch(`metadata: {labels: {app: a}}`)
	r.ok(r.setWeight(20))
	left.patch(`metadata: {labels: {app: null}}`)

	// A new process has no memory of the route that left.
	var lists []string
	var mu sync.Mutex
	r.ownPlugin(r.proxy(func(req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if query := req.URL.Query(); query.Has("labelSelector") && query.Has("limit") && strings.Contains(req.URL.Path, r.ns) {
			lists = append(lists, path.Base(req.URL.Path)+" "+query.Get("labelSelector"))
		}
	}), io.Discard)
	r.ok(r.setWeight(30))
	left.expectAsApplied()
	r.aborted().settle()
	web.expectAsApplied()
	mu.Lock()
	defer mu.Unlock()
	r.Expect(lists).To(And(
		ContainElement("replicasets rollouts-pod-template-hash,app=a"),
		HaveEach(Or(HaveSuffix("app=a"), HaveSuffix(config.DefaultLabelKey), ContainSubstring("service-name="))),
	))
}

func TestABadValueOrAnnotationBlocksNoAbort(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	web := r.httpRoute("web", paired)
	r.ok(r.step(0), r.setWeight(20))
	const newer = `{"version": 2, "rollouts": []}`
	web.patch(`metadata: {annotations: {` + plugin.Annotation + `: '` + newer + `'}}`)
	web.expectNoWrite(func() { r.Expect(r.setWeight(50)).To(says("version 2", "upgrade the plugin")) })
	r.configure(`{httpRoute: web, weightScale: lots}`)
	r.Expect(r.setWeight(50)).To(says("weightScale must be a whole number"))

	r.aborted().settle()
	web.expect("stable=100 canary=0")
	r.Expect(web.get().GetAnnotations()).To(HaveKeyWithValue(plugin.Annotation, newer))
}
