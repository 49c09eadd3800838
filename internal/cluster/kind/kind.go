// Package kind runs a cell on a kind cluster of its own, with the gateway and Argo Rollouts from their Helm charts.
package kind

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/systems"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Options say what to run.
type Options struct {
	Cell     matrix.Cell
	Provider providers.Provider
	// Harness and Plugin are paths. Where one cannot run on the node, the Linux build beside it is used.
	Harness, Plugin string
	// Store has the CRDs, and the mirror from which the node pulls every image.
	Store *programs.Store
	Log   *progress.Log
	// Values are laid over ours, in order.
	Values []matrix.Values
	// Systems are those that the selected specs need.
	Systems []systems.System
	Sources
}

// Sources redirect what a cell would download. An empty field leaves it as matrix.yaml and the charts have it.
type Sources struct {
	// Charts is a folder, or an HTTP or OCI repository, that holds every chart.
	Charts string
	// Images is a folder of image archives, which are loaded into the node.
	Images    string
	NodeImage string
}

// Cluster is one kind cluster of one node.
type Cluster struct {
	options Options
	name    string

	// Set by Preflight.
	engine   Engine
	kind     *kindcluster.Provider
	archives []string
	bundles  programs.Set
	rollouts installation
	gateway  installation

	// Set by Start.
	dir string
	// created is closed when kind's Create, which cannot be cancelled, has returned.
	created    chan struct{}
	node       nodes.Node
	client     *kube.Client
	target     target.Target
	preloaded  []string
	components []result.Component
}

var (
	_ cluster.Cluster = (*Cluster)(nil)
	_ cluster.Sized   = (*Cluster)(nil)
)

// New returns a cluster with a name that no other has. Preflight must succeed before Start.
func New(options Options) *Cluster {
	return &Cluster{options: options, name: "trueweight-" + strings.ToLower(rand.Text()[:8])}
}

// Start implements cluster.Cluster.
func (c *Cluster) Start(ctx context.Context) (target.Target, error) {
	var err error
	if c.dir, err = os.MkdirTemp("", c.name+"-"); err != nil {
		return target.Target{}, err
	}
	for _, step := range []struct {
		what string
		do   func(context.Context) error
	}{
		{"finding the node image " + c.nodeImage(), c.pullNodeImage},
		{fmt.Sprintf("creating the kind cluster %s on %s", c.name, c.engine.Name), c.create},
		{"loading the images and the plugin", c.load},
		{fmt.Sprintf("installing Gateway API, Argo Rollouts and %s", c.options.Cell.Provider), c.install},
	} {
		err := c.options.Log.During(step.what, func() error { return step.do(ctx) })
		if ctx.Err() != nil {
			// The step's own error would blame the command that the interrupt killed.
			return target.Target{}, fmt.Errorf("while %s: %w", step.what, context.Cause(ctx))
		}
		if err != nil {
			return target.Target{}, err
		}
	}
	return c.target, nil
}

// products returns the namespaces of all that the cell installs, each with where matrix.yaml names it.
func (c *Cluster) products() map[string]string {
	keys := map[string]string{c.rollouts.Namespace: c.rollouts.key, c.gateway.Namespace: c.gateway.key, c.gateway.Proxy.Namespace: c.gateway.key}
	for _, system := range c.options.Systems {
		keys[system.Namespace] = fmt.Sprintf("systems[%s]", system.Name)
	}
	return keys
}

// namespaces returns those of the products and of the control plane.
func (c *Cluster) namespaces() []string {
	return append([]string{"kube-system"}, slices.Sorted(maps.Keys(c.products()))...)
}

// kubeconfig is given to every call of kind, which would otherwise edit the user's.
func (c *Cluster) kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

// Plugin returns the file that the controller runs. Preflight chooses it.
func (c *Cluster) Plugin() string { return c.options.Plugin }

// Components implements cluster.Cluster.
func (c *Cluster) Components() []result.Component { return c.components }

// HowToEnter implements cluster.Cluster.
func (c *Cluster) HowToEnter() string {
	return fmt.Sprintf("export KUBECONFIG=%s  # HTTP enters at %s; to delete the cluster: %s",
		shellescape.Quote(c.kubeconfig()), c.target.Listeners[target.HTTP].Address, c.deleteCommand())
}

// deleteCommand needs no kind binary.
func (c *Cluster) deleteCommand() string {
	node := c.name + "-control-plane"
	command := c.engine.Name + " rm -f -v " + node
	if c.engine.Name == "podman" {
		// There kind gives the node a labelled volume, which -v leaves behind.
		command += " && podman volume prune -f --filter label=" + node
	}
	return command
}

// Stop implements cluster.Cluster.
func (c *Cluster) Stop(ctx context.Context) error {
	if c.created != nil {
		if err := c.options.Log.During("deleting the kind cluster "+c.name, func() error { return c.delete(ctx) }); err != nil {
			return errors.Join(err, fmt.Errorf("delete it with: %s", c.deleteCommand()))
		}
	}
	return os.RemoveAll(c.dir)
}
