package kong

import (
	_ "embed"

	"github.com/trueweight/trueweight/providers"
)

//go:embed values.yaml
var values string

// Helm implements providers.Provider.
func (Provider) Helm() providers.Helm {
	const namespace = "kong"
	return providers.Helm{
		Namespace: namespace,
		Releases:  map[string]providers.Release{"ingress": {Name: "kong", Values: values}},
		Controller: providers.Workload{
			Name: "kong-ingress-controller", Namespace: namespace, Container: "ingress-controller",
			Labels: map[string]string{"app": "kong-controller"}, VersionCommand: []string{controllerPath, "version"},
		},
		Proxy: providers.Workload{
			Name: "kong", Namespace: namespace, Container: "proxy",
			Labels: map[string]string{"app": "kong-gateway"}, VersionCommand: []string{proxyPath, "version"},
		},
	}
}
