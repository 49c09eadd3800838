package traefik

import (
	"context"
	"fmt"
	"runtime"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/programs"
	"github.com/trueweight/trueweight/providers"
)

const program = "traefik"

// Programs implements providers.Provider.
func (Provider) Programs(cell matrix.Cell) []programs.Program {
	version := cell.Release.Programs[program]
	release := fmt.Sprintf("https://github.com/traefik/traefik/releases/download/v%[1]s/traefik_v%[1]s", version)
	return []programs.Program{{Name: program, Version: version, VersionArgs: []string{"version"}, Sources: []programs.Source{
		programs.Conda{Package: program, Version: version, Binary: program},
		programs.Download{URL: release + "_linux_" + runtime.GOARCH + ".tar.gz", Checksums: release + "_checksums.txt", Member: program},
	}}}
}

// Start implements providers.Provider.
func (Provider) Start(_ context.Context, host *providers.Host) error {
	args := []string{"--providers.kubernetesgateway", "--global.checknewversion=false", "--global.sendanonymoususage=false", "--log.level=INFO"}
	switch {
	case !matrix.AtLeast(host.Cell.Release.Version, "3.1"):
		args = append(args, "--experimental.kubernetesgateway")
	case host.Cell.Channel == matrix.Experimental:
		// On standard CRDs this flag makes Traefik wait for ever, and log nothing.
		args = append(args, "--providers.kubernetesgateway.experimentalchannel")
	}
	for _, l := range providers.Listeners(host.Features) {
		args = append(args, fmt.Sprintf("--entrypoints.%s.address=:%d", l.Name(), l.Port))
	}
	return host.Run(providers.ControllerProcess, program, nil, args...)
}
