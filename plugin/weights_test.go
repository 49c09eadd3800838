package plugin_test

import (
	"fmt"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

func TestEveryKindOfRouteFollowsTheWeights(t *testing.T) {
	everyKind(newRig(t, ""))
}

func everyKind(r *rig) {
	r.configure(`{httpRoute: web, grpcRoutes: [{name: web}], tcpRoute: web, tlsRouteSelector: {}, udpRoute: web}`)
	var routes []*route
	for _, kind := range config.Kinds() {
		routes = append(routes, r.route(kind, "web", paired))
	}
	r.Expect(r.plugin.Type()).To(Equal("GatewayAPI"))
	for _, weight := range []int32{20, 100} {
		r.ok(r.plugin.UpdateHash(r.ro, "v2", "v1", nil).ErrorString, r.setWeight(weight))
		for _, rt := range routes {
			rt.expect(fmt.Sprintf("stable=%d canary=%d", 100-weight, weight))
			r.Expect(rt.inProgress()).To(BeTrue())
			r.Expect(rt.get().GetManagedFields()).To(ContainElement(HaveField("Manager", "gatewayAPI")))
			rt.expectNoWrite(func() { r.ok(r.setWeight(weight)) })
		}
	}
	r.promoted().settle()
	for _, rt := range routes {
		rt.expectAsApplied()
	}
	routes[0].expectNoWrite(r.settle)
}

func TestARouteWithoutWeightsRestsAtStable(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80}, {name: canary, port: 80}]}`)
	r.promoted().settle()
	web.expect("stable=100 canary=0")
	r.Expect(web.get().GetAnnotations()).To(BeEmpty())
}

func TestUsersRulesAreLeftAlone(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	canaryOnly := `matches: [{path: {value: /%s}}], backendRefs: [{name: canary, port: 80, weight: 7}]`
	web := r.httpRoute("web", paired, `{name: preview, `+fmt.Sprintf(canaryOnly, "a")+`}`, `{`+fmt.Sprintf(canaryOnly, "b")+`}`,
		`{name: beta-2, `+fmt.Sprintf(canaryOnly, "c")+`}`, `{matches: [{path: {value: /admin}}], backendRefs: [{name: stable, port: 80, weight: 3}]}`)
	web.expectNoWrite(r.rolledBack().settle)
	for _, end := range []func() *rig{r.aborted, r.promoted} {
		r.ro.Status = v1alpha1.RolloutStatus{StableRS: "v1", CurrentPodHash: "v2"}
		r.ok(r.step(0), r.setWeight(100))
		web.expect("stable=0 canary=100", "preview: canary=7", "canary=7", "beta-2: canary=7", "stable=3", "beta: canary=1")
		end().settle()
		web.expectAsApplied()
	}
}

func TestRuleNameConfinesThePlugin(t *testing.T) {
	r := newRig(t, `{httpRoute: web, ruleName: main}`)
	web := r.httpRoute("web", `{name: main, `+pair+`}`,
		`{name: fixed, matches: [{path: {value: /f}}], backendRefs: [{name: stable, port: 80, weight: 9}, {name: canary, port: 80}]}`)
	r.ok(r.setWeight(100))
	web.expect("main: stable=0 canary=100", "fixed: stable=9 canary=1")

	r.configure(`{httpRoute: web, ruleName: mian}`)
	r.Expect(r.setWeight(50)).To(says("backendRef was not found in httpRoute", `ruleName ["mian"]`))
	r.aborted().settle()
	web.expectAsApplied()
}

func TestABadRuleNameNeverMeansEveryRule(t *testing.T) {
	for _, value := range []string{`[main, ""]`, `404`, `{name: main}`} {
		t.Run(value, func(t *testing.T) {
			r := newRig(t, `{httpRoute: web, ruleName: `+value+`}`)
			web := r.httpRoute("web", `{name: main, `+pair+`}`,
				`{name: fixed, matches: [{path: {value: /f}}], backendRefs: [{name: stable, port: 80, weight: 9}, {name: canary, port: 80}]}`)
			r.aborted().settle()
			web.expectAsApplied()
		})
	}
}

func TestAThirdBackendKeepsItsShare(t *testing.T) {
	r := newRig(t, `{httpRoute: web, canaryBackend: onDemand}`)
	web := r.httpRoute("web", `{name: main, backendRefs: [{name: stable, port: 80, weight: 50}, {name: canary, port: 80, weight: 0}, {name: legacy, port: 80, weight: 50}]}`)
	web.expectNoWrite(func() { r.Expect(r.setWeight(20)).To(says("onDemand", `rule "main"`, `"legacy"`)) })

	r.configure(`httpRoute: web`)
	r.ok(r.setWeight(20))
	web.expect("main: stable=40 canary=10 legacy=50")
	r.expectEvent("ThirdBackend", "stable 40.0%, canary 10.0%, legacy 50.0%")
	r.ok(r.setWeight(25))
	web.expect("main: stable=75 canary=25 legacy=100")
	r.promoted().settle()
	web.expectAsApplied()
}

func TestOnlyReferencesToTheRolloutsNamespaceChange(t *testing.T) {
	r := newRig(t, "", header("beta", "exact: a"))
	r.routeNS = r.namespace()
	r.configure(`{httpRoute: web, namespace: ` + r.routeNS + `}`)
	rule := `{matches: [{path: {value: /%[1]s}}], backendRefs: [{name: stable, namespace: %[1]s, port: 80, weight: 100}, {name: canary, namespace: %[1]s, port: 80, weight: 0}]}`
	web := r.httpRoute("web", fmt.Sprintf(rule, r.ns), fmt.Sprintf(rule, "other"), paired)
	r.ok(r.step(0), r.setWeight(20))
	web.expect("stable=80 canary=20", "stable=100 canary=0", "stable=100 canary=0", "beta: canary=1")
	r.Expect(web.rules()[3].BackendRefs[0].Namespace).To(HaveValue(BeEquivalentTo(r.ns)))
	r.aborted().settle()
	web.expectAsApplied()
}

func TestFineAndLargeWeights(t *testing.T) {
	r := newRig(t, "")
	web := r.httpRoute("web", paired)
	for _, c := range []struct {
		highest, weight, scale int32
		want                   string
	}{
		{1000, 5, 1, "stable=995 canary=5"},
		{1000, 500, 1, "stable=500 canary=500"},
		{100, 1, 100, "stable=9900 canary=100"},
		{100_000, 5, 1, "stable=59997 canary=3"},
		{2_000_000, 1, 1, "stable=65534 canary=1"},
		{2_000_000, 2_000_000, 1, "stable=0 canary=65535"},
		{100, 125, 1, "stable=0 canary=100"},
	} {
		r.spec().TrafficRouting.MaxTrafficWeight = &c.highest
		r.configure(fmt.Sprintf(`{httpRoute: web, weightScale: %d}`, c.scale))
		r.ok(r.setWeight(c.weight))
		web.expect(c.want)
	}
	r.promoted().settle()
	web.expectAsApplied()
}

func TestMaxWeightBoundsEveryWeight(t *testing.T) {
	r := newRig(t, `{httpRoute: web, maxWeight: 999}`)
	web := r.httpRoute("web", paired)
	r.spec().TrafficRouting.MaxTrafficWeight = new(int32(1000))
	for weight, want := range map[int32]string{5: "stable=796 canary=4", 1: "stable=998 canary=1", 1000: "stable=0 canary=999"} {
		r.ok(r.setWeight(weight))
		web.expect(want)
	}
}

func TestTheCoreGroupMayBeCalledCore(t *testing.T) {
	r := newRig(t, `httpRoute: web`, `setWeight: 25`, header("beta", "exact: a"))
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80, group: core, kind: Service}, {name: canary, port: 80, group: core, kind: Service}]}`)
	web.patch(`spec: {parentRefs: [{name: stable, group: core, kind: Service}]}`)
	web.report(accepts(`stable, group: "", kind: Service`))
	r.ok(r.setWeight(25))
	web.expect("stable=75 canary=25")
	r.Expect(r.verify(25)).To(Equal(types.NotVerified), "the parent is the same one, and is behind")
	web.report()
	r.ok(r.step(1))
	web.expect("stable=75 canary=25", "beta: canary=1")
	r.aborted().settle()
	web.expect("stable=100 canary=0")
}

func TestAServiceThatIsListedTwiceSharesItsWeight(t *testing.T) {
	t.Parallel()
	const (
		imported = `port: 80, group: multicluster.x-k8s.io, kind: ServiceImport`
		stable   = `{name: stable, port: 80, weight: 3}, {name: stable, weight: 1, ` + imported + `}`
		canary   = `, {name: canary, port: 80, weight: 0}`
	)
	for name, c := range map[string]struct{ settings, refs, want string }{
		"stable":   {"", stable + canary, "stable=60 stable=20 canary=20"},
		"both":     {"", stable + canary + `, {name: canary, weight: 0, ` + imported + `}`, "stable=60 stable=20 canary=15 canary=5"},
		"onDemand": {", canaryBackend: onDemand", stable, "stable=60 stable=20 canary=15 canary=5"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `{httpRoute: web`+c.settings+`}`)
			web := r.httpRoute("web", `{backendRefs: [`+c.refs+`]}`)
			web.expectNoWrite(func() { r.ok(r.setWeight(0)) })
			r.ok(r.setWeight(100), r.setWeight(20))
			web.expect(c.want)
			r.aborted().settle()
			web.expectAsApplied()
		})
	}
}

func TestOnDemandAddsNoReferenceToAPortThatTheCanaryLacks(t *testing.T) {
	r := newRig(t, `{httpRoute: web, canaryBackend: onDemand}`)
	r.service("stable", `{port: 80, targetPort: 8080}`)
	r.service("canary", `{port: 81, targetPort: 9090}`)
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80}]}`)
	web.expectNoWrite(func() { r.Expect(r.setWeight(20)).To(says(`Service "canary" has no port 80`)) })
}

func TestPingPongSwapsTheRoles(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
	r.spec().StableService, r.spec().CanaryService, r.spec().PingPong = "", "", &v1alpha1.PingPongSpec{PingService: "ping", PongService: "pong"}
	web := r.httpRoute("web", `{backendRefs: [{name: ping, port: 80, weight: 0}, {name: pong, port: 80, weight: 100}]}`)
	r.ok(r.step(0), r.setWeight(20))
	web.expect("ping=20 pong=80", "beta: ping=1")
	r.ok(r.setWeight(100))
	r.ro.Status.Canary.StablePingPong = v1alpha1.PPPing
	r.promoted().settle()
	web.expect("ping=100 pong=0")

	r.ro.Status.CurrentPodHash = "v1"
	r.ok(r.setWeight(20))
	web.expect("ping=80 pong=20", "beta: pong=1")
	r.ro.Status.Canary.StablePingPong = v1alpha1.PPPong
	r.promoted().settle()
	web.expectAsApplied()

	r.ro.Status.CurrentPodHash = "v2"
	r.ok(r.setWeight(50))
	r.aborted().settle()
	web.expectAsApplied()
}

func TestOnDemandLeavesTheRouteAsItIsInGit(t *testing.T) {
	r := newRig(t, `{httpRoute: web, tcpRoute: web, canaryBackend: onDemand}`, `setWeight: 20`, header("beta", "exact: a"))
	r.service("stable", `{port: 80, targetPort: 8080}`)
	r.service("canary", `{port: 81, targetPort: 8080}`)
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80}]}`, `{matches: [{path: {value: /b}}], backendRefs: [{name: stable, port: 80, weight: 7,
		filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: a, value: b}]}}]}]}`)
	tcp := r.route(config.TCPRoute, "web", `{backendRefs: [{name: stable, port: 80}]}`)
	web.expectNoWrite(func() { r.ok(r.setWeight(0)) })

	r.ok(r.setWeight(20))
	web.expect("stable=80 canary=20", "stable=80 canary=20")
	tcp.expect("stable=80 canary=20")
	refs := web.rules()[1].BackendRefs
	r.Expect(refs[1].Filters).To(And(HaveLen(1), Equal(refs[0].Filters)))
	r.Expect(refs[1].Port).To(HaveValue(BeEquivalentTo(81)))

	web.sync()
	r.ok(r.step(1), r.setWeight(0))
	web.expect("stable=1", "stable=7", "beta: canary=1", "beta-1: canary=2")

	// The rule is still known after its match is edited.
	r.ok(r.setWeight(50))
	web.patch(`[{op: replace, path: /spec/rules/1/matches/0/path/value, value: /c}]`)
	r.aborted().settle()
	web.patch(`[{op: replace, path: /spec/rules/1/matches/0/path/value, value: /b}]`)
	web.expectAsApplied()
	tcp.expectAsApplied()
}

func TestOnDemandIsRefusedWithPingPong(t *testing.T) {
	r := newRig(t, `{httpRoute: web, canaryBackend: onDemand}`)
	r.spec().PingPong = &v1alpha1.PingPongSpec{PingService: "ping", PongService: "pong"}
	r.Expect(r.setWeight(20)).To(says("onDemand cannot be used with pingPong"))
}

func TestExperimentsShareEveryRuleAndLeaveWithoutTrace(t *testing.T) {
	r := newRig(t, `{httpRoute: web, grpcRoute: web}`)
	r.service("stable", `{name: web, port: 80, targetPort: 8080}, {name: rpc, port: 90, targetPort: grpc}`)
	experiments := r.experiment(10, "a", "b")
	web := r.httpRoute("web", paired, pairedAt("/b"))
	grpc := r.route(config.GRPCRoute, "web", `{backendRefs: [{name: stable, port: 90, weight: 100}, {name: canary, port: 90, weight: 0}]}`)
	r.ok(r.setWeight(20))
	r.Expect(r.setWeight(20, experiments...)).To(says(`experiment Service "a" is missing`))
	r.Expect(r.setWeight(20, v1alpha1.WeightDestination{Weight: 10})).To(says("declare a containerPort"))

	for _, e := range experiments {
		r.service(e.ServiceName, `{name: metrics, port: 80}, {name: http, port: 8080}, {name: grpc, port: 9090}`)
	}
	const split = "stable=60 canary=20 a=10 b=10"
	r.ok(r.setWeight(20, experiments...))
	web.expect(split, split)
	grpc.expect(split)
	r.Expect(web.rules()[1].BackendRefs[2].Port).To(HaveValue(BeEquivalentTo(8080)))
	r.Expect(grpc.rules()[0].BackendRefs[3].Port).To(HaveValue(BeEquivalentTo(9090)))
	web.expectNoWrite(func() { r.ok(r.setWeight(20, experiments...)) })

	r.ok(r.setWeight(20))
	web.expect("stable=80 canary=20", "stable=80 canary=20")

	r.ok(r.setWeight(20, experiments...), r.aborted().removeRoutes())
	web.expectAsApplied()
	grpc.expectAsApplied()
}

func TestExperimentServicesAreFoundWhenTheControllerHasLostTheirNames(t *testing.T) {
	r := newRig(t, `{httpRoute: web}`)
	r.setSteps(`experiment: {templates: [
  {name: idle, specRef: canary, weight: 0}, {name: unweighted, specRef: canary},
  {name: old, specRef: stable, weight: 10}, {name: new, specRef: canary, weight: 5, service: {name: chosen}}]}`)
	r.runExperiment()
	for _, name := range []string{"stable", "trial-old", "chosen"} {
		r.service(name, `{name: web, port: 80, targetPort: 8080}`)
	}
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(20, []v1alpha1.WeightDestination{{Weight: 0}, {Weight: 10}, {Weight: 5}}...))
	web.expect("stable=65 canary=20 trial-old=10 chosen=5")
	r.ok(r.setWeight(20))
	web.expect("stable=80 canary=20")
}

func TestTheLabelCanBeChangedOrTurnedOff(t *testing.T) {
	r := newRig(t, `{httpRoute: web, inProgressLabelKey: example.com/busy, inProgressLabelValue: sure}`)
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(20))
	r.Expect(web.get().GetLabels()).To(Equal(map[string]string{"example.com/busy": "sure"}))
	r.configure(`{httpRoute: web, disableInProgressLabel: true}`)
	r.ok(r.setWeight(20))
	r.Expect(web.get().GetLabels()).To(BeEmpty())
	r.Expect(web.get().GetAnnotations()).To(HaveKey(plugin.Annotation))
}
