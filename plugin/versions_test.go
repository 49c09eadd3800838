package plugin_test

import (
	"context"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/providers"
)

// TestOnePluginOutlivesCRDUpgrades has a server of its own, whose CRDs it upgrades under one plugin process.
func TestOnePluginOutlivesCRDUpgrades(t *testing.T) {
	t.Parallel()
	c, err := newCluster(t.Context(), "v0.7.0", providers.Experimental)
	apitest.Require(t, err)
	t.Cleanup(c.stop)
	const alpha = "v1alpha2"
	c.versions = map[string]string{"HTTPRoute": "v1beta1", "GRPCRoute": alpha, "TCPRoute": alpha, "TLSRoute": alpha, "UDPRoute": alpha}

	t.Run("v0.7 has no v1", func(t *testing.T) {
		everyKind(c.rig(t, ""))
		headerLifecycle(c.rig(t, ""), "", "")
	})

	t.Run("Traefik 2 never sees a Service that may be empty", func(t *testing.T) {
		r := c.rig(t, `{httpRoute: web, propagationDelay: 0s}`)
		web := r.httpRoute("web", paired)
		web.patch(`status: {parents: []}`, "status")
		r.ok(r.setWeight(0))
		web.expect("stable=100")
		r.ok(r.setWeight(20), r.setWeight(100))
		web.expect("canary=100")
		r.ok(r.aborted().setWeight(0))
		web.expect("stable=100")
		r.endpoints("canary", "v1")
		r.pods("v2", 0)
		r.ok(r.setWeight(0))
		web.expectAsApplied()
	})

	r := c.rig(t, `{tcpRoute: db, verifyWeight: false}`)
	db := r.route(config.TCPRoute, "db", paired)
	r.ok(r.setWeight(20))

	// No later CRD for GRPCRoute lists the version that v0.7 stores.
	crds := c.dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for _, name := range []string{"grpcroutes." + gatewayGroup, "referencegrants." + gatewayGroup} {
		r.Expect(crds.Delete(t.Context(), name, metav1.DeleteOptions{})).To(Succeed())
		r.Eventually(func(ctx context.Context) error {
			_, err := crds.Get(ctx, name, metav1.GetOptions{})
			return err
		}, "1m", "100ms").WithContext(t.Context()).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	}
	t.Run("a kind without a CRD", func(t *testing.T) {
		r := c.rig(t, `grpcRoute: web`)
		r.promoted().settle()
		r.expectEvent("RouteNotFound", "install its Gateway API CRD")
	})

	upgrade := func(version string, served config.Kind) {
		r.Expect(c.InstallGatewayAPI(t.Context(), version, providers.Standard)).To(Succeed())
		awaitServed(r, served, "v1")
	}
	upgrade("v1.2.1", config.HTTPRoute)
	t.Run("v1.2 drops rule names and percentages", func(t *testing.T) {
		headerLifecycle(c.rig(t, ""), "", "")
		r := c.rig(t, mirrorAllowed, mirror(50, `method: {exact: GET}`), mirror(100, `method: {exact: GET}`))
		web := r.httpRoute("web", paired)
		web.expectNoWrite(func() { r.Expect(r.step(0)).To(says("has no requestMirror.percent")) })
		r.ok(r.step(1), r.setWeight(20))
		web.expect("stable=80 canary=20", "stable=80 canary=20")
		web.expectNoWrite(func() { r.ok(r.setWeight(20)) })
		r.aborted().settle()
		web.expectAsApplied()
	})

	upgrade("v1.7.1", config.TCPRoute)
	t.Run("v1.7 stops serving v1alpha2 in the middle of a canary", func(t *testing.T) {
		r.WithT, r.t = NewWithT(t), t
		r.ok(r.setWeight(50))
		db.expect("stable=50 canary=50")
		r.aborted().settle()
		db.expectAsApplied()
	})

	t.Run("a route that only v1alpha2 can hold", func(t *testing.T) {
		r := c.rig(t, `tcpRoute: db`)
		r.Expect(c.InstallGatewayAPI(t.Context(), "v1.7.1", providers.Experimental)).To(Succeed())
		awaitServed(r, config.TCPRoute, alpha)
		db := r.route(config.TCPRoute, "db", paired, paired)
		r.ok(r.setWeight(20))
		db.expect("stable=80 canary=20", "stable=80 canary=20")
	})

	t.Run("a stalled API server", func(t *testing.T) {
		r := c.rig(t, `{httpRoute: web, verifyWeight: false}`)
		web := r.httpRoute("web", paired)
		server, err := c.Processes.Get("kube-apiserver")
		r.Expect(err).NotTo(HaveOccurred())
		r.Expect(server.Signal(syscall.SIGSTOP)).To(Succeed())
		defer func() { _ = server.Signal(syscall.SIGCONT) }()

		r.ownPlugin(c.kubeconfig, io.Discard, "-callTimeout=1s")
		answer := make(chan types.RpcVerified, 1)
		go func() {
			verified, _ := r.plugin.VerifyWeight(r.ro, 20, nil)
			answer <- verified
		}()
		r.Eventually(answer, time.Minute).Should(Receive(Equal(types.NotVerified)))

		r.Expect(server.Signal(syscall.SIGCONT)).To(Succeed())
		r.Eventually(func() int32 {
			r.ok(r.setWeight(20))
			return *web.rules()[0].BackendRefs[1].Weight
		}, time.Minute).Should(BeEquivalentTo(20))
	})
}

// awaitServed has the tests use a version from now on, and waits until the API server does.
func awaitServed(r *rig, kind config.Kind, version string) {
	r.cluster.versions[string(kind)] = version
	r.Eventually(func(ctx context.Context) error {
		_, err := (&route{rig: r, kind: kind}).api().List(ctx, metav1.ListOptions{})
		return err
	}, "1m", "100ms").WithContext(r.t.Context()).Should(Succeed())
}
