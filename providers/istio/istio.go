// Package istio is the Istio provider.
package istio

import (
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Provider is Istio's ingress gateway, with no mesh.
type Provider struct{}

// Name implements providers.Provider.
func (Provider) Name() string { return "istio" }

// Class implements providers.Provider.
func (Provider) Class() providers.Class {
	return providers.Class{Name: "istio", Controller: "istio.io/gateway-controller"}
}

// Features implements providers.Provider.
func (Provider) Features(cell providers.Cell) feature.Set {
	return feature.Set{
		feature.GRPCRoute: true, feature.HeaderRegex: true, feature.Mirror: true, feature.MirrorPercent: true,
		feature.RouteStatus: true, feature.SeparateProxy: true, feature.EnvoyProxy: true, feature.BackendCookie: true,
		// It reads these kinds only as v1, and skips older CRDs.
		feature.TLSRoute: providers.AtLeast(cell.GatewayAPI, "1.5"),
		feature.TCPRoute: providers.AtLeast(cell.GatewayAPI, "1.6"),
	}
}
