package manifest_test

import (
	"testing"

	. "github.com/onsi/gomega"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/manifest"
)

func TestAListenerTakesWhatTheGatewayAPISays(t *testing.T) {
	selecting := func(labels string) string {
		return "protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {" + labels + "}}}}"
	}
	for name, tc := range map[string]struct {
		listener, kind string
		host           gatewayv1.Hostname
		want           manifest.Fit
	}{
		"a hostname":                     {"protocol: HTTP, hostname: a.example", "HTTPRoute", "a.example", manifest.Fits},
		"a hostname in another case":     {"protocol: HTTP, hostname: a.example", "HTTPRoute", "A.example", manifest.OtherHost},
		"a gateway's own protocol":       {"protocol: example.com/h3", "HTTPRoute", "", manifest.Fits},
		"its own protocol, other kinds":  {"protocol: example.com/h3, allowedRoutes: {kinds: [{kind: GRPCRoute}]}", "HTTPRoute", "", manifest.OtherKind},
		"a waypoint":                     {"protocol: HBONE", "HTTPRoute", "", manifest.Fits},
		"a misspelt protocol":            {"protocol: http", "HTTPRoute", "", manifest.OtherKind},
		"TCP behind terminated TLS":      {"protocol: TLS, tls: {mode: Terminate}", "TCPRoute", "", manifest.Fits},
		"TCP behind passthrough":         {"protocol: TLS, tls: {mode: Passthrough}", "TCPRoute", "", manifest.OtherKind},
		"TLS behind passthrough":         {"protocol: TLS, tls: {mode: Passthrough}", "TLSRoute", "", manifest.Fits},
		"TCP behind HTTPS":               {"protocol: HTTPS", "TCPRoute", "", manifest.OtherKind},
		"UDP":                            {"protocol: UDP", "UDPRoute", "", manifest.Fits},
		"TCP on UDP":                     {"protocol: UDP", "TCPRoute", "", manifest.OtherKind},
		"unknown labels":                 {selecting("team: a"), "HTTPRoute", "", manifest.Fits},
		"unknown labels, the wrong name": {selecting("team: a, kubernetes.io/metadata.name: other"), "HTTPRoute", "", manifest.OtherNamespace},
		"no selector":                    {"protocol: HTTP, allowedRoutes: {namespaces: {from: Selector}}", "HTTPRoute", "", manifest.OtherNamespace},
	} {
		g, route := NewWithT(t), manifest.Applicant{Kind: tc.kind, Namespace: "shop"}
		if tc.host != "" {
			route.Hostnames = []gatewayv1.Hostname{tc.host}
		}
		var listeners []gatewayv1.Listener
		g.Expect(yaml.UnmarshalStrict([]byte("[{"+tc.listener+"}]"), &listeners)).To(Succeed(), name)
		nearest, fit := manifest.Attach(route, gatewayv1.ParentReference{Name: "edge"}, listeners, nil)
		g.Expect(nearest).To(HaveLen(1), name)
		g.Expect(fit).To(Equal(tc.want), name)
	}
}
