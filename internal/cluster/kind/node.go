package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	// The kernel keeps 15 characters of a process's name.
	rolloutsProcess = "rollouts-contro"
	stopTimeout     = 2 * time.Minute
)

var (
	// The controller runs its own copy of the plugin, in a file with the plugin's name.
	pluginProcess = path.Base(cluster.PluginCopy)
	freezable     = map[target.Component]string{target.APIServer: "kube-apiserver", target.GatewayProxy: "envoy"}
)

// Node implements cluster.Control, from any process.
type Node struct{ cluster.Running }

// run runs a command in the node and returns its output. The input may be nil.
func (n Node) run(ctx context.Context, input io.Reader, command ...string) (string, error) {
	cmd := process.Command(ctx, n.Engine, append([]string{"exec", "--privileged", "--interactive", n.Node}, command...)...)
	cmd.Stdin = input
	output, err := process.Output(cmd)
	return string(output), err
}

// Interrupt implements target.Faults.
func (n Node) Interrupt(ctx context.Context, component target.Component) error {
	switch component {
	case target.Plugin:
		return n.signal(ctx, pluginProcess, "KILL")
	case target.LoneController:
		return n.replaceControllers(ctx, true)
	case target.RolloutsLeader:
		return n.killLeader(ctx)
	}
	w, stops := n.Controllers[component]
	if !stops {
		return n.signal(ctx, cmp.Or(freezable[component], string(component)), "STOP")
	}
	api, err := n.scale(ctx, w, 0)
	if err != nil {
		return err
	}
	return kube.Await(ctx, w.Name+" to stop", stopTimeout, func(ctx context.Context) error {
		pods, err := podsOf(ctx, api, w)
		if err == nil && len(pods) > 0 {
			err = fmt.Errorf("the pod %s is still there", pods[0].Name)
		}
		return err
	})
}

// Restore implements target.Faults.
func (n Node) Restore(ctx context.Context, component target.Component) error {
	switch component {
	case target.Plugin, target.RolloutsLeader:
		return nil
	case target.LoneController:
		return n.replaceControllers(ctx, false)
	}
	w, stopped := n.Controllers[component]
	if !stopped {
		return n.signal(ctx, cmp.Or(freezable[component], string(component)), "CONT")
	}
	api, err := n.scale(ctx, w, 1)
	if err == nil {
		_, _, err = awaitReady(ctx, api, w)
	}
	if err != nil || component != target.GatewayController {
		return err
	}
	return cluster.AwaitEntry(ctx, n.Target)
}

// scale returns the client that it used.
func (n Node) scale(ctx context.Context, w providers.Workload, replicas int32) (*kube.Client, error) {
	api, err := n.Target.Connect()
	if err != nil {
		return nil, err
	}
	deployment, _, err := findDeployment(ctx, api, w)
	if err != nil {
		return nil, err
	}
	if replicas == 0 && *deployment.Spec.Replicas == 0 {
		return nil, fmt.Errorf("%s is not running", w.Name)
	}
	scaled := deployment.DeepCopy()
	scaled.Spec.Replicas = &replicas
	return api, api.Patch(ctx, scaled, client.MergeFrom(deployment))
}

// PluginMemory implements target.Faults.
func (n Node) PluginMemory(ctx context.Context) (int64, error) {
	_, kibibytes, err := n.process(ctx, pluginProcess)
	return kibibytes << 10, err
}

// process returns the one live process of that name in the node, which has a PID namespace of its own.
func (n Node) process(ctx context.Context, name string) (pid string, kibibytes int64, err error) {
	table, err := n.run(ctx, nil, "ps", "-e", "--no-headers", "-o", "pid,rss,state,comm")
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

func (n Node) signal(ctx context.Context, name, signal string) error {
	pid, _, err := n.process(ctx, name)
	if err != nil {
		return err
	}
	_, err = n.run(ctx, nil, "kill", "-s", signal, pid)
	return err
}

// CollectLogs implements cluster.Control. It reads the node's files, so it works when the API server does not answer.
func (n Node) CollectLogs(ctx context.Context, dir string) error {
	// Each file is a link named POD_NAMESPACE_CONTAINER-ID.log, and a spec's Pods are the spec's to report.
	commands := map[string][]string{"node.log": {"journalctl", "--no-pager"}}
	listing, err := n.run(ctx, nil, "find", "/var/log/containers", "-name", "*.log")
	failures := []error{err}
	for _, file := range strings.Fields(listing) {
		if parts := strings.Split(path.Base(file), "_"); len(parts) == 3 && slices.Contains(n.Namespaces, parts[1]) {
			commands[path.Base(file)] = []string{"cat", file}
		}
	}
	for name, command := range commands {
		log, err := n.run(ctx, nil, command...)
		failures = append(failures, err, files.Write(filepath.Join(dir, name), []byte(log)))
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("collect the node's logs: %w", err)
	}
	return nil
}
