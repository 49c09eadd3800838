// Package outside adds a provider and a spec to Trueweight from another module.
package outside

import (
	"context"
	"fmt"

	"sigs.k8s.io/gateway-api/pkg/features"

	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

const program = "traefik"

// Releases are the versions that can be tested, newest first. One that also lists Charts can run on kind.
var Releases = []providers.GatewayRelease{{
	Version:  "3.7.1",
	Programs: map[string]string{program: "3.7.1"},
	Needs:    providers.Needs{GatewayAPI: providers.Range{Min: "v1.5"}, Reason: "it reads TLSRoutes as v1"},
}}

// Provider stands for your gateway. It is stock Traefik, set up for HTTP and gRPC only.
type Provider struct{}

// Name implements providers.Provider.
func (Provider) Name() string { return "example" }

// Class implements providers.Provider.
func (Provider) Class() providers.Class {
	return providers.Class{Name: "example", Controller: "traefik.io/gateway-controller"}
}

// Features implements providers.Provider. A spec that needs any other is reported as unsupported.
func (Provider) Features(providers.Cell) feature.Set {
	return feature.Of(features.SupportGRPCRoute, features.SupportHTTPRouteMethodMatching)
}

// Helm implements providers.Provider. It is not called, since no release has charts.
func (Provider) Helm() providers.Helm { return providers.Helm{} }

// Programs implements providers.Provider. A gateway with charts only embeds providers.ChartsOnly for this and Start.
func (Provider) Programs(cell providers.Cell) []providers.Program {
	version := cell.Release.Programs[program]
	return []providers.Program{{
		Name: program, Version: version, VersionArgs: []string{"version"},
		Sources: []providers.Source{providers.Conda{Package: program, Version: version, Binary: program}},
	}}
}

// Start implements providers.Provider.
func (Provider) Start(_ context.Context, host *providers.Host) error {
	return host.Run(providers.ControllerProcess, program, nil,
		"--providers.kubernetesgateway", fmt.Sprintf("--entrypoints.http.address=:%d", providers.HTTPPort),
		"--global.checknewversion=false", "--global.sendanonymoususage=false")
}
