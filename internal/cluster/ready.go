package cluster

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// ReadyTimeout bounds each wait for a component to start.
const ReadyTimeout = 3 * time.Minute

// awaitAccepted waits until a controller has accepted the Gateway, which must name its apiVersion.
func awaitAccepted(ctx context.Context, c *kube.Client, gateway *gatewayv1.Gateway) error {
	return kube.Await(ctx, "the gateway's controller to accept the Gateway", ReadyTimeout, func(ctx context.Context) error {
		var live gatewayv1.Gateway
		if err := c.GetAs(ctx, gateway.GroupVersionKind(), client.ObjectKeyFromObject(gateway), &live); err != nil {
			return err
		}
		// Early releases wrote only Scheduled.
		for _, condition := range []string{string(gatewayv1.GatewayConditionAccepted), "Scheduled"} {
			if meta.IsStatusConditionTrue(live.Status.Conditions, condition) {
				return nil
			}
		}
		return fmt.Errorf("its conditions are %s", kube.Conditions(live.Status.Conditions))
	})
}

// AwaitEntry waits until the gateway responds to a request that no route matches.
func AwaitEntry(ctx context.Context, t target.Target) error {
	entry := "http://" + t.Listeners[target.HTTP].Address
	if t.Features[feature.Mesh] {
		// A sidecar's response for a host that it does not know is the mesh's to choose.
		return awaitHTTP(ctx, "the client's sidecar", entry, anyStatus)
	}
	return awaitHTTP(ctx, "the gateway", entry, http.StatusNotFound)
}

// anyStatus has awaitHTTP accept every response.
const anyStatus = 0

// awaitHTTP waits until a URL gives the status.
func awaitHTTP(ctx context.Context, what, url string, status int) error {
	direct := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return kube.Await(ctx, what+" to answer", ReadyTimeout, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := direct.Do(request)
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		if response.StatusCode != status && status != anyStatus {
			return fmt.Errorf("%s gives %s, not %d", url, response.Status, status)
		}
		return nil
	})
}
