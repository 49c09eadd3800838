package existing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const inspectTimeout = time.Minute

// Prepare checks the options, then that the cluster has what the specs need. It writes nothing.
func (c *Cluster) Prepare(ctx context.Context) error {
	wanted, err := c.parseOptions()
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	return exit.With(exit.CannotRun, c.inspect(ctx, wanted))
}

// request is what the options ask of the Gateway.
type request struct {
	addresses addresses
	// features is nil if the GatewayClass is to say.
	features feature.Set
	domain   string
	labels   map[string]string
}

func (c *Cluster) parseOptions() (request, error) {
	o := c.options
	var missing []error
	for _, need := range []struct {
		given bool
		text  string
	}{
		{o.Context != "", "--context, since the current context is never assumed"},
		{o.Gateway != "", "--gateway NAMESPACE/NAME"},
		{len(o.Addresses) > 0, "--address, where this machine reaches the Gateway"},
		{o.BackendImage != "", "--backend-image, which `trueweight image NAME --push` makes"},
	} {
		if !need.given {
			missing = append(missing, errors.New("  "+need.text))
		}
	}
	if len(missing) > 0 {
		return request{}, fmt.Errorf("--cluster existing needs:\n%w", errors.Join(missing...))
	}
	namespace, gateway, _ := strings.Cut(strings.TrimSpace(o.Gateway), "/")
	if namespace == "" || gateway == "" || strings.Contains(gateway, "/") {
		return request{}, fmt.Errorf("--gateway %q is not NAMESPACE/NAME", o.Gateway)
	}
	if _, err := name.ParseReference(o.BackendImage); err != nil {
		return request{}, fmt.Errorf("--backend-image %q is not an image name", o.BackendImage)
	}
	if err := metav1validation.ValidateLabels(o.NamespaceLabels, field.NewPath("--namespace-label")).ToAggregate(); err != nil {
		return request{}, err
	}
	wanted := request{labels: c.namespaceLabels()}
	var errs [4]error
	wanted.addresses, errs[0] = parseAddresses(o.Addresses)
	wanted.features, errs[1] = parseFeatures(o.Features)
	wanted.domain, errs[2] = parseDomain(o.Domain)
	c.target = target.Target{
		Context: o.Context, GatewayNamespace: namespace, GatewayName: gateway,
		BackendImage: o.BackendImage, NamespaceLabels: wanted.labels, Shared: true,
	}
	c.target.Kubeconfig, errs[3] = findContext(o.Kubeconfig, o.Context)
	return wanted, errors.Join(errs[:]...)
}

// findContext returns the file that defines the context.
func findContext(kubeconfig, context string) (string, error) {
	// The default rules, less their moving of files from old locations.
	rules := clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig, Precedence: clientcmd.NewDefaultClientConfigLoadingRules().Precedence}
	config, err := rules.Load()
	if err != nil {
		return "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	found, ok := config.Contexts[context]
	if !ok {
		return "", fmt.Errorf("%s has no context %q; it has %q",
			strings.Join(rules.GetLoadingPrecedence(), ", "), context, slices.Sorted(maps.Keys(config.Contexts)))
	}
	return filepath.Abs(found.LocationOfOrigin) // The specs run in another folder.
}

func (c *Cluster) inspect(ctx context.Context, wanted request) (err error) {
	if c.client, err = c.target.Connect(); err != nil {
		return err
	}
	for _, observe := range []func(context.Context) error{c.observeKubernetes, c.observeGatewayAPI, c.observeRollouts} {
		if err := observe(ctx); err != nil {
			return err
		}
	}
	return c.observeGateway(ctx, wanted)
}
