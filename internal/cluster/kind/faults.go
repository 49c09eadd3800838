package kind

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	apiServerProcess = "kube-apiserver"
	proxyProcess     = "envoy"
	// The kernel keeps 15 characters of a process's name.
	rolloutsProcess = "rollouts-contro"
	// pluginCopy is under the controller's working folder.
	pluginCopy  = "plugin-bin/" + cluster.PluginName
	stopTimeout = 2 * time.Minute
)

// The controller runs its own copy of the plugin, in a file with the plugin's name.
var pluginProcess = path.Base(cluster.PluginName)

// Interrupt implements target.Faults.
func (c *Cluster) Interrupt(ctx context.Context, component target.Component) error {
	switch component {
	case target.Plugin:
		return c.signal(ctx, pluginProcess, "KILL")
	case target.APIServer:
		return c.signal(ctx, apiServerProcess, "STOP")
	case target.GatewayProxy:
		return c.signal(ctx, proxyProcess, "STOP")
	case target.RolloutsController:
		return c.stop(ctx, c.rollouts.Controller)
	case target.GatewayController:
		return c.stop(ctx, c.gateway.Controller)
	}
	return fmt.Errorf("unknown component %q", component)
}

// Restore implements target.Faults.
func (c *Cluster) Restore(ctx context.Context, component target.Component) error {
	switch component {
	case target.Plugin:
		return nil
	case target.APIServer:
		return c.signal(ctx, apiServerProcess, "CONT")
	case target.GatewayProxy:
		return c.signal(ctx, proxyProcess, "CONT")
	case target.RolloutsController:
		return c.resume(ctx, c.rollouts.Controller)
	case target.GatewayController:
		if err := c.resume(ctx, c.gateway.Controller); err != nil {
			return err
		}
		return c.awaitEntry(ctx)
	}
	return fmt.Errorf("unknown component %q", component)
}

// PluginMemory implements target.Faults.
func (c *Cluster) PluginMemory(ctx context.Context) (int64, error) {
	_, kibibytes, err := c.process(ctx, pluginProcess)
	return kibibytes << 10, err
}

// process returns the one live process of that name in the node, which has a PID namespace of its own.
func (c *Cluster) process(ctx context.Context, name string) (pid string, kibibytes int64, err error) {
	table, err := c.onNode(ctx, nil, "ps", "-e", "--no-headers", "-o", "pid,rss,state,comm")
	if err != nil {
		return "", 0, fmt.Errorf("list the node's processes: %w", err)
	}
	var found [][]string
	for line := range strings.Lines(table) {
		if row := strings.Fields(line); len(row) == 4 && row[3] == name && row[2] != "Z" {
			found = append(found, row)
		}
	}
	if len(found) != 1 {
		return "", 0, fmt.Errorf("the node runs %d processes named %s, not one", len(found), name)
	}
	kibibytes, err = strconv.ParseInt(found[0][1], 10, 64)
	return found[0][0], kibibytes, err
}

func (c *Cluster) signal(ctx context.Context, name, signal string) error {
	pid, _, err := c.process(ctx, name)
	if err != nil {
		return err
	}
	_, err = c.onNode(ctx, nil, "kill", "-s", signal, pid)
	return err
}

func (c *Cluster) scale(ctx context.Context, w providers.Workload, replicas int32) (before int32, err error) {
	deployment, _, err := findDeployment(ctx, c.client, w)
	if err != nil {
		return 0, err
	}
	scaled := deployment.DeepCopy()
	scaled.Spec.Replicas = &replicas
	if err := c.client.Patch(ctx, scaled, client.MergeFrom(deployment)); err != nil {
		return 0, fmt.Errorf("scale %s to %d: %w", w.Name, replicas, err)
	}
	return *deployment.Spec.Replicas, nil
}

func (c *Cluster) stop(ctx context.Context, w providers.Workload) error {
	before, err := c.scale(ctx, w, 0)
	if err != nil {
		return err
	}
	if before == 0 {
		return fmt.Errorf("%s is not running", w.Name)
	}
	return kube.Await(ctx, w.Name+" to stop", stopTimeout, func(ctx context.Context) error {
		pods, err := c.pods(ctx, w)
		if err == nil && len(pods) > 0 {
			err = fmt.Errorf("the pod %s is still there", pods[0].Name)
		}
		return err
	})
}

func (c *Cluster) resume(ctx context.Context, w providers.Workload) error {
	if _, err := c.scale(ctx, w, 1); err != nil {
		return err
	}
	_, _, err := c.awaitReady(ctx, w)
	return err
}
