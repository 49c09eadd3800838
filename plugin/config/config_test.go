package config_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trueweight/trueweight/plugin/config"
)

func TestDefaults(t *testing.T) {
	NewWithT(t).Expect(config.Parse([]byte(`{"httpRoute": "web", "namespace": "", "inProgressLabelKey": "", "weightScale": null, "configMap": 1}`), "app")).
		To(Equal(config.Config{
			Namespace: "app", Routes: []config.Route{{Kind: config.HTTPRoute, Name: "web", HeaderRoutes: true}},
			LabelKey: "rollouts.argoproj.io/gatewayapi-canary", LabelValue: "in-progress",
			VerifyWeight: true, PromotionTimeout: time.Minute,
		}))
}

const everyForm = `{"tcpRoute": "db", "grpcRoutes": [{"name": "rpc"}], "HttpRoute": "b", "ruleName": "main",
	"httpRoutes": [{"name": "a", "ruleName": ["x", "y"]}, {"NAME": "b", "ruleName": "z"}], "udpRoutes": [{"name": "dns", "useHeaderRoutes": true}],
	"tlsRouteSelector": {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "c", "operator": "Exists"}]}}`

func TestAllFormsCombine(t *testing.T) {
	g := NewWithT(t)
	cfg, err := config.Parse([]byte(everyForm), "app")
	g.Expect(err).NotTo(HaveOccurred())
	main := []string{"main"}
	g.Expect(cfg.Routes).To(Equal([]config.Route{
		{Kind: config.HTTPRoute, Name: "a", RuleNames: []string{"x", "y"}},
		{Kind: config.HTTPRoute, Name: "b", RuleNames: []string{"main", "z"}, HeaderRoutes: true},
		{Kind: config.GRPCRoute, Name: "rpc", RuleNames: main},
		{Kind: config.TCPRoute, Name: "db", RuleNames: main},
		{Kind: config.UDPRoute, Name: "dns", RuleNames: main},
	}))
	g.Expect(cfg.Selectors).To(ConsistOf(HaveField("Kind", config.TLSRoute)))
	g.Expect(cfg.Selectors[0].Labels.String()).To(Equal("a=b,c"))
	g.Expect(cfg.Warnings).To(BeEmpty())
}

func TestUnknownKeysWarn(t *testing.T) {
	g := NewWithT(t)
	cfg, err := config.Parse([]byte(`{"httpRoutes": [{"name": "a", "useHeaderRoute": true}], "httpRouteSelector": {"matchLabel": {}},
		"weightscale": 2, "weightScale": 2, "namspace": "x"}`), "app")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cfg.Warnings).To(ConsistOf(
		`unknown key "httpRoutes[0].useHeaderRoute" is ignored: the nearest known key is "useHeaderRoutes"`,
		`unknown key "httpRouteSelector.matchLabel" is ignored: the nearest known key is "matchLabels"`,
		`unknown key "namspace" is ignored: the nearest known key is "namespace"`,
		`"weightScale" and "weightscale" are the same key: remove one`,
	))
}

var badValues = map[string]string{
	`"sticky": true`: "sticky must be a map",
	`"sticky": {"by": {"header": "a"}, "cookie": {}}`:                          "exactly one of by and cookie",
	`"sticky": {"by": {}}`:                                                     "exactly one of header and cookie",
	`"sticky": {"by": {"header": "cookie"}}`:                                   "name one cookie",
	`"sticky": {"by": {"cookie": "a|.*"}}`:                                     `sticky.by.cookie has the invalid value "a|.*"`,
	`"sticky": {"by": {"cookie": "a", "digits": 10}}`:                          "must be decimal or hex",
	`"sticky": {"cookie": {"path": "/; Domain=a"}}`:                            "sticky.cookie.path has the invalid value",
	`"sticky": {"cookie": {"domain": "a; Secure"}}`:                            "sticky.cookie.domain has the invalid value",
	`"sticky": {"cookie": {"lifetime": "1d"}}`:                                 "from 0s to 9600h",
	`"sticky": {"cookie": {"sameSite": "None"}}`:                               "needs secure: true",
	`"sticky": {"cookie": {"name": "__Host-a", "secure": true, "path": "/a"}}`: "remove its domain and path",
	`"weightScale": 0`:                                                         "weightScale must be a whole number from 1 to 65535, not 0",
	`"maxWeight": 99`:                                                          "maxWeight must be a whole number from 100 to 1000000, not 99",
	`"weightScale": 1.5`:                                                       "not 1.5",
	`"canaryBackend": "lazy"`:                                                  "must be declared or onDemand",
	`"allowMirror": "true"`:                                                    "without quotes",
	`"propagationDelay": 5`:                                                    "a duration with a unit",
	`"promotionTimeout": "-1s"`:                                                "from 0s to 1h",
	`"ruleName": [""]`:                                                         "empty name",
	`"inProgressLabelKey": "a b"`:                                              `invalid value "a b"`,
	`"grpcRoute": "a/b"`:                                                       `grpcRoute has the invalid value "a/b"`,
	`"grpcRoutes": "a"`:                                                        "grpcRoutes must be a list",
	`"grpcRoutes": ["a"]`:                                                      "grpcRoutes[0] must be a map",
	`"grpcRoutes": [{}]`:                                                       "grpcRoutes[0] needs a name",
	`"tcpRouteSelector": {"matchLabels": {"on": true}}`:                        "quote values",
	`"tcpRouteSelector": {"matchExpressions": [{"key": "a"}]}`:                 "not a valid label selector",
}

func TestABadValueIsNamedAndLosesNoOtherRoute(t *testing.T) {
	for value, want := range badValues {
		t.Run(value, func(t *testing.T) {
			g := NewWithT(t)
			cfg, err := config.Parse([]byte(`{"httpRoute": "web", `+value+`}`), "app")
			g.Expect(err).To(MatchError(ContainSubstring(want)))
			g.Expect(cfg.Routes).To(ConsistOf(HaveField("Name", "web")))
			g.Expect(cfg.Selectors).To(BeEmpty())
		})
	}
}

func TestConfigsThatLeaveNoRoute(t *testing.T) {
	for raw, want := range map[string]string{
		``:                   "^No routes configured",
		`null`:               "^No routes configured",
		`{"httpRoutes": []}`: "^No routes configured",
		`"web"`:              "must be a map",
		`{"httpRoute": "web", "namespace": "Infra"}`:          "namespace has the invalid value",
		`{"httpRoute": "` + strings.Repeat("a", 1<<20) + `"}`: "the limit is 262144",
	} {
		g := NewWithT(t)
		cfg, err := config.Parse([]byte(raw), "app")
		g.Expect(err).To(MatchError(MatchRegexp(want)))
		g.Expect(cfg.Routes).To(BeEmpty())
	}
}

func TestTheRolloutIsCheckedToo(t *testing.T) {
	for want, change := range map[string]func(*v1alpha1.CanaryStrategy){
		"must name both": func(c *v1alpha1.CanaryStrategy) { c.CanaryService = "" },
		"are both":       func(c *v1alpha1.CanaryStrategy) { c.CanaryService = "stable" },
		`has ["argoproj-labs/gatewayapi"]`: func(c *v1alpha1.CanaryStrategy) {
			c.TrafficRouting.Plugins = map[string]json.RawMessage{"argoproj-labs/gatewayapi": nil}
		},
	} {
		canary := &v1alpha1.CanaryStrategy{StableService: "stable", CanaryService: "canary", TrafficRouting: &v1alpha1.RolloutTrafficRouting{
			Plugins: map[string]json.RawMessage{config.PluginName: []byte(`{"httpRoute": "web"}`)},
		}}
		change(canary)
		_, err := config.FromRollout(&v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Strategy: v1alpha1.RolloutStrategy{Canary: canary}}})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everyForm))
	for value := range badValues {
		f.Add([]byte(`{` + value + `}`))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		g := NewWithT(t)
		cfg, err := config.Parse(raw, "app")
		usable := len(cfg.Routes)+len(cfg.Selectors) > 0
		g.Expect(usable || err != nil).To(BeTrue(), "no routes, and no error")
		if usable {
			g.Expect(validation.IsDNS1123Label(cfg.Namespace)).To(BeEmpty())
			g.Expect(cfg.WeightScale).To(BeNumerically(">=", 0))
		}
		for _, route := range cfg.Routes {
			g.Expect(validation.IsDNS1123Subdomain(route.Name)).To(BeEmpty())
		}
	})
}
