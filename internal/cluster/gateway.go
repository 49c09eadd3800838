package cluster

import (
	"context"
	"net/http"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// ApplyGateway applies a cell's Gateway with its class and the provider's policies. A mesh has none of them.
func ApplyGateway(ctx context.Context, c *kube.Client, provider providers.Provider, cell matrix.Cell, class *gatewayv1.GatewayClass, gateway *gatewayv1.Gateway) error {
	if provider.Features(cell)[feature.Mesh] {
		return nil
	}
	if err := c.ApplyAll(ctx, class, gateway); err != nil {
		return err
	}
	return providers.ApplyPolicies(ctx, c, provider, cell)
}

// AwaitGateway waits until the Gateway is accepted, and answers a request that no route matches.
func AwaitGateway(ctx context.Context, c *kube.Client, t target.Target, gateway *gatewayv1.Gateway) error {
	entry := "http://" + t.Listeners[target.HTTP].Address
	if t.Features[feature.Mesh] {
		// A sidecar's answer for a host that it does not know is the mesh's to choose.
		return AwaitHTTP(ctx, "the client's sidecar", entry, anyStatus)
	}
	if err := AwaitAccepted(ctx, c, gateway); err != nil {
		return err
	}
	return AwaitHTTP(ctx, "the gateway", entry, http.StatusNotFound)
}
