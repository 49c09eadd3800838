// Package envoy is the Envoy Gateway provider.
package envoy

import (
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Provider is Envoy Gateway.
type Provider struct{}

// Name implements providers.Provider.
func (Provider) Name() string { return "envoy" }

// Class implements providers.Provider.
func (Provider) Class() providers.Class {
	return providers.Class{Name: "envoy", Controller: "gateway.envoyproxy.io/gatewayclass-controller"}
}

// Features implements providers.Provider.
func (Provider) Features(cell providers.Cell) feature.Set {
	return feature.Set{
		feature.GRPCRoute: true, feature.HeaderRegex: true, feature.Mirror: true, feature.MirrorPercent: true,
		feature.RouteStatus: true, feature.SeparateProxy: true, feature.EnvoyProxy: true, feature.RulePolicies: true,
		// It reads these kinds only as v1, and silently ignores them on older CRDs.
		feature.TLSRoute: providers.AtLeast(cell.GatewayAPI, "1.5"),
		feature.TCPRoute: providers.AtLeast(cell.GatewayAPI, "1.6"),
		feature.UDPRoute: providers.AtLeast(cell.GatewayAPI, "1.6"),
	}
}
