// Package kong is the provider for Kong Gateway with the Kong Ingress Controller.
package kong

import (
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Provider is Kong. Its version in matrix.yaml is the controller's.
type Provider struct{}

// Name implements providers.Provider.
func (Provider) Name() string { return "kong" }

// Class implements providers.Provider.
func (Provider) Class() providers.Class {
	return providers.Class{
		Name: "kong", Controller: "konghq.com/kic-gateway-controller",
		Annotations: map[string]string{"konghq.com/gatewayclass-unmanaged": "true"},
	}
}

// Features implements providers.Provider.
func (Provider) Features(cell providers.Cell) feature.Set {
	// The controller reads TCP, TLS and UDP routes only as v1alpha2, which the standard channel does not serve.
	alpha := cell.Channel == providers.Experimental
	return feature.Set{
		feature.HeaderRegex: true, feature.RouteStatus: true, feature.SeparateProxy: true,
		// Before 3.2 it read GRPCRoute only as v1alpha2, which no bundle from v1.2 serves.
		feature.GRPCRoute: providers.AtLeast(cell.Release.Version, "3.2"),
		feature.TCPRoute:  alpha, feature.TLSRoute: alpha, feature.UDPRoute: alpha,
	}
}
