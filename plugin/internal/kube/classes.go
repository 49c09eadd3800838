package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// Class is what a GatewayClass says of its gateways.
type Class struct {
	name string
	Spec struct {
		Controller string `json:"controllerName"`
	} `json:"spec"`
	Status struct {
		Features []feature `json:"supportedFeatures"`
	} `json:"status"`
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

// Class reads the class of a Gateway.
func (c *Client) Class(ctx context.Context, gateway route.Parent) (Class, error) {
	var gw struct {
		Spec struct {
			Class string `json:"gatewayClassName"`
		} `json:"spec"`
	}
	if err := c.served("gateways", func(r resource) error { return c.get(ctx, r, gateway.Namespace, gateway.Name, &gw) }); err != nil {
		return Class{}, fmt.Errorf("cannot read %s: %w", gateway, err)
	}
	class := Class{name: gw.Spec.Class}
	if err := c.served("gatewayclasses", func(r resource) error { return c.get(ctx, r, "", class.name, &class) }); err != nil {
		return Class{}, fmt.Errorf("cannot read GatewayClass %s: %w", class.name, err)
	}
	return class, nil
}

// RequireFeatures returns an error unless the class lists all the features.
func (c Class) RequireFeatures(features []string) error {
	for _, name := range features {
		if !slices.Contains(c.Status.Features, feature{Name: name}) {
			return fmt.Errorf("GatewayClass %s does not list %s in status.supportedFeatures", c.name, name)
		}
	}
	return nil
}

// RequireController returns an error unless the class has one of the controllers.
func (c Class) RequireController(controllers []string) error {
	if !slices.Contains(controllers, c.Spec.Controller) {
		return fmt.Errorf("GatewayClass %s has the controller %s", c.name, c.Spec.Controller)
	}
	return nil
}
