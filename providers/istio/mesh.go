package istio

import (
	"context"
	"fmt"

	"github.com/trueweight/trueweight/providers"
)

// Mesh is Istio as a service mesh. Routes have a Service as their parent, and requests go through a client's sidecar.
type Mesh struct{ Processes }

// sidecar needs no iptables: it has one listener on loopback, which routes to every HTTP Service by the Host header.
const sidecar = `node:
  id: sidecar~127.0.0.1~client.gateway~gateway.svc.cluster.local
  cluster: client.gateway
  metadata: {NAMESPACE: gateway, CLUSTER_ID: Kubernetes, ISTIO_VERSION: %q, INTERCEPTION_MODE: NONE, HTTP_PROXY_PORT: "%d"}
`

// Start implements providers.Processes.
func (Mesh) Start(ctx context.Context, host *providers.Host) error {
	// Otherwise a request for an unknown host would be passed to its original destination, which is the sidecar itself.
	const meshConfig = "outboundTrafficPolicy: {mode: REGISTRY_ONLY}\n"
	return start(ctx, host, meshConfig, fmt.Sprintf(sidecar, host.Cell.Release.Version, providers.HTTPPort))
}
