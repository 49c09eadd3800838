package istio

import (
	_ "embed"

	"github.com/trueweight/trueweight/providers"
)

//go:embed values.yaml
var values string

// Helm implements providers.Provider.
func (Provider) Helm() providers.Helm {
	const namespace = "istio-system"
	return providers.Helm{
		Namespace: namespace,
		Releases: map[string]providers.Release{
			"base":   {Name: "istio-base"},
			"istiod": {Name: "istiod", Values: values},
		},
		Controller: providers.Workload{
			Name: "pilot-discovery", Namespace: namespace, Container: "discovery",
			Labels: map[string]string{"app": "istiod"},
		},
		// The controller deploys the proxy, beside the Gateway, once that exists.
		Proxy: providers.Workload{
			Name: "istio-proxy", Namespace: providers.GatewayNamespace, Container: "istio-proxy",
			Labels: map[string]string{"gateway.networking.k8s.io/gateway-name": providers.GatewayName},
		},
	}
}
