package cluster

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/cluster/kube"
)

// ReadyTimeout bounds each wait for a component to start.
const ReadyTimeout = 3 * time.Minute

// AwaitAccepted waits until a controller has accepted the Gateway, which must name its apiVersion.
func AwaitAccepted(ctx context.Context, c *kube.Client, gateway *gatewayv1.Gateway) error {
	return kube.Await(ctx, "the gateway's controller to accept the Gateway", ReadyTimeout, func(ctx context.Context) error {
		// Old CRDs do not serve the version of the Go type.
		var served unstructured.Unstructured
		served.SetGroupVersionKind(gateway.GroupVersionKind())
		if err := c.Get(ctx, client.ObjectKeyFromObject(gateway), &served); err != nil {
			return err
		}
		var live gatewayv1.Gateway
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(served.Object, &live); err != nil {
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

// anyStatus has AwaitHTTP accept every answer.
const anyStatus = 0

// AwaitHTTP waits until a URL gives the status.
func AwaitHTTP(ctx context.Context, what, url string, status int) error {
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
