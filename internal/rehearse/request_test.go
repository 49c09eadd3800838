package rehearse_test

import (
	"fmt"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/rehearse"
	"github.com/trueweight/trueweight/suites/traffic"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(text), &value)).To(Succeed())
	return value
}

// table names its routes A, B and so on. They are on the host h unless they say otherwise.
func table(t *testing.T, protocol traffic.Protocol, specs ...string) (routes rehearse.Table) {
	for i, text := range specs {
		spec := parse[gatewayv1.HTTPRouteSpec](t, "{"+text+"}")
		if spec.Hostnames == nil && protocol != traffic.TCP {
			spec.Hostnames = []gatewayv1.Hostname{"h"}
		}
		routes = append(routes, rehearse.TableRoute{HTTPRoute: &gatewayv1.HTTPRoute{Spec: spec}, Protocol: protocol, Title: string(rune('A' + i))})
	}
	return routes
}

func rules(matches ...string) string {
	return "rules: [{matches: [{" + strings.Join(matches, "}]}, {matches: [{") + "}]}]"
}

func regexPath(pattern string) string {
	return fmt.Sprintf("path: {type: RegularExpression, value: '%s'}", pattern)
}

func describeRequest(request traffic.Request, err error) string {
	if err != nil {
		return err.Error()
	}
	return request.Host + " " + request.String()
}

func TestOneMatch(t *testing.T) {
	for match, want := range map[string]string{
		"":                                       "h GET /",
		"path: {value: /shop/}":                  "h GET /shop/",
		"path: {type: Exact, value: /a%20b}":     "h GET /a%20b",
		"method: DELETE":                         "h DELETE /",
		"headers: [{name: x-team, value: red}]":  `h GET / with "X-Team: red"`,
		"queryParams: [{name: q, value: 'a&b'}]": "h GET /?q=a%26b",

		regexPath(`^/users/\d{3,}/(posts|likes)$`): "h GET /users/111/posts",
		regexPath(`/v[0-9]+/[^/]+\.json`):          "h GET /v1/a.json",
		regexPath(`(?i)/api(/.*)?`):                "h GET /api/a",
		regexPath(`.*`):                            "no plain path was found that it matches",
		regexPath(`/(?!admin).*`):                  "no plain path was found that it matches",
		regexPath(`/a b`):                          "no plain path was found that it matches",
		regexPath(`/a/\.\./b`):                     "no plain path was found that it matches",

		"headers: [{name: Cookie, type: RegularExpression, value: '(^|; )beta=(1|yes)'}]": `h GET / with "Cookie: beta=1"`,
		`headers: [{name: A, type: RegularExpression, value: 'a\r\nB: c'}]`:               "no value was found for its header A",
		"headers: [{name: host, value: other}]":                                           "the header Host cannot be chosen freely",
		"queryParams: [{name: q, type: RegularExpression, value: '^$'}]":                  "no value was found for its query parameter q",
		"method: HEAD": "the answer to a HEAD request does not say which pod gave it",
	} {
		NewWithT(t).Expect(describeRequest(table(t, traffic.HTTP, rules(match)).Request(rehearse.Place{}))).To(Equal(want), match)
	}
}

func TestEachRequestGoesToItsOwnRule(t *testing.T) {
	const web, call = traffic.HTTP, traffic.GRPC
	for name, tc := range map[string]struct {
		protocol     traffic.Protocol
		routes, want []string
	}{
		"an exact path inside a prefix": {web, []string{rules("path: {value: /a}", "path: {type: Exact, value: /a}")}, []string{"h GET /a/rehearsal", "h GET /a"}},
		"a method":                      {web, []string{rules("", "method: GET")}, []string{"h POST /", "h GET /"}},
		"whole segments":                {web, []string{rules("path: {value: /ab}", "path: {value: /a}")}, []string{"h GET /ab", "h GET /a"}},
		"the first of two equal rules":  {web, []string{rules("", "")}, []string{"h GET /", "A rule 1 may take its requests"}},
		"two matches of one rule":       {web, []string{"rules: [{matches: [{}, {method: GET}]}]"}, []string{"h GET /", "h GET /"}},
		"equal rules of two routes":     {web, []string{"rules: [{name: x}]", "rules: [{}]"}, []string{"B rule 1 may take its requests", "A rule x may take its requests"}},
		"a second hostname":             {web, []string{"hostnames: [h, i], rules: [{}]", "rules: [{}]"}, []string{"i GET /", "A rule 1 may take its requests"}},
		"a wildcard":                    {web, []string{"hostnames: ['*.h'], rules: [{}]", "hostnames: [a.h], rules: [{}]"}, []string{"rehearsal.h GET /", "a.h GET /"}},
		"regexes that overlap":          {web, []string{rules(regexPath("/[a-z]"), regexPath("/a"))}, []string{"h GET /b", "A rule 1 may take its requests"}},
		"a regex before a prefix":       {web, []string{rules("", regexPath("/x.*"))}, []string{"h GET /", "h GET /xa"}},
		"gRPC": {
			call, []string{rules("", "path: {value: /shop.Cart/}", "path: {value: /shop.Cart/Add}", regexPath(`/pay\..+/Get.*`))},
			[]string{"h gRPC /rehearsal/rehearsal", "h gRPC /shop.Cart/rehearsal", "h gRPC /shop.Cart/Add", "h gRPC /pay.a/Geta"},
		},
		"TCP": {traffic.TCP, []string{"rules: [{}, {}]"}, []string{" GET /", "A rule 1 may take its requests"}},
	} {
		routes := table(t, tc.protocol, tc.routes...)
		var got []string
		for _, at := range routes.Places() {
			got = append(got, describeRequest(routes.Request(at)))
		}
		NewWithT(t).Expect(got).To(Equal(tc.want), name)
	}
}

func TestHeaderSteps(t *testing.T) {
	g := NewWithT(t)
	routes := table(t, traffic.HTTP, rules("headers: [{name: Team, value: red}]", "headers: [{name: Team, value: red}, {name: Taken, value: x}]"))
	for match, want := range map[string]string{
		"{headerName: x-beta, headerValue: {exact: 'yes'}}":     `h GET / with "Team: red", "X-Beta: yes"`,
		"{headerName: X-Beta, headerValue: {prefix: 'v1.0|b'}}": `h GET / with "Team: red", "X-Beta: v1.0|ba"`,
		`{headerName: X-Beta, headerValue: {regex: '^u-\d+$'}}`: `h GET / with "Team: red", "X-Beta: u-1"`,
		"{headerName: Team, headerValue: {exact: blue}}":        "no request was found that both the rule and the step match",
		"{headerName: Taken, headerValue: {exact: x}}":          "A rule 2 may take its requests",
	} {
		step := parse[rolloutsv1.SetHeaderRoute](t, "match: ["+match+"]")
		request, err := routes.WithHeaders(rehearse.Place{}, step)
		g.Expect(describeRequest(request, err)).To(Equal(want))
		g.Expect(rehearse.Diverts(step, request)).To(Equal(err == nil))
		g.Expect(rehearse.Diverts(step, traffic.Request{Header: map[string]string{"Team": "red", "X-Beta": "other"}})).To(BeFalse())
	}
}

func TestMirrorSteps(t *testing.T) {
	routes := table(t, traffic.HTTP, rules("path: {value: /api}", "path: {value: /api/admin}"))
	for match, want := range map[string]string{
		"method: {exact: POST}":        "h POST /api",
		"path: {prefix: /}":            "h GET /api",
		"path: {exact: /api/cart}":     "h GET /api/cart",
		"headers: {x-a: {exact: b}}":   `h GET /api with "X-A: b"`,
		"path: {prefix: /api/admin/x}": "A rule 2 may take its requests",
		"path: {prefix: /other}":       "no request was found that both the rule and the step match",
	} {
		NewWithT(t).Expect(describeRequest(routes.Mirrored(rehearse.Place{}, parse[rolloutsv1.RouteMatch](t, match)))).To(Equal(want), match)
	}
}
