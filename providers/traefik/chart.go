package traefik

import (
	_ "embed"

	"github.com/trueweight/trueweight/providers"
)

//go:embed values.yaml
var values string

// Helm implements providers.Provider.
func (Provider) Helm() providers.Helm {
	const namespace = "traefik"
	traefik := providers.Workload{
		Name: "traefik", Namespace: namespace, Container: "traefik",
		Labels: map[string]string{"app.kubernetes.io/name": "traefik"},
	}
	return providers.Helm{
		Namespace: namespace,
		// Older charts bundle a Gateway API version of their own choosing.
		Releases:   map[string]providers.Release{"traefik": {Name: "traefik", Values: values, SkipCRDs: true}},
		Controller: traefik,
		Proxy:      traefik,
	}
}
