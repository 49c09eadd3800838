package embedded

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/systems"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

func (c *Cluster) startSystems(ctx context.Context) (started map[target.System]target.Access, err error) {
	started = map[target.System]target.Access{}
	for _, system := range c.Systems {
		if started[system.Name], err = c.startSystem(ctx, system); err != nil {
			return nil, fmt.Errorf("start %s: %w", system.Name, err)
		}
		c.Log.Printf("%s ready", system.Name)
	}
	return started, nil
}

func (c *Cluster) startSystem(ctx context.Context, system systems.System) (target.Access, error) {
	host := c.host(filepath.Join(root, string(system.Name)))
	site := systems.Site{Kubeconfig: host.Kubeconfig, Dir: host.Dir, ConfigFile: filepath.Join(host.Dir, "config.yaml"), Gateway: c.Provider}
	plan, err := system.Plan(site)
	if err == nil {
		err = os.Mkdir(host.Dir, 0o755)
	}
	if err == nil {
		err = os.WriteFile(site.ConfigFile, []byte(plan.Config), 0o600)
	}
	if err == nil {
		err = system.Prepare(ctx, host.Client, c.Programs)
	}
	for _, server := range plan.Servers {
		if err == nil {
			err = host.Run(server.Name, server.Program.Name, server.Env, server.Args...)
		}
		if err == nil && server.ReadyPath != "" {
			err = cluster.AwaitHTTP(ctx, server.Name, "http://"+systems.Loopback(server.ReadyPort)+server.ReadyPath, http.StatusOK)
		}
	}
	address := systems.Loopback(system.Port)
	if err == nil && system.GitImage != "" {
		err = serveGit(host.Dir, address)
	}
	return target.Access{URL: "http://" + address, Entry: "http://" + address, AnalysisTemplate: plan.AnalysisTemplate}, err
}

// serveGit serves until the process ends.
func serveGit(dir, address string) error {
	handler, err := systems.GitServer(dir)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serve Git: %w", err)
	}
	go func() { _ = http.Serve(listener, handler) }()
	return nil
}

// host returns the cluster as the gateway or a system sees it, from its own folder.
func (c *Cluster) host(dir string) *providers.Host {
	return &providers.Host{
		Cell: c.Cell, Features: providers.Features(c.Provider, c.Cell), Client: c.plane.Client, Kubeconfig: c.plane.Kubeconfig,
		Programs: c.Programs, Processes: c.processes, Dir: dir, Values: providers.ValuesOf(c.Provider, c.Cell),
	}
}
