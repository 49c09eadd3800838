package plugin_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
)

func TestANewProcessResumesFromTheRoute(t *testing.T) {
	r := newRig(t, `{httpRoute: web, canaryBackend: onDemand}`, header("beta", "exact: a"))
	r.service("experiment", `{port: 8080}`)
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80, weight: 5}]}`)
	r.ownPlugin(r.cluster.kubeconfig, io.Discard)
	r.ok(r.setWeight(20, r.experiment(10, "experiment")...))
	web.expect("stable=70 canary=20 experiment=10", "beta: canary=1")
	r.Expect(r.plugin.Process().Kill()).To(Succeed())

	r.ownPlugin(r.cluster.kubeconfig, io.Discard)
	r.promoted().settle()
	web.expectAsApplied()
}

func TestACanaryRunsWithTheFollowerOff(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.ownPlugin(r.cluster.kubeconfig, io.Discard, "-follower=false")
	r.reach(20)
	web.expect("stable=80 canary=20")
	r.aborted().settle()
	web.expectAsApplied()
}

func TestGetAndUpdateOnRoutesAreEnough(t *testing.T) {
	r := newRig(t, mirrorAllowed, header("beta", "exact: a"), `setHeaderRoute: {name: beta}`, mirror(50, `method: {exact: GET}`))
	r.ownPlugin(r.confined("get, update"), io.Discard)

	web := r.httpRoute("web", paired)
	// It may not list EndpointSlices, so it goes by Endpoints.
	r.endpoints("canary")
	r.ok(r.step(0))
	web.expectAsApplied()
	r.endpoints("canary", "v2")
	r.slice("canary", "v2", false)
	r.ok(r.step(0), r.setWeight(20))
	web.expect("stable=80 canary=20", "beta: canary=1")
	r.ok(r.step(2))
	web.expect("stable=80 canary=20", "shadow: stable=80 canary=20")
	web.report(accepts("gw"))
	r.Expect(r.verify(20)).To(Equal(types.Verified))

	r.configure(`{httpRoute: web, httpRouteSelector: {}}`)
	r.Expect(r.step(2)).To(says("cannot read Gateway", "allowMirror: true", "cannot list the HTTPRoutes"))
	r.ok(r.aborted().removeRoutes(), r.setWeight(0))
	web.expectAsApplied()
}

func TestBadConfigFailsOnlyItsOwnCall(t *testing.T) {
	r := newRig(t, "")
	web := r.httpRoute("web", paired)
	for settings, want := range map[string]string{
		`null`:                   "No routes configured",
		`httpRuote: web`:         `the nearest known key is "httpRoute"`,
		`[web]`:                  "must be a map",
		`httpRoute: [web]`:       "httpRoute must be a string",
		`httpRoute: ../../x%20y`: `"../../x%%20y"`,
	} {
		r.configure(settings)
		r.Expect(r.setWeight(20)).To(says(want))
		r.expectEvent("PluginConfigInvalid", strings.ReplaceAll(want, "%%", "%"))
	}
	r.Expect(r.plugin.SetWeight(&v1alpha1.Rollout{}, 20, nil).ErrorString).To(says("trafficRouting"))

	r.configure(`{HTTPROUTE: web, configMap: old, useHeaderRoutes: true}`)
	r.ok(r.setWeight(20), r.setWeight(20))
	web.expect("stable=80 canary=20")
	r.Expect(r.events("PluginConfigIgnored")).To(ConsistOf(says("useHeaderRoutes", "an entry of httpRoutes")))
}

func TestLogsKeepTheirLevel(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"-kubeClientQPS=50", "--kubeClientBurst", "0", "-logformat=other"}, {"--logformat=JSON"}} {
		t.Run(args[0], func(t *testing.T) {
			r := newRig(t, `{httpRoute: web, colour: blue}`)
			var log bytes.Buffer
			r.ownPlugin(r.cluster.kubeconfig, &log, args...)
			r.httpRoute("web", paired)
			r.ok(r.setWeight(20))
			r.configure(`null`)
			r.Expect(r.setWeight(20)).NotTo(BeEmpty())
			r.plugin.Stop()
			r.Expect(log.String()).To(And(
				MatchRegexp(`(?m)^\[INFO\].*updated route`), MatchRegexp(`(?m)^\[WARN\].*colour`), MatchRegexp(`(?m)^\[ERROR\].*No routes configured`),
			))
		})
	}
}

func TestStartUpSurvivesMissingCredentials(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	late := filepath.Join(t.TempDir(), "kubeconfig")
	r.Expect(os.WriteFile(late, []byte("not: [yaml"), 0o600)).To(Succeed())
	r.ownPlugin(late, io.Discard)
	r.Expect(r.setWeight(20)).To(says("find credentials"))

	content, err := os.ReadFile(r.cluster.kubeconfig)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(os.WriteFile(late, content, 0o600)).To(Succeed())
	r.ok(r.setWeight(20))
	web.expect("stable=80 canary=20")
}

func TestTheBinaryIsSmallAndFreeOfTheHarness(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	path, err := binary()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.Stat(path)).To(HaveField("Size()", BeNumerically("<=", 35_000_000)))

	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../cmd/gatewayapi-plugin").Output()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(strings.Fields(string(imports))).NotTo(ContainElement(MatchRegexp(
		`^github.com/trueweight/trueweight($|/(internal|providers|suites))|controller-runtime|client-go/(kubernetes|discovery)`)))
}
