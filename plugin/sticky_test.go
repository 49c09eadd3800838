package plugin_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/plugin/config"
)

const (
	byHeader  = `{httpRoute: web, sticky: {by: {header: X-User}}}`
	anyCookie = `{httpRoute: web, sticky: {cookie: {anyGateway: true}}}`
)

// firstPin returns the regex of the first rule that was added to the route.
func (rt *route) firstPin() string { return rt.rules()[1].Matches[0].Headers[0].Value }

func TestPinsFollowTheWeightAndComeAfterHeaderRules(t *testing.T) {
	r := newRig(t, byHeader, `setWeight: 10`, header("beta", "exact: a"), `setWeight: 100`)
	web := r.httpRoute("web", paired)
	web.expectNoWrite(func() { r.ok(r.setWeight(0)) })
	r.ok(r.setWeight(10))
	web.expect("stable=90 canary=10", "sticky: canary=1", "sticky-1: stable=2")
	web.expectNoWrite(func() { r.ok(r.setWeight(10), r.removeRoutes()) })
	r.ok(r.step(1))
	web.expect("stable=90 canary=10", "beta: canary=3", "sticky: canary=1", "sticky-1: stable=2")
	r.ok(r.setWeight(100))
	web.expect("stable=0 canary=100", "beta: canary=3")
}

func TestEveryWayBackRemovesThePinsInItsFirstWrite(t *testing.T) {
	t.Parallel()
	for name, back := range map[string]func(*rig){
		"abort":                   func(r *rig) { r.aborted() },
		"rollback":                func(r *rig) { r.rolledBack() },
		"new revision":            func(r *rig) { r.ro.Status.CurrentPodHash = "v3" },
		"abort without the key":   func(r *rig) { r.aborted().configure(`{httpRoute: web}`) },
		"abort with a broken key": func(r *rig) { r.aborted().configure(`{httpRoute: web, sticky: yes}`) },
	} {
		for mode, settings := range map[string]string{"by": byHeader, "cookie": anyCookie} {
			t.Run(name+" "+mode, func(t *testing.T) {
				r := newRig(t, settings, `setWeight: 10`)
				web := r.httpRoute("web", paired)
				r.ok(r.setWeight(10))
				r.Expect(web.rules()).To(HaveLen(3))
				back(r)
				r.ok(r.removeRoutes())
				web.expectAsApplied()
			})
		}
	}
}

func TestAllRoutesOfAnAttemptChooseTheSameClientsAndARetryOthers(t *testing.T) {
	r := newRig(t, `{httpRoutes: [{name: web}, {name: api}], sticky: {by: {cookie: id}}}`, `setWeight: 10`)
	web, api := r.httpRoute("web", paired), r.httpRoute("api", paired)
	var seen []string
	for attempt := range 3 {
		r.ro.Status.Abort, r.ro.Status.AbortedAt = false, nil
		r.ok(r.setWeight(10))
		first := web.firstPin()
		r.Expect(seen).NotTo(ContainElement(first))
		seen = append(seen, first)
		// Neither a sync nor a canary that is away for a moment is a new attempt.
		api.sync()
		r.ok(r.setWeight(0), r.setWeight(10))
		r.Expect([]string{web.firstPin(), api.firstPin()}).To(HaveEach(first))

		r.aborted().ro.Status.AbortedAt = &metav1.Time{Time: time.Unix(int64(1e9+attempt), 0)}
		r.settle()
	}
}

func TestTheCookieJoinsTheUsersFilterAndLeavesItAsItWas(t *testing.T) {
	r := newRig(t, `{httpRoute: web, canaryBackend: onDemand, sticky: {cookie: {anyGateway: true, name: side, lifetime: 2h, path: /shop, `+
		`domain: example.com, secure: true, sameSite: strict}}}`, `setWeight: 10`, header("beta", "exact: a"), `setWeight: 25`)
	web := r.httpRoute("web", `{backendRefs: [{name: stable, port: 80, filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: A, value: b}]}}]}]}`)
	r.ok(r.setWeight(10), r.step(1), r.setWeight(25))
	web.expect("stable=75 canary=25", "beta: canary=3", "sticky: canary=1", "sticky-1: stable=4", "sticky-2: stable=54610 canary=10922")
	added := func(rule, ref int) []gatewayv1.HTTPHeader {
		return web.rules()[rule].BackendRefs[ref].Filters[0].ResponseHeaderModifier.Add
	}
	own := gatewayv1.HTTPHeader{Name: "A", Value: "b"}
	r.Expect(added(0, 1)).To(HaveExactElements(own, And(HaveField("Name", BeEquivalentTo("Set-Cookie")),
		HaveField("Value", MatchRegexp(`^side=tw-\w+-canary; Path=/shop; Domain=example.com; Max-Age=7200; HttpOnly; Secure; SameSite=Strict$`)))))
	r.Expect(added(4, 0)).To(Equal(added(0, 0)))
	r.Expect(added(1, 0)).To(HaveExactElements(own), "a tester must not be pinned to the canary")
	r.aborted().settle()
	web.expectAsApplied()
}

func TestWhatCannotBeStickyIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	const other = `backendRefs: [{name: other, port: 80}]`
	paths := func(n int) (rules []string) {
		for i := range n {
			rules = append(rules, pairedAt(fmt.Sprint("/", i)))
		}
		return rules
	}
	for name, c := range map[string]struct {
		settings     string
		steps, rules []string
		want         string
	}{
		"too many rules":          {byHeader, nil, paths(6), "18 rules"},
		"too many at a late step": {anyCookie, []string{`setWeight: 20`, `setWeight: 30`}, paths(4), "20 rules"},
		"header matched":          {byHeader, nil, []string{`{matches: [{headers: [{name: x-user, value: a}]}], ` + pair + `}`}, `already matches header "X-User"`},
		"third backend":           {byHeader, nil, []string{`{backendRefs: [{name: stable, port: 80}, {name: canary, port: 80, weight: 0}, {name: old, port: 80}]}`}, `backend "old"`},
		"named rule":              {byHeader, nil, []string{`{name: guarded, ` + pair + `}`}, "allowNamedRuleCopies"},
		"a neighbour's requests":  {byHeader, nil, []string{paired, `{matches: [{queryParams: [{name: a, value: b}]}], ` + other + `}`}, "take requests from rules[1]"},
		"unknown gateway":         {`{httpRoute: web, sticky: {cookie: {}}}`, nil, []string{paired}, "use sticky.by"},
		"cookies replaced": {anyCookie, nil, []string{`{filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {remove: [set-cookie]}}], ` + pair + `}`},
			"already changes Set-Cookie"},
		"mirror":         {byHeader, []string{mirror(50, `method: {exact: GET}`)}, []string{paired}, "mirror in steps[1]"},
		"experiment":     {byHeader, []string{`experiment: {templates: [{name: a, specRef: canary, weight: 5}]}`}, []string{paired}, "experiment in steps[1]"},
		"falling weight": {anyCookie, []string{`setWeight: 0`}, []string{paired}, "from 10 to 0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.settings, slices.Concat([]string{`setWeight: 10`}, c.steps)...)
			web := r.httpRoute("web", c.rules...)
			web.expectNoWrite(func() { r.Expect(r.setWeight(10)).To(says(c.want)) })
			r.expectEvent("", c.want)
			r.aborted().settle()
		})
	}
}

func TestAPinMayNotTieWithARuleOfAnotherRoute(t *testing.T) {
	r := newRig(t, byHeader, `setWeight: 10`)
	web := r.httpRoute("web", paired)
	r.httpRoute("tenant", `{matches: [{headers: [{name: tenant, value: a}]}], backendRefs: [{name: other, port: 80}]}`).patch(`spec: {hostnames: [web.example.com]}`)
	web.expectNoWrite(func() { r.Expect(r.setWeight(10)).To(says("take requests from", "/tenant")) })
}

func TestTheGatewaysCookieIsRefusedForGRPC(t *testing.T) {
	r := newRig(t, `{grpcRoute: web, sticky: {cookie: {anyGateway: true}}}`, `setWeight: 10`)
	r.route(config.GRPCRoute, "web", paired).expectNoWrite(func() { r.Expect(r.setWeight(10)).To(says("gRPC", "sticky.by")) })
}

func TestTheExampleOfACanaryByCookieTakesOnlyThatCookie(t *testing.T) {
	r := newRig(t, "")
	web := r.createExample("../examples/canary-by-cookie.yaml")[0]
	r.ro.Status.StableRS, r.ro.Status.CurrentPodHash = "v1", "v2"
	r.pods("v2", 1)
	r.ensureGateway("gateway")
	r.ok(r.step(1))
	for cookies, want := range map[string]bool{
		"canary=always": true, "a=b; canary=always": true, "canary=always; a=b": true,
		"canary=never": false, "notcanary=always": false, "canary=always2": false, "a=canary=always": false,
	} {
		r.Expect(regexp.MatchString(web.firstPin(), cookies)).To(Equal(want), cookies)
	}
}
