package envoy

import (
	_ "embed"

	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

var (
	//go:embed values.yaml
	values string
	//go:embed http-policy.yaml
	httpPolicy string
	//go:embed udp-policy.yaml
	udpPolicy string
)

// Helm implements providers.Provider.
func (Provider) Helm() providers.Helm {
	const namespace = "envoy-gateway-system"
	return providers.Helm{
		Namespace: namespace,
		Releases: map[string]providers.Release{
			"gateway-crds-helm": {Name: "eg-crds", Values: "crds: {envoyGateway: {enabled: true}, gatewayAPI: {enabled: false}}"},
			"gateway-helm":      {Name: "eg", Values: values},
		},
		Policies: map[target.Protocol]string{target.HTTP: httpPolicy, target.UDP: udpPolicy},
		Controller: providers.Workload{
			Name: "envoy-gateway", Namespace: namespace, Container: "envoy-gateway",
			Labels: map[string]string{"control-plane": "envoy-gateway"},
		},
		// The controller deploys the proxy, beside itself, once the Gateway exists.
		Proxy: providers.Workload{
			Name: "envoy", Namespace: namespace, Container: "envoy",
			Labels: map[string]string{
				"gateway.envoyproxy.io/owning-gateway-namespace": providers.GatewayNamespace,
				"gateway.envoyproxy.io/owning-gateway-name":      providers.GatewayName,
			},
		},
	}
}
