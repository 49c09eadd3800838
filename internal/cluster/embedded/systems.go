package embedded

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

func (c *Cluster) startSystems(ctx context.Context) (map[target.System]target.Access, error) {
	started := map[target.System]target.Access{}
	for _, system := range c.Systems {
		dir := filepath.Join(root, string(system.Name))
		err := os.Mkdir(dir, 0o755)
		if err == nil {
			started[system.Name], err = system.Start(ctx, c.host(dir), c.Provider)
		}
		if err != nil {
			return nil, fmt.Errorf("start %s: %w", system.Name, err)
		}
		c.Log.Printf("%s ready", system.Name)
	}
	return started, nil
}

// host returns the cluster as the gateway or a system sees it, from its own folder.
func (c *Cluster) host(dir string) *providers.Host {
	return &providers.Host{
		Cell: c.Cell, Features: providers.Features(c.Provider, c.Cell), Client: c.plane.Client, Kubeconfig: c.plane.Kubeconfig,
		Programs: c.Programs, Processes: c.processes, Dir: dir, Values: providers.ValuesOf(c.Provider, c.Cell),
	}
}
