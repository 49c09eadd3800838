package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

var trafficPolicies = resource{"/apis/gateway.envoyproxy.io/v1alpha1", "backendtrafficpolicies"}

// Gateway reads a route's parent.
func (c *Client) Gateway(ctx context.Context, parent route.Parent) (gateway route.Gateway, err error) {
	if err := c.served("gateways", func(r resource) error { return c.get(ctx, r, parent.Namespace, parent.Name, &gateway) }); err != nil {
		return route.Gateway{}, fmt.Errorf("cannot read %s: %w", parent, err)
	}
	return gateway, nil
}

// TrafficPolicies lists those of a namespace.
func (c *Client) TrafficPolicies(ctx context.Context, namespace string) ([]route.TrafficPolicy, error) {
	return list[route.TrafficPolicy](ctx, c, trafficPolicies, namespace, "", "", nil)
}

// feature is an entry of supportedFeatures: an object since Gateway API v1.2, and a string before.
type feature struct{ Name string }

func (f *feature) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f.Name) == nil {
		return nil
	}
	type plain feature
	return json.Unmarshal(data, (*plain)(f))
}

// RequireFeatures returns an error unless the Gateway's class lists all the features.
func (c *Client) RequireFeatures(ctx context.Context, parent route.Parent, features []string) error {
	gateway, err := c.Gateway(ctx, parent)
	if err != nil {
		return err
	}
	var class struct {
		Status struct {
			Features []feature `json:"supportedFeatures"`
		} `json:"status"`
	}
	if err := c.served("gatewayclasses", func(r resource) error { return c.get(ctx, r, "", gateway.Spec.Class, &class) }); err != nil {
		return fmt.Errorf("cannot read GatewayClass %s: %w", gateway.Spec.Class, err)
	}
	for _, name := range features {
		if !slices.Contains(class.Status.Features, feature{Name: name}) {
			return fmt.Errorf("GatewayClass %s does not list %s in status.supportedFeatures", gateway.Spec.Class, name)
		}
	}
	return nil
}
