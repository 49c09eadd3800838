// Package contour runs Contour and its Envoy on the embedded cluster.
package contour

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/providers/envoyproxy"
)

const (
	controller = "contour"
	crds       = "contour-crds"
	module     = "github.com/projectcontour/contour"
)

// settings are those of values.yaml that hold on the embedded cluster too.
type settings struct {
	ConfigInline json.RawMessage
	Contour      struct{ ExtraArgs []string }
}

//go:embed values.yaml
var values string

// Processes implements providers.Processes.
type Processes struct{}

// Programs implements providers.Processes.
func (Processes) Programs(cell providers.Cell) []providers.Program {
	version := cell.Release.Programs[controller]
	return []providers.Program{
		{
			Name: controller, Version: version, VersionArgs: []string{"version"},
			Image:   providers.Image{Reference: "ghcr.io/projectcontour/contour:" + version, Executable: "/bin/contour"},
			Sources: []providers.Source{providers.GoBuild{Module: module, Version: version, Package: module + "/cmd/contour"}},
		},
		{Name: crds, Version: version, Sources: []providers.Source{providers.ModuleFolder{Module: module, Version: version, Folder: "examples/contour"}}},
		envoyproxy.Program(cell),
	}
}

// Start implements providers.Processes.
func (Processes) Start(ctx context.Context, host *providers.Host) error {
	if err := host.ApplyCRDs(ctx, crds, "01-crds.yaml"); err != nil {
		return err
	}
	shared, err := providers.Settings[settings](host, values)
	if err != nil {
		return err
	}
	config, err := host.WriteFile("contour.yaml", shared.ConfigInline)
	if err != nil {
		return err
	}
	args := append(shared.Contour.ExtraArgs, "--insecure", "--kubeconfig="+host.Kubeconfig, "--config-path="+config)
	if err := host.Run(providers.ControllerProcess, controller, nil, append([]string{"serve"}, args...)...); err != nil {
		return err
	}
	bootstrap, err := host.Output(ctx, controller, nil, "bootstrap", "--admin-address="+filepath.Join(host.Dir, "admin.sock"), "--", "-")
	if err != nil {
		return fmt.Errorf("make Envoy's bootstrap file: %w", err)
	}
	return envoyproxy.Start(host, bootstrap, "--service-cluster", "contour", "--service-node", "embedded")
}
