package plugin_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/plugin/config"
)

func TestHeaderRoutesComeAndGoOneAtATime(t *testing.T) {
	headerLifecycle(newRig(t, ""), "h1: ", "h2: ")
}

// headerLifecycle takes the rules' names as the server keeps them.
func headerLifecycle(r *rig, h1, h2 string) {
	r.configure(`httpRoute: web`)
	r.setSteps(header("h1", "exact: a"), header("h2", "exact: b"), `setHeaderRoute: {name: h1}`)
	web := r.httpRoute("web", paired)
	r.ok(r.step(0), r.setWeight(0))
	r.Expect(web.inProgress()).To(BeTrue())
	r.ok(r.step(1), r.setWeight(30))
	web.expect("stable=70 canary=30", h1+"canary=1", h2+"canary=2")
	web.expectNoWrite(func() { r.ok(r.step(1), r.setWeight(30)) })
	r.ok(r.step(2))
	web.expect("stable=70 canary=30", h2+"canary=2")
	r.Expect(web.rules()[1].Matches[0].Headers).To(ConsistOf(HaveField("Value", "b")))
	r.promoted().settle()
	web.expectAsApplied()
}

func TestHeaderRoutesAreOptInForListsAndSelectors(t *testing.T) {
	r := newRig(t, `{httpRoutes: [{name: listed}], httpRouteSelector: {matchLabels: {a: b}}}`, header("beta", "exact: a"))
	listed, selected := r.httpRoute("listed", paired), r.httpRoute("selected", paired).label("a: b")
	grpc := r.route(config.GRPCRoute, "rpc", `{matches: [{method: {service: echo.Echo}}], `+pair+`}`)
	r.Expect(r.step(0)).To(says("applies to no route", "useHeaderRoutes"))
	listed.expectAsApplied()
	r.spec().TrafficRouting.ALB = &v1alpha1.ALBTrafficRouting{}
	r.ok(r.step(0))
	r.expectEvent("RouteStepSkipped", "useHeaderRoutes")

	r.configure(`{httpRoutes: [{name: listed}, {name: listed, useHeaderRoutes: true}], httpRouteSelector: {matchLabels: {a: b}}, grpcRoute: rpc}`)
	r.ok(r.step(0))
	listed.expect("stable=100 canary=0", "beta: canary=1")
	selected.expectAsApplied()
	r.Expect(grpc.get().Object["spec"].(map[string]any)["rules"].([]any)[1]).To(HaveKeyWithValue("matches", ConsistOf(And(
		HaveKeyWithValue("method", HaveKeyWithValue("service", "echo.Echo")), HaveKeyWithValue("headers", HaveLen(1))))))
}

func TestAHeaderRuleIsAWholeCopy(t *testing.T) {
	r := newRig(t, `{httpRoute: web, allowNamedRuleCopies: true}`,
		`setHeaderRoute: {name: beta, match: [{headerName: x, headerValue: {exact: a}}, {headerName: z, headerValue: {regex: "b+"}}]}`)
	rule := `matches: [{path: {value: /%s}, method: GET, headers: [{name: tenant, value: t}], queryParams: [{name: q, value: v}]}],
		filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2}}}], timeouts: {request: 3s}, retry: {attempts: 2},
		backendRefs: [{name: stable, port: 80, weight: 100}, {name: canary, port: 81, weight: 0,
		filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: a, value: b}]}}]}]`
	web := r.httpRoute("web", `{`+fmt.Sprintf(rule, "a")+`}`, `{name: private, `+fmt.Sprintf(rule, "b")+`}`)
	r.ok(r.step(0))

	rules := web.rules()
	r.Expect(rules).To(HaveLen(4))
	for i, name := range []gatewayv1.SectionName{"beta", "beta-1"} {
		want := rules[i].DeepCopy()
		r.Expect(want.Retry).NotTo(BeNil())
		want.Name, want.BackendRefs = &name, want.BackendRefs[1:]
		want.BackendRefs[0].Weight = new(int32(1 + i))
		want.Matches[0].Headers = append(want.Matches[0].Headers,
			gatewayv1.HTTPHeaderMatch{Name: "x", Type: new(gatewayv1.HeaderMatchExact), Value: "a"},
			gatewayv1.HTTPHeaderMatch{Name: "z", Type: new(gatewayv1.HeaderMatchRegularExpression), Value: "b+"})
		r.Expect(rules[2+i]).To(Equal(*want))
	}
	r.Expect(r.events("NamedRuleCopied")).To(ConsistOf(says(`"beta-1"`, `"private"`)))

	web.patch(`[{op: replace, path: /spec/rules/0/timeouts/request, value: 9s}]`)
	r.ok(r.setWeight(0))
	r.Expect(web.rules()[2].Timeouts.Request).To(HaveValue(BeEquivalentTo("9s")))
}

func TestAPrefixIsLiteralAndAnchored(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("one", "prefix: v1.0"), header("two", "prefix: a+b"), header("three", "prefix: beta"))
	web := r.httpRoute("web", paired)
	r.ok(r.step(2))
	for i, c := range []struct{ yes, no string }{{"v1.0-x", "v1x0"}, {"a+b", "aab"}, {"beta1", "not-beta"}} {
		pattern := web.rules()[1+i].Matches[0].Headers[0].Value
		for _, re := range []*regexp.Regexp{regexp.MustCompile(pattern), regexp.MustCompile("^(?:" + pattern + ")$")} {
			r.Expect(re.MatchString(c.yes)).To(BeTrue(), "%s on %s", re, c.yes)
			r.Expect(re.MatchString(c.no)).To(BeFalse(), "%s on %s", re, c.no)
		}
	}
}

func TestABadHeaderStepWritesNothingAndBlocksNoAbort(t *testing.T) {
	t.Parallel()
	var nine []string
	for i := range 9 {
		nine = append(nine, pairedAt(fmt.Sprintf("/%d", i)))
	}
	for name, c := range map[string]struct {
		step, want string
		rules      []string
	}{
		"unclosed bracket": {header("beta", `regex: "[a"`), "not valid RE2", []string{paired}},
		"long value":       {header("beta", "exact: "+strings.Repeat("a", 4097)), "the limit is 4096", []string{paired}},
		"line break":       {header("beta", `exact: "a\n"`), "line break", []string{paired}},
		"bad header name":  {`setHeaderRoute: {name: beta, match: [{headerName: "a b", headerValue: {exact: a}}]}`, "not a valid header name", []string{paired}},
		"no value":         {`setHeaderRoute: {name: beta, match: [{headerName: x, headerValue: {}}]}`, "invalid header match type", []string{paired}},
		"too many rules":   {header("beta", "exact: a"), "18 rules, and the limit is 16", nine},
		"same value":       {header("beta", "exact: a"), `already matches header "x"`, []string{`{matches: [{headers: [{name: X, value: a}]}], ` + pair + `}`}},
		"other value":      {header("beta", "exact: a"), "another value", []string{`{matches: [{headers: [{name: x, value: b}]}], ` + pair + `}`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`, `setWeight: 20`, c.step)
			web := r.httpRoute("web", c.rules...)
			r.ok(r.setWeight(20))
			web.expectNoWrite(func() { r.Expect(r.step(1)).To(says(`header route "beta"`, c.want)) })
			r.expectEvent("RouteStepRefused", c.want)
			r.ok(r.setWeight(20))
			r.Expect(r.verify(20)).To(Equal(types.NotVerified))
			r.aborted().settle()
			web.expectAsApplied()
		})
	}
}

func TestAnInvalidRuleNameGivesAnUnnamedRule(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("My_Route", "exact: a"))
	web := r.httpRoute("web", paired)
	r.ok(r.step(0))
	web.expect("stable=100 canary=0", "canary=1")
	r.expectEvent("RuleUnnamed", "My_Route")
	web.expectNoWrite(func() { r.ok(r.setWeight(0)) })
	r.aborted().settle()
	web.expectAsApplied()
}

func TestUsersRulesKeepTheirPlacesAndNames(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("h1", "exact: a"), header("h2", "exact: b"), `setHeaderRoute: {name: h1}`)
	r.spec().TrafficRouting.ManagedRoutes = []v1alpha1.MangedRoutes{{Name: "h2"}, {Name: "h1"}}
	web := r.httpRoute("web", paired, `{name: h1, matches: [{queryParams: [{name: q, value: v}]}], backendRefs: [{name: search, port: 80}]}`)
	r.ok(r.step(0))
	r.expectEvent("RuleOutranked", `rule "h1-1" outranks rule "h1"`)
	web.patch(`[{op: add, path: /spec/rules/-, value: {matches: [{path: {value: /late}}], backendRefs: [{name: late, port: 80}]}}]`)
	web.expectNoWrite(func() { r.ok(r.setWeight(0)) })
	r.ok(r.step(1))
	web.expect("stable=100 canary=0", "h1: search=1", "h2: canary=2", "late=1", "h1-1: canary=1")
	r.ok(r.step(2))
	web.expect("stable=100 canary=0", "h1: search=1", "h2: canary=2", "late=1")
}

func TestHeaderRulesFollowTheCanarysPods(t *testing.T) {
	r := newRig(t, `httpRoute: web`, header("beta", "exact: a"), `pause: {}`)
	web := r.httpRoute("web", paired)
	r.pods("v2", 0)
	r.ok(r.removeRoutes(), r.step(0), r.setWeight(0))
	web.expectAsApplied()

	// The step's own call is long past when the pod arrives.
	r.ro.Status.CurrentStepIndex = new(int32(1))
	r.pods("v2", 1)
	r.endpoints("canary", "v2")
	r.reach(0)
	web.expect("stable=100 canary=0", "beta: canary=1")

	r.endpoints("canary")
	r.ok(r.setWeight(0))
	web.expectAsApplied()
	r.Expect(r.verify(0)).To(Equal(types.NotVerified), "nothing else would bring the controller back")

	r.endpoints("canary", "v2")
	r.reach(0)
	web.expect("stable=100 canary=0", "beta: canary=1")
}

func TestHeaderRulesStayAwayWhenStepsAreSkipped(t *testing.T) {
	t.Parallel()
	for name, skip := range map[string]func(*rig){
		"abort":          func(r *rig) { r.aborted() },
		"full promotion": func(r *rig) { r.ro.Status.PromoteFull = true },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
			web := r.httpRoute("web", paired)
			r.ok(r.step(0))
			skip(r)
			r.ok(r.removeRoutes())
			web.expectNoWrite(func() { r.ok(r.step(0), r.setWeight(0), r.removeRoutes()) })
			web.expectAsApplied()
		})
	}
}

func TestTheCommunityPluginsRulesAreAdopted(t *testing.T) {
	r := newRig(t, `httpRoute: web`, `setWeight: 20`, header("beta", "prefix: v1.0"), `pause: {}`, header("later", "exact: z"))
	const (
		weighted = `{backendRefs: [{name: stable, port: 80, weight: 60}, {name: canary, port: 80, weight: 30}, {name: old-experiment, port: 80, weight: 10}]}`
		theirs   = `matches: [{headers: [{name: x, type: RegularExpression, value: "v1.0.*"}]}], backendRefs: [{name: canary, port: 80, weight: 0}]`
		early    = `{matches: [{headers: [{name: x, value: z}]}], backendRefs: [{name: canary, port: 80, weight: 5}]}`
	)
	web := r.httpRoute("web", weighted, `{`+theirs+`}`, `{name: mine, `+theirs+`}`, early, `{name: beta, `+theirs+`}`).
		label(config.DefaultLabelKey + ": " + config.DefaultLabelValue)
	r.ro.Status.CurrentStepIndex = new(int32(2))
	r.ro.Status.Canary.Weights = &v1alpha1.TrafficWeights{Additional: []v1alpha1.WeightDestination{{ServiceName: "old-experiment", Weight: 10}}}
	r.ok(r.setWeight(20))
	web.expect("stable=80 canary=20", "beta: canary=1", "mine: canary=0", "canary=5")
	r.Expect(web.rules()[1].Matches[0].Headers[0].Value).To(Equal(`^v1\.0.*`))

	r.promoted().settle()
	web.expect("stable=100 canary=0", "mine: canary=0", "canary=5")
	r.Expect(web.inProgress()).To(BeFalse())
	r.expectEvent("RuleLeftAlone", `header route "later"`)
}

func TestOnlyACopyOfASourceRuleIsAdopted(t *testing.T) {
	t.Parallel()
	const (
		source = `{matches: [{path: {value: /a}, method: GET, headers: [{name: tenant, value: t}]}], timeouts: {request: 3s}, ` + pair + `}`
		canary = `, backendRefs: [{name: canary, port: 80}]}`
		both   = `headers: [{name: tenant, value: t}, {name: x, value: a}]`
	)
	for name, c := range map[string]struct {
		rule    string
		adopted bool
	}{
		"as v0.15 writes it":   {`{matches: [{path: {value: /a}, method: GET, ` + both + `}]` + canary, true},
		"as v0.10 writes it":   {`{matches: [{path: {value: /a}, headers: [{name: x, value: a}]}]` + canary, true},
		"another path":         {`{matches: [{path: {value: /preview}, headers: [{name: x, value: a}]}]` + canary, false},
		"another method":       {`{matches: [{path: {value: /a}, method: POST, ` + both + `}]` + canary, false},
		"a further header":     {`{matches: [{path: {value: /a}, headers: [{name: x, value: a}, {name: z, value: b}]}]` + canary, false},
		"a query of its own":   {`{matches: [{path: {value: /a}, method: GET, queryParams: [{name: q, value: v}], ` + both + `}]` + canary, false},
		"a timeout of its own": {`{timeouts: {request: 9s}, matches: [{path: {value: /a}, method: GET, ` + both + `}]` + canary, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`, header("beta", "exact: a"))
			web := r.httpRoute("web", source, c.rule)
			r.ok(r.step(0))
			r.aborted().settle()
			if c.adopted {
				web.expect("stable=100 canary=0")
			} else {
				web.expectAsApplied()
			}
		})
	}
}

func TestNothingPointsAtACanaryThatAStepScalesAway(t *testing.T) {
	t.Parallel()
	const scaled = `setCanaryScale: {replicas: 1}`
	for name, c := range map[string]struct {
		weight int32
		steps  []string
	}{
		"matchTrafficWeight at weight 0": {0, []string{scaled, `setCanaryScale: {matchTrafficWeight: true}`}},
		"no replicas":                    {0, []string{scaled, `setCanaryScale: {replicas: 0}`}},
		"back to weight 0":               {20, []string{`setWeight: 20`, `setWeight: 0`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`, append([]string{header("beta", "exact: a")}, c.steps...)...)
			web := r.httpRoute("web", paired)
			r.ro.Status.CurrentStepIndex = new(int32(1))
			r.ok(r.setWeight(c.weight))
			r.Expect(web.rules()).To(HaveLen(2))
			// The controller asks for the previous weight for as long as the pod is there.
			r.ro.Status.CurrentStepIndex = new(int32(2))
			r.ok(r.setWeight(c.weight))
			web.expectAsApplied()
		})
	}
}

func TestAnAbortTidiesUpAfterTheCommunityPlugin(t *testing.T) {
	r := newRig(t, `httpRoute: web`, `setWeight: 20`, header("beta", "exact: a"))
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80, weight: 80}, {name: canary, port: 80, weight: 20}]}`,
		`{name: beta, matches: [{headers: [{name: x, value: a}]}], backendRefs: [{name: canary, port: 80}]}`).
		label(config.DefaultLabelKey + ": " + config.DefaultLabelValue)
	r.ok(r.aborted().removeRoutes())
	web.expect("stable=100 canary=0")
	r.Expect(web.inProgress()).To(BeFalse())
}
