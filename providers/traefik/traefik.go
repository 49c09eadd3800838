// Package traefik is the Traefik provider.
package traefik

import (
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Provider is Traefik, which is controller and proxy in one program.
type Provider struct{}

// Name implements providers.Provider.
func (Provider) Name() string { return "traefik" }

// Class implements providers.Provider.
func (Provider) Class() providers.Class {
	return providers.Class{Name: "traefik", Controller: "traefik.io/gateway-controller"}
}

// Features implements providers.Provider.
func (Provider) Features(cell providers.Cell) feature.Set {
	since := func(minor string) bool { return providers.AtLeast(cell.Release.Version, minor) }
	experimental := cell.Channel == providers.Experimental
	return feature.Set{
		feature.GRPCRoute:     since("3.2"),
		feature.TCPRoute:      since("3.8") || since("3.2") && experimental,
		feature.TLSRoute:      since("3.7") || since("3.2") && experimental,
		feature.HeaderRegex:   since("3.2"),
		feature.RouteStatus:   since("3.2"),
		feature.Mirror:        since("3.8"),
		feature.MirrorPercent: since("3.8"),

		feature.CoreGroup:         since("3.7"),
		feature.IdleBackendStatus: since("3.7"),
	}
}
