// Package embedded is the cluster that needs no containers. The real control plane, Rollouts controller and gateway
// run as processes in a sandbox, and only the kubelet is stood in for.
package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Command is the first argument with which this program is started to call Serve.
const Command = "embedded-cluster"

const (
	// root holds all the cluster's files. It is in memory and goes with the sandbox.
	root   = "/.trueweight"
	logDir = root + "/logs"
	// networkSocket lends sockets to the specs, and faultsSocket takes their calls.
	networkSocket, faultsSocket = root + "/network", root + "/faults"
	// deathFile appears when a component has ended.
	deathFile = root + "/death"

	useKind = "use CLUSTER=kind (--cluster kind) with Docker or Podman"
)

var site = cluster.Site{Kubeconfig: filepath.Join(root, kubeconfigFile), Dir: root}

// request is what the sandbox is told to start, on its standard input. It prints a response, and then serves until it is killed.
type request struct {
	// The two differ only in an upgrade.
	First, Final stage
	Started      time.Time
}

// stage is one set of versions.
type stage struct {
	cluster.Settings
	Programs cluster.Programs
}

func (s stage) observed() (components []result.Component) {
	for _, name := range slices.Sorted(maps.Keys(s.Programs)) {
		components = append(components, s.Programs[name].Component)
	}
	return components
}

type response struct {
	Target target.Target
	Error  string
}

// Cluster implements cluster.Cluster, from outside the sandbox.
type Cluster struct {
	cluster.Options

	first, final stage
	control      Control
	stop         func()
}

// Prepare implements cluster.Cluster.
func (c *Cluster) Prepare(ctx context.Context) error {
	if err := c.checkMachine(ctx); err != nil {
		return err
	}
	before, plugin, err := c.Before(ctx)
	if err != nil {
		return err
	}
	first, err := programsOf(before)
	if err != nil {
		return err
	}
	final, _ := programsOf(c.Options) // Its error is that of the first.
	if err := checkLocal(c.Store.Local, slices.Concat(final, first), plugin); err != nil {
		return err
	}
	c.first.Settings = before.Settings
	if c.final.Programs, err = c.Store.Get(ctx, final...); err == nil && c.Cell.Upgrades() {
		c.first.Programs, err = c.Store.Get(ctx, first...)
	} else {
		c.first.Programs = c.final.Programs
	}
	if errors.As(err, new(*cluster.MissingError)) {
		return fmt.Errorf("%w. Give a --registry-mirror that has the images, %s, or install those programs and put them on PATH or name them with PROGRAMS='NAME=FILE' (--program NAME=FILE)", err, useKind)
	} else if err == nil {
		maps.Copy(c.first.Programs, plugin)
	}
	return err
}

// checkLocal refuses a file for a program that the cell does not run.
func checkLocal(files map[string]string, wanted []providers.Program, others cluster.Programs) error {
	names := slices.Collect(maps.Keys(others))
	for _, p := range wanted {
		names = append(names, p.Name)
	}
	for name := range files {
		if !slices.Contains(names, name) && !slices.ContainsFunc(wanted, func(p providers.Program) bool { return name == p.Name+"-"+p.Version }) {
			return exit.With(exit.Usage, fmt.Errorf("--program names %q, which this cell does not run: use one of %s, with or without -VERSION",
				name, strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")))
		}
	}
	return nil
}

func programsOf(o cluster.Options) ([]providers.Program, error) {
	components, err := o.Components(site)
	version := o.Cell.Kubernetes.Version
	wanted := append(cluster.Bundles(components), cluster.Etcd(o.Cell.Etcd),
		cluster.KubernetesProgram(cluster.APIServerName, version), cluster.KubernetesProgram(cluster.ControllerManagerName, version))
	for _, component := range components {
		wanted = append(wanted, component.Programs...)
	}
	return wanted, err
}

func (c *Cluster) checkMachine(ctx context.Context) error {
	_, noGo := exec.LookPath("go")
	switch cell := c.Cell; {
	case runtime.GOOS != "linux":
		return errors.New("the embedded cluster needs Linux: " + useKind)
	case len(cell.Release.Programs) == 0 || len(cell.Before().Release.Programs) == 0:
		return fmt.Errorf("%s %s has no `programs` in matrix.yaml, so it cannot run on the embedded cluster: %s", cell.Provider, cell.Release.Version, useKind)
	case len(c.Provider.Programs(cell.Cell)) == 0:
		return fmt.Errorf("%s comes with charts only: %s", cell.Provider, useKind)
	case len(cell.Values) > 0:
		return errors.New("this cell has `values` in matrix.yaml, and the embedded cluster installs no charts: " + useKind)
	case noGo != nil:
		return errors.New("the embedded cluster takes its CRDs from Go modules, and `go` is not on PATH: install Go 1.26 or later")
	}
	// Ubuntu lets the namespaces be made and then denies mounts in them, so only doing it all tells. With no request, the sandbox ends.
	if err := process.Run(process.Sandbox(ctx, Command)); err != nil {
		return fmt.Errorf("this machine does not permit the private namespaces that the embedded cluster runs in (%w): "+
			"on Ubuntu 24.04 and later run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; otherwise %s", err, useKind)
	}
	return nil
}

// Twin returns another cluster that is prepared as this one is.
func (c *Cluster) Twin() *Cluster {
	return &Cluster{Options: c.Options, first: c.first, final: c.final}
}

// Start implements cluster.Cluster.
func (c *Cluster) Start(ctx context.Context) (running cluster.Running, err error) {
	running.Type, running.Observed = cluster.Embedded, c.first.observed()
	// The plugin under test is known only now.
	if c.final.Settings = c.Settings; c.Cell.UpgradeFrom.Plugin == "" {
		c.first.Plugin, c.first.PluginSHA256 = c.Plugin, c.PluginSHA256
	}
	var input bytes.Buffer
	if err := gob.NewEncoder(&input).Encode(request{c.first, c.final, c.Log.Started}); err != nil {
		return running, err
	}
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	child := process.Sandbox(life, Command)
	child.Stdin, child.Stderr = &input, c.Log
	c.stop = func() { kill(); _ = child.Wait() } // It can only say that the sandbox was killed.
	output, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return running, fmt.Errorf("start the sandbox: %w", err)
	}
	defer context.AfterFunc(ctx, kill)()
	var started response
	if err := gob.NewDecoder(output).Decode(&started); err != nil {
		return running, fmt.Errorf("the sandbox ended: %w", cmp.Or(context.Cause(ctx), err))
	}

	running.Sandbox, running.Target = fmt.Sprintf("/proc/%d/root", child.Process.Pid), started.Target
	running.Target.Kubeconfig, running.Target.Network = running.Sandbox+site.Kubeconfig, running.Sandbox+networkSocket
	c.control.Sandbox = running.Sandbox
	var asUser string
	if os.Geteuid() != 0 {
		asUser = " --user --preserve-credentials"
	}
	running.Enter = fmt.Sprintf("nsenter --target %d --net --mount --pid --wd%s env KUBECONFIG=%s bash  # logs are in %s", child.Process.Pid, asUser, site.Kubeconfig, logDir)
	if started.Error != "" {
		return running, errors.New(started.Error)
	}
	return running, nil
}

// Upgrade implements cluster.Upgradable.
func (c *Cluster) Upgrade(ctx context.Context) ([]result.Component, error) {
	return c.final.observed(), c.control.call(ctx, "Upgrade", "", nil)
}

// Stop implements cluster.Cluster. The kernel ends all that is in the sandbox.
func (c *Cluster) Stop(context.Context) error {
	if c.stop != nil {
		c.stop()
	}
	return nil
}
