package kind

import (
	"context"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/install"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/providers"
)

func (c *Cluster) install(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go c.watchPods(ctx, cancel)

	group, grouped := errgroup.WithContext(ctx)
	group.Go(func() error { return c.installRollouts(grouped) })
	group.Go(func() error { return c.installGateway(grouped) })
	err := group.Wait()
	if err == nil {
		err = c.awaitCell(ctx)
	}
	if err == nil {
		err = c.startSystems(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *Cluster) installReleases(ctx context.Context, plan installation) error {
	for _, release := range plan.releases {
		if err := release.Install(ctx, c.kubeconfig(), filepath.Join(c.dir, "discovery", release.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) installRollouts(ctx context.Context) error {
	if err := install.CRDs(ctx, c.client, c.bundles[programs.RolloutsManifestsName], "install.yaml"); err != nil {
		return err
	}
	if err := c.client.ApplyYAML(ctx, trueweight.PluginRBAC()); err != nil {
		return err
	}
	return c.installReleases(ctx, c.rollouts)
}

// installGateway puts the CRDs first: some charts grant rights, and some controllers watch, only for what is served.
func (c *Cluster) installGateway(ctx context.Context) error {
	if err := install.GatewayAPI(ctx, c.client, c.bundles[programs.GatewayAPIName], c.options.Cell.Channel); err != nil {
		return err
	}
	if err := c.installReleases(ctx, c.gateway); err != nil {
		return err
	}
	if err := c.applyGateway(ctx, c.client); err != nil || c.gateway.Manifests == "" {
		return err
	}
	// The controller's webhooks may have to admit them.
	if _, _, err := c.awaitReady(ctx, c.gateway.Controller); err != nil {
		return err
	}
	return kube.Await(ctx, "the provider's manifests to be admitted", cluster.ReadyTimeout, func(ctx context.Context) error {
		return c.client.ApplyYAML(ctx, c.gateway.Manifests)
	})
}

// applyGateway applies what the harness adds to a provider's charts.
func (c *Cluster) applyGateway(ctx context.Context, to *kube.Client) error {
	proxy := c.gateway.Proxy
	entry := providers.ProxyService(proxy.Namespace, "trueweight-entry", proxy.Labels, c.gatewayListeners())
	entry.Spec.Type = corev1.ServiceTypeNodePort
	// Otherwise kube-proxy gives each client a random source port, and a UDP proxy takes one that recurs for an old session.
	entry.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	// A readiness probe that a busy machine delays must not pass for a failed request.
	entry.Spec.PublishNotReadyAddresses = true
	for i, listener := range c.gatewayListeners() {
		entry.Spec.Ports[i].NodePort = nodePort(i)
		entry.Spec.Ports[i].TargetPort = intstr.FromInt32(providers.ProxyPort(c.options.Provider, listener))
	}
	if err := to.ApplyAll(ctx, install.Namespace(providers.GatewayNamespace), entry); err != nil {
		return err
	}
	class, gateway := providers.Gateway(c.options.Provider, c.options.Cell)
	return cluster.ApplyGateway(ctx, to, c.options.Provider, c.options.Cell, class, gateway)
}

func (c *Cluster) awaitCell(ctx context.Context) error {
	if err := c.observe(ctx, c.gateway, c.gateway.Controller, c.gateway.Proxy); err != nil {
		return err
	}
	if err := c.observe(ctx, c.rollouts, c.rollouts.Controller); err != nil {
		return err
	}
	if err := c.checkPlugin(ctx); err != nil {
		return err
	}
	c.components = append(c.components, c.bundles[programs.GatewayAPIName].Component)
	return c.awaitEntry(ctx)
}

// awaitEntry shows that the port mapping, kube-proxy and the proxy all work.
func (c *Cluster) awaitEntry(ctx context.Context) error {
	_, gateway := providers.Gateway(c.options.Provider, c.options.Cell)
	return cluster.AwaitGateway(ctx, c.client, c.target, gateway)
}
