// Package embedded is the cluster that needs no containers. The real control plane, Rollouts controller and gateway
// run as processes in a sandbox, and only the kubelet is stood in for.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded/controlplane"
	"github.com/trueweight/trueweight/internal/cluster/embedded/pods"
	"github.com/trueweight/trueweight/internal/cluster/embedded/process"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/embedded/sandbox"
	"github.com/trueweight/trueweight/internal/cluster/install"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/systems"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	// root holds all the cluster's files. It is in memory and goes with the sandbox.
	root        = "/.trueweight"
	logDir      = root + "/logs"
	tempDir     = root + "/tmp"
	rolloutsDir = root + "/rollouts"
	providerDir = root + "/gateway"
	// imagesDir holds the roots of programs that run from an image's file tree. Each shows root, so it cannot lie below that.
	imagesDir = "/.trueweight-images"
	// networkSocket lends sockets to specs that run outside the sandbox.
	networkSocket = root + "/network"

	backendImage = "trueweight-backend"
)

// Cluster implements cluster.Cluster. It must be started in a process that sandbox.Command made.
type Cluster struct {
	Cell     matrix.Cell
	Provider providers.Provider
	Systems  []systems.System
	// Programs come from Obtain.
	Programs programs.Set
	// Plugin is the path of the plugin under test.
	Plugin string
	// PluginSHA256, if set, is what the result will say has run.
	PluginSHA256 string
	// PluginArgs are the plugin's flags, and ControllerArgs further flags of the Rollouts controller.
	PluginArgs, ControllerArgs []string
	// PluginRBAC is the YAML that grants the plugin its rights. Empty means the files in deploy/.
	PluginRBAC string
	Log        *progress.Log

	nsenter string
	// hostRoot is the path by which the host sees the root of the sandbox.
	hostRoot  string
	processes *process.Group
	plane     *controlplane.ControlPlane
	stopPods  func()
}

// Start implements cluster.Cluster.
func (c *Cluster) Start(ctx context.Context) (target.Target, error) {
	c.processes = process.NewGroup(logDir)
	if err := c.enter(); err != nil {
		return target.Target{}, err
	}
	ctx, cancel := c.processes.Watch(ctx)
	defer cancel()

	var err error
	if c.plane, err = controlplane.Start(ctx, c.processes, c.Programs, root); err != nil {
		return target.Target{}, err
	}
	c.Log.Printf("API server ready")
	parts, partsCtx := errgroup.WithContext(ctx)
	parts.Go(func() error { return c.startGateway(partsCtx) })
	parts.Go(func() error { return c.startRollouts(partsCtx) })
	parts.Go(func() error { return c.startWorkloads(partsCtx) })
	if err := parts.Wait(); err != nil {
		return target.Target{}, err
	}
	running := c.target()
	running.Systems, err = c.startSystems(ctx)
	return running, err
}

func (c *Cluster) target() target.Target {
	return providers.Target(c.Provider, c.Cell, c.plane.Kubeconfig, backendImage, func(l providers.Listener) int32 {
		return providers.ProxyPort(c.Provider, l)
	})
}

func (c *Cluster) enter() error {
	// Until Enter mounts another /proc, this is the id by which the host knows the process.
	hostPID, err := os.Readlink("/proc/self")
	if err != nil {
		return err
	}
	c.hostRoot = filepath.Join("/proc", hostPID, "root")
	if c.nsenter, err = Enter(); err != nil {
		return err
	}
	if err := sandbox.PrivateDir(root); err != nil {
		return err
	}
	for _, dir := range []string{logDir, tempDir, rolloutsDir, providerDir} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	if err := c.mountImages(); err != nil {
		return err
	}
	if _, err := sandbox.LendSockets(networkSocket); err != nil {
		return err
	}
	// Sockets and other temporary files then go with the sandbox too, even after a kill.
	return os.Setenv("TMPDIR", tempDir)
}

// mountImages replaces each program's Root, which is its tree in the cache, with one that it can run in.
func (c *Cluster) mountImages() error {
	for name, program := range c.Programs {
		if program.Root == "" {
			continue
		}
		mounted := filepath.Join(imagesDir, name)
		if err := sandbox.ImageRoot(mounted, program.Root, root); err != nil {
			return fmt.Errorf("prepare the image of %s: %w", name, err)
		}
		program.Root = mounted
		c.Programs[name] = program
	}
	return nil
}

func (c *Cluster) startGateway(ctx context.Context) error {
	client := c.plane.Client
	if err := install.GatewayAPI(ctx, client, c.Programs[programs.GatewayAPIName], c.Cell.Channel); err != nil {
		return err
	}
	if err := client.ApplyAll(ctx, install.Namespace(providers.GatewayNamespace)); err != nil {
		return err
	}
	host := c.host(providerDir)
	host.Class, host.Gateway = providers.Gateway(c.Provider, c.Cell)
	if err := c.Provider.Start(ctx, host); err != nil {
		return fmt.Errorf("start %s: %w", c.Provider.Name(), err)
	}
	if err := cluster.ApplyGateway(ctx, client, c.Provider, c.Cell, host.Class, host.Gateway); err != nil {
		return err
	}
	if err := cluster.AwaitGateway(ctx, client, c.target(), host.Gateway); err != nil {
		return err
	}
	c.Log.Printf("%s ready", c.Provider.Name())
	return nil
}

// startWorkloads starts what turns a ReplicaSet into processes and endpoints.
func (c *Cluster) startWorkloads(ctx context.Context) error {
	err := c.processes.Start(process.Spec{Name: programs.ControllerManagerName, Path: c.Programs[programs.ControllerManagerName].Path, Args: []string{
		"--kubeconfig=" + c.plane.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--controllers=deployment,replicaset,endpoint,endpointslice,garbagecollector,namespace",
		// Concurrent specs would otherwise wait on one another.
		"--kube-api-qps=500", "--kube-api-burst=1000",
	}})
	if err != nil {
		return err
	}
	// This path stays our own program even if a build replaces its file during the run.
	runner := &pods.Runner{Images: map[string]string{backendImage: "/proc/self/exe"}, LogFile: filepath.Join(logDir, "pods.log")}
	podsCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.stopPods = func() { cancel(); runner.Wait() }
	return runner.Start(podsCtx, c.plane.Client.Config)
}

// Components implements cluster.Cluster.
func (c *Cluster) Components() []result.Component {
	var components []result.Component
	for _, name := range slices.Sorted(maps.Keys(c.Programs)) {
		components = append(components, c.Programs[name].Component)
	}
	return components
}

// Deaths implements cluster.Mortal. Nothing restarts a process, so only the first death matters.
func (c *Cluster) Deaths(context.Context) []result.Disturbance {
	if crash, ok := errors.AsType[*process.CrashError](c.processes.Crashed()); ok {
		return []result.Disturbance{result.Death(crash.Summary, crash.At)}
	}
	return nil
}

// Watch implements cluster.Fragile.
func (c *Cluster) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	return c.processes.Watch(ctx)
}

// CollectLogs implements cluster.Cluster.
func (c *Cluster) CollectLogs(_ context.Context, dir string) error {
	return os.CopyFS(dir, os.DirFS(logDir))
}

// FromHost implements cluster.Sandboxed.
func (c *Cluster) FromHost(t target.Target) target.Target {
	t.Kubeconfig, t.Network = c.hostRoot+t.Kubeconfig, c.hostRoot+networkSocket
	return t
}

// LogDirFromHost implements cluster.Sandboxed.
func (c *Cluster) LogDirFromHost() string { return c.hostRoot + logDir }

// HowToEnter implements cluster.Cluster.
func (c *Cluster) HowToEnter() string {
	return fmt.Sprintf("%s env KUBECONFIG=%s bash  # logs are in %s", c.nsenter, c.plane.Kubeconfig, logDir)
}

// Stop implements cluster.Cluster. It reports a component that crashed, which explains the failures that followed.
func (c *Cluster) Stop(context.Context) error {
	if c.stopPods != nil {
		c.stopPods()
	}
	c.processes.Kill()
	return c.processes.Crashed()
}
