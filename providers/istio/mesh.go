package istio

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Mesh is Istio as a service mesh. Routes have a Service as their parent, and requests go through a client's sidecar.
type Mesh struct{ Provider }

// Name implements providers.Provider.
func (Mesh) Name() string { return "istio-mesh" }

// Features implements providers.Provider.
func (m Mesh) Features(cell providers.Cell) feature.Set {
	features := m.Provider.Features(cell)
	// The sidecar is reached as an HTTP proxy, and that carries nothing else.
	features[feature.Mesh], features[feature.TCPRoute], features[feature.TLSRoute] = true, false, false
	// A Service has no GatewayClass by which the plugin could know the mesh.
	features[feature.BackendCookie], features[feature.EnvoyProxy] = false, false
	return features
}

//go:embed client.yaml
var client string

// Helm implements providers.Provider.
func (m Mesh) Helm() providers.Helm {
	helm := m.Provider.Helm()
	helm.Proxy.Labels, helm.Manifests = map[string]string{"app": "client"}, client
	return helm
}

// sidecar needs no iptables: it has one listener on loopback, which routes to every HTTP Service by the Host header.
const sidecar = `node:
  id: sidecar~127.0.0.1~client.gateway~gateway.svc.cluster.local
  cluster: client.gateway
  metadata: {NAMESPACE: gateway, CLUSTER_ID: Kubernetes, ISTIO_VERSION: %q, INTERCEPTION_MODE: NONE, HTTP_PROXY_PORT: "%d"}
`

// Start implements providers.Provider.
func (Mesh) Start(ctx context.Context, host *providers.Host) error {
	// Otherwise a request for an unknown host would be passed to its original destination, which is the sidecar itself.
	const meshConfig = "outboundTrafficPolicy: {mode: REGISTRY_ONLY}\n"
	return start(ctx, host, meshConfig, fmt.Sprintf(sidecar, host.Cell.Release.Version, providers.HTTPPort))
}
