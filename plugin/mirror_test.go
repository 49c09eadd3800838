package plugin_test

import (
	"fmt"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

const mirrorAllowed = `{httpRoute: web, allowMirror: true}`

func mirror(percent int, match string) string {
	return fmt.Sprintf(`setMirrorRoute: {name: shadow, percentage: %d, match: [{%s}]}`, percent, match)
}

func TestAMirrorFollowsItsStepsAndTheWeights(t *testing.T) {
	const get = `method: {exact: GET}`
	r := newRig(t, mirrorAllowed, mirror(50, get), mirror(0, get), `setMirrorRoute: {name: shadow, match: [{`+get+`}]}`, `setMirrorRoute: {name: shadow}`)
	r.store()
	web := r.httpRoute("web", paired)
	r.ok(r.step(0))
	web.expect("stable=100 canary=0", "shadow: stable=100 canary=0")
	rules := web.rules()
	r.Expect(rules[0].Filters).To(BeEmpty())
	r.Expect(rules[1].Matches).To(ConsistOf(HaveField("Method", HaveValue(Equal(gatewayv1.HTTPMethodGet)))))
	r.Expect(rules[1].Filters).To(ConsistOf(HaveField("RequestMirror", And(
		HaveField("BackendRef.Name", BeEquivalentTo("canary")), HaveField("Percent", HaveValue(BeEquivalentTo(50)))))))

	r.ok(r.setWeight(30))
	web.expect("stable=70 canary=30", "shadow: stable=70 canary=30")
	web.expectNoWrite(func() { r.ok(r.step(0), r.setWeight(30)) })

	r.ok(r.step(1))
	web.expect("stable=70 canary=30")
	r.ok(r.step(2))
	r.Expect(web.rules()[1].Filters[0].RequestMirror.Percent).To(BeNil())
	r.ok(r.step(3), r.setWeight(0))
	web.expectAsApplied()
}

func TestAUsersOwnMirrorRuleSurvivesAnAbort(t *testing.T) {
	r := newRig(t, mirrorAllowed, mirror(50, `method: {exact: GET}`))
	web := r.httpRoute("web", `{name: shadow, filters: [{type: RequestMirror, requestMirror: {backendRef: {name: canary, port: 80}}}], `+pair+`}`)
	r.aborted().settle()
	web.expectAsApplied()
}

func TestMirrorMatchesAreNarrowedToTheirSources(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		match string
		rules []string
		want  [][]string
	}{
		"method":          {`method: {regex: "P(OS|U)T"}`, []string{paired, pairedAt("/api")}, [][]string{{"POST /", "PUT /"}, {"POST /api", "PUT /api"}}},
		"path of another": {`path: {prefix: /api/x}`, []string{paired, pairedAt("/api")}, [][]string{{" /api/x"}}},
		"path over two":   {`path: {prefix: /a}, method: {exact: GET}`, []string{paired, pairedAt("/a/b"), pairedAt("/c")}, [][]string{{"GET /a"}, {"GET /a/b"}}},
		"everything": {`path: {prefix: /}`, []string{paired},
			[][]string{{"GET /", "HEAD /", "POST /", "PUT /", "DELETE /", "OPTIONS /", "TRACE /", "PATCH /"}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, mirrorAllowed, mirror(100, c.match))
			web := r.httpRoute("web", c.rules...)
			r.ok(r.step(0))
			var got [][]string
			for _, rule := range web.rules()[len(c.rules):] {
				var matches []string
				for _, m := range rule.Matches {
					var method gatewayv1.HTTPMethod
					if m.Method != nil {
						method = *m.Method
					}
					matches = append(matches, fmt.Sprintf("%s %s", method, *m.Path.Value))
				}
				got = append(got, matches)
			}
			r.Expect(got).To(Equal(c.want))
		})
	}
}

func TestAMirrorThatWouldChangeLiveTrafficIsRefused(t *testing.T) {
	t.Parallel()
	const (
		get   = `method: {exact: GET}`
		other = `backendRefs: [{name: other, port: 80}]`
	)
	for name, c := range map[string]struct {
		step, want string
		rules      []string
	}{
		"query rule":  {mirror(100, get), `take requests from rule "search"`, []string{paired, `{name: search, matches: [{queryParams: [{name: q, value: v}]}], ` + other + `}`}},
		"longer path": {mirror(100, `path: {prefix: /admin/x}`), "take requests from rules[1]", []string{paired, `{matches: [{path: {value: /admin}}], ` + other + `}`}},
		"named rule":  {mirror(100, get), "allowNamedRuleCopies", []string{`{name: private, ` + pair + `}`}},
		"regex path":  {mirror(100, `path: {regex: "/a.*"}`), "regex path", []string{paired}},
		"bad path":    {mirror(100, `path: {prefix: "a//b"}`), "not a valid path", []string{paired}},
		"no overlap":  {mirror(100, `path: {prefix: /b}`), "matches no request", []string{pairedAt("/a")}},
		"percentage":  {mirror(101, get), "from 0 to 100", []string{paired}},
		"rewrite": {mirror(100, `path: {prefix: /a/b}`), "rewrites its path prefix", []string{
			`{matches: [{path: {value: /a}}], filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}], ` + pair + `}`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, mirrorAllowed, c.step)
			web := r.httpRoute("web", c.rules...)
			web.expectNoWrite(func() { r.Expect(r.step(0)).To(says(`mirror route "shadow"`, c.want)) })
			r.expectEvent("RouteStepRefused", c.want)
		})
	}
}

func TestAMirrorTakesNothingFromHeaderRulesOrOtherRoutes(t *testing.T) {
	r := newRig(t, `{httpRoute: web, allowMirror: true, allowNamedRuleCopies: true}`, header("beta", "exact: a"), mirror(100, `method: {exact: GET}`))
	web := r.httpRoute("web", `{name: main, `+pair+`}`)
	r.ok(r.step(0))
	r.Expect(r.step(1)).To(says(`take requests from header route "beta"`))

	r.setSteps(mirror(100, `path: {prefix: /shop/cart}`))
	shop := r.httpRoute("shop", `{matches: [{path: {value: /shop}}], backendRefs: [{name: shop, port: 80}]}`)
	r.ok(r.step(0))
	web.expect("main: stable=100 canary=0", "shadow: stable=100 canary=0")
	shop.patch(`spec: {hostnames: [web.example.com]}`)
	r.Expect(r.step(0)).To(says("take requests from rules[0] of HTTPRoute " + r.ns + "/shop"))
	web.expectAsApplied()
}

func TestMirroringNeedsTheGatewayClassToListIt(t *testing.T) {
	r := newRig(t, `httpRoute: web`, mirror(100, `method: {exact: GET}`), mirror(50, `method: {exact: GET}`))
	web := r.httpRoute("web", paired)
	list := func(features string) { r.gateway("gw", features) }
	list("")
	web.expectNoWrite(func() {
		r.Expect(r.step(0)).To(says("does not list HTTPRouteRequestMirror", "allowMirror: true"))
	})
	list(`{"name": "HTTPRouteRequestMirror"}`)
	r.ok(r.step(0))
	r.Expect(web.rules()).To(HaveLen(2))
	r.Expect(r.step(1)).To(says("does not list HTTPRouteRequestPercentageMirror"))
	list(`{"name": "HTTPRouteRequestMirror"}, {"name": "HTTPRouteRequestPercentageMirror"}`)
	r.ok(r.step(1))
}

func TestAMirrorStepThatIstioCarriesOutStopsNothing(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"the gateway cannot mirror": `httpRoute: web`, "no HTTPRoute": `grpcRoute: web`} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, settings, mirror(50, `method: {exact: GET}`))
			r.spec().TrafficRouting.Istio = &v1alpha1.IstioTrafficRouting{VirtualService: &v1alpha1.IstioVirtualService{Name: "mesh"}}
			r.httpRoute("web", paired)
			r.route("GRPCRoute", "web", paired)
			r.ok(r.step(0), r.setWeight(20))
			r.Expect(r.verify(20)).To(Equal(types.Verified))
			r.expectEvent("RouteStepSkipped", `mirror route "shadow"`, "other traffic router")
		})
	}
}
