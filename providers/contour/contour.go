// Package contour is the Contour provider.
package contour

import (
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Provider is Contour with its Envoy, deployed for one Gateway and without its provisioner.
type Provider struct{}

// Name implements providers.Provider.
func (Provider) Name() string { return "contour" }

// Class implements providers.Provider.
func (Provider) Class() providers.Class {
	return providers.Class{Name: "contour", Controller: "projectcontour.io/gateway-controller"}
}

// Features implements providers.Provider.
func (Provider) Features(cell providers.Cell) feature.Set {
	// It reads TCP and TLS routes only as v1alpha2, which the standard channel does not serve.
	alpha := cell.Channel == providers.Experimental
	return feature.Set{
		feature.GRPCRoute: true, feature.HeaderRegex: true, feature.RouteStatus: true, feature.SeparateProxy: true, feature.EnvoyProxy: true, feature.BackendCookie: true,
		feature.TCPRoute: alpha, feature.TLSRoute: alpha,
		// It ignores a mirror's percentage, and copies every request.
		feature.Mirror: true,
	}
}

// ProxyPort implements providers.PortMapper. Contour keeps Envoy off the privileged ports in this way.
func (Provider) ProxyPort(listener providers.Listener) int32 { return listener.Port + 8000 }
