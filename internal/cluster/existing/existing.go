// Package existing runs the specs on a user's own cluster and Gateway. It writes only in namespaces that the run creates.
package existing

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// runLabel marks every namespace of one run. Its value differs between runs, which may share a cluster.
const runLabel = "trueweight.test/run"

const removeTimeout = 2 * time.Minute

// Options name the cluster and the Gateway, as the user typed them.
type Options struct {
	// Kubeconfig defaults to the file that kubectl would take Context from. Context has no default.
	Kubeconfig, Context string
	// Gateway is NAMESPACE/NAME.
	Gateway string
	// Addresses are HOST for every listener, HOST:PORT for the HTTP listener, or LISTENER=HOST:PORT.
	Addresses    []string
	BackendImage string
	// Rollouts and GatewayAPI are the versions that the cluster runs. They are needed only where it does not tell.
	Rollouts, GatewayAPI string
	// Domain defaults to what the HTTP listener's hostname allows.
	Domain string
	// Features replace those that the GatewayClass reports, unless nil.
	Features []string
	// NamespaceLabels go on the run's namespaces, for a Gateway that admits routes by a selector.
	NamespaceLabels map[string]string
}

// Cluster is a cluster that the harness did not make.
type Cluster struct {
	options Options
	log     *progress.Log
	run     string

	// Set by Prepare.
	client     *kube.Client
	target     target.Target
	cell       matrix.Cell
	apiVersion string
	components []result.Component

	started bool
}

var _ cluster.Cluster = (*Cluster)(nil)

// New returns a cluster. Prepare must succeed before Start.
func New(options Options, log *progress.Log) *Cluster {
	return &Cluster{options: options, log: log, run: strings.ToLower(rand.Text()[:8])}
}

// Cell returns the versions that Prepare found. The provider is the GatewayClass.
func (c *Cluster) Cell() matrix.Cell { return c.cell }

func (c *Cluster) namespaceLabels() map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, c.options.NamespaceLabels)
	labels[runLabel] = c.run
	return labels
}

// Start implements cluster.Cluster.
func (c *Cluster) Start(ctx context.Context) (cluster.Running, error) {
	c.started = true
	err := c.log.During("trying one Pod and one route in a new namespace", func() error { return c.try(ctx) })
	return cluster.Running{Type: cluster.Existing, Target: c.target, Observed: c.components, Enter: c.kubectl("get")}, err
}

func (c *Cluster) kubectl(verb string) string {
	return shellescape.QuoteCommand([]string{
		"kubectl", "--kubeconfig", c.target.Kubeconfig, "--context", c.target.Context, verb, "namespaces", "-l", runLabel + "=" + c.run,
	})
}

// Stop implements cluster.Cluster. It returns when the run's namespaces are gone.
func (c *Cluster) Stop(ctx context.Context) error {
	if !c.started {
		return nil
	}
	err := c.log.During("removing the run's namespaces", func() error {
		return kube.Await(ctx, "the run's namespaces to go", removeTimeout, c.removeNamespaces)
	})
	if err != nil {
		return fmt.Errorf("%w\nremove them with: %s", err, c.kubectl("delete"))
	}
	return nil
}

func (c *Cluster) removeNamespaces(ctx context.Context) error {
	var list corev1.NamespaceList
	if err := c.client.List(ctx, &list, client.MatchingLabels{runLabel: c.run}); err != nil {
		return err
	}
	var left []error
	for _, namespace := range list.Items {
		left = append(left, fmt.Errorf("%s is still there", namespace.Name))
		if namespace.DeletionTimestamp == nil {
			left = append(left, client.IgnoreNotFound(c.client.Delete(ctx, &namespace)))
		}
	}
	return errors.Join(left...)
}
