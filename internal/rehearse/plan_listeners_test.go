package rehearse_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/rehearse"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

const shopParent = "[{namespace: edge, name: public}]"

// onEdge returns changes that add the shop's Gateway to its manifests, and then the others.
func onEdge(t *testing.T, changes ...string) []string {
	t.Helper()
	edge, err := os.ReadFile("testdata/edge.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return append([]string{"apiVersion: v1", string(edge) + "---\napiVersion: v1"}, changes...)
}

func section(name string) string {
	return "[{namespace: edge, name: public, sectionName: " + name + "}]"
}

func allowed(l gatewayv1.Listener) []string {
	return l.AllowedRoutes.Namespaces.Selector.MatchExpressions[0].Values
}

func TestARouteIsOnTheListenersThatTakeIt(t *testing.T) {
	g, p := NewWithT(t), shop(t, onEdge(t)...)
	g.Expect(p.Listeners).To(HaveExactElements(And(
		HaveField("Protocol", gatewayv1.HTTPSProtocolType), HaveField("Hostname", HaveValue(BeEquivalentTo("*.example.com.l0.site.test"))),
		WithTransform(allowed, ContainElement("site")))))
	g.Expect(p.Routes[0].Sections).To(HaveExactElements(p.Listeners[0].Name, BeEmpty()))
	g.Expect(p.Routes[0].Refusal).To(BeEmpty())
	g.Expect(p.Targets).To(HaveEach(And(HaveField("Request.Secure", true), HaveField("Request.Host", "shop.example.com.l0.site.test"))))
	g.Expect(p.Alone).To(BeTrue())

	p = shop(t, onEdge(t, shopParent, section("web"))...)
	g.Expect(p.Listeners).To(BeEmpty(), "the cell's own listener takes any hostname too")
	g.Expect(p.Targets).To(HaveEach(HaveField("Request.Secure", false)))
	g.Expect(p.Alone).To(BeFalse())
}

func TestRequestsGoToAHostThatBothTheRouteAndItsListenerServe(t *testing.T) {
	var many []string
	for i := range 15 {
		many = append(many, fmt.Sprintf("shop-%d.example.org", i))
	}
	for hostnames, want := range map[string]string{
		"[shop.example.org, shop.example.com]": `shop\.example\.com`,
		"[]":                                   `\w+\.example\.com`,
		`["*.com"]`:                            `\w+\.example\.com`,
		"[" + strings.Join(many, ", ") + ", last.example.com]": `last\.example\.com`,
	} {
		g, p := NewWithT(t), shop(t, onEdge(t, "[shop.example.com]", hostnames)...)
		g.Expect(p.Targets[0].Request.Host).To(MatchRegexp(`^%s\.l0\.site\.test$`, want))
		g.Expect(len(p.Routes[0].Spec.Hostnames)).To(BeNumerically("<=", 16))
	}
}

func TestAMoreSpecificListenerComesAlong(t *testing.T) {
	p := shop(t, onEdge(t, shopParent, section("secure"), "[shop.example.com]", "[admin.example.com]")...)
	NewWithT(t).Expect(p.Listeners).To(HaveExactElements(
		HaveField("Name", BeEquivalentTo("secure-0-site")), And(HaveField("Name", BeEquivalentTo("admin-1-site")), WithTransform(allowed, Not(ContainElement("site"))))))
}

func TestARouteThatItsGatewayRefusesIsRefusedInTheCell(t *testing.T) {
	for want, changes := range map[string][]string{
		"its listener secure allows no routes from namespace shop": {shopParent, section("secure"), "labels: {team: retail}", "labels: {team: other}"},
		"its listener web allows no routes from namespace shop":    {shopParent, section("web"), "from: All", "from: Same"},
		"its listener secure serves only *.example.com":            {shopParent, section("secure"), "[shop.example.com]", "[example.com]"},
		"its listener database takes no HTTPRoute":                 {shopParent, section("database")},
		"its listener web takes no HTTPRoute":                      {shopParent, section("web"), "from: All}", "from: All}, kinds: [{kind: GRPCRoute}]"},
		"it has no listener with the sectionName":                  {shopParent, "[{namespace: edge, name: public}, {namespace: edge, name: public, sectionName: https}]"},
		"it has no listener with the sectionName and port":         {shopParent, "[{namespace: edge, name: public, port: 8080}]"},
	} {
		g, p := NewWithT(t), shop(t, onEdge(t, changes...)...)
		g.Expect(p.Routes[0].Refusal).To(HavePrefix("Gateway edge/public refuses HTTPRoute shop/checkout: " + want))
		if strings.Contains(want, "allows no") {
			g.Expect(p.Listeners).To(ConsistOf(WithTransform(allowed, Not(ContainElement("site")))), want)
			g.Expect(p.Routes[0].Sections).To(ConsistOf(p.Listeners[0].Name), want)
		}
	}
}

func TestANamespaceThatIsNotInTheManifestsMayHaveAnyLabelButAnotherName(t *testing.T) {
	g, absent := NewWithT(t), []string{shopParent, section("secure"), "{name: shop, labels", "{name: other, labels"}
	p := shop(t, onEdge(t, absent...)...)
	g.Expect(p.Routes[0].Refusal).To(BeEmpty())
	g.Expect(p.Notes).To(ContainElement(HavePrefix("Not covered: whether the listener secure of Gateway edge/public selects Namespace shop")))
	byName := append(absent, "matchLabels: {team: retail}", "matchLabels: {kubernetes.io/metadata.name: other}")
	g.Expect(shop(t, onEdge(t, byName...)...).Routes[0].Refusal).To(ContainSubstring("allows no routes"))
}

const backendTLS = `apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {namespace: shop, name: checkout}
spec:
  targetRefs: [{group: "", kind: Service, name: checkout-stable}]
  validation: {hostname: checkout.internal, wellKnownCACertificates: System}
---
apiVersion: v1`

func TestABackendTLSPolicyTrustsThePods(t *testing.T) {
	g, p := NewWithT(t), shop(t, "apiVersion: v1", backendTLS)
	g.Expect(p.Objects).To(ContainElements(
		WithTransform(asJSON, ContainSubstring(`"validation":{"caCertificateRefs":[{"group":"","kind":"ConfigMap","name":"trueweight-backend"}],"hostname":"checkout.internal"}`)),
		WithTransform(asJSON, MatchRegexp(`"name":"trueweight-backend","namespace":"site".*"ca.crt"`))))
	g.Expect(p.Rollout.Spec.Template.Spec.Containers[0].Args).To(ContainElement(HavePrefix("--certificate=")))
}

func TestACellThatTakesNoCertificatesSaysWhatItLeavesUntried(t *testing.T) {
	g, site := NewWithT(t), rehearse.Anywhere(4)
	site.Has = func(f feature.Feature) bool { return f != feature.HTTPS }
	p, err := planAt(t, site, shopFile, onEdge(t, "apiVersion: v1", backendTLS)...)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.Listeners).To(ConsistOf(HaveField("Protocol", gatewayv1.HTTPProtocolType)))
	g.Expect(p.Targets).To(HaveEach(HaveField("Request.Secure", false)))
	g.Expect(p.Notes).To(ContainElements(ContainSubstring("secure of Gateway edge/public does not terminate TLS"), HavePrefix("Left out: BackendTLSPolicy")))
}

func TestPassthroughOnThePortOfAnHTTPSListenerIsNotTerminated(t *testing.T) {
	p := shop(t, onEdge(t, "{name: database, port: 5432, protocol: TCP,", "{name: pass, port: 443, protocol: TLS, tls: {mode: Passthrough},",
		"apiVersion: v1", `apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {namespace: shop, name: vault}
spec: {parentRefs: `+shopParent+`, hostnames: [vault.example.org], rules: [{backendRefs: [{name: vault, port: 8200}]}]}
---
apiVersion: v1`)...)
	NewWithT(t).Expect(p.Targets).To(ContainElement(And(HaveField("Request.Host", "vault.example.org.l0.site.test"), HaveField("Request.Secure", false))))
}

func TestTheCellsListenerStandsForOneWithAGatewaysOwnProtocol(t *testing.T) {
	g, p := NewWithT(t), shop(t, onEdge(t, shopParent, section("database"), "port: 5432, protocol: TCP", "port: 5432, protocol: example.com/h3")...)
	g.Expect(p.Routes[0].Refusal).To(BeEmpty())
	g.Expect(p.Routes[0].Sections).To(HaveExactElements(BeEmpty()))
	g.Expect(p.Notes).To(ContainElement(ContainSubstring("whose protocol is example.com/h3")))
}
