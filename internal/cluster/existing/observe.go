package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/consts"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/providers"
)

const (
	unknown = "unknown"
	// The stock manifests and the chart agree on the controller's container.
	rolloutsContainer = "argo-rollouts"
)

func (c *Cluster) record(name, version string) {
	c.components = append(c.components, result.Component{Name: name, Version: version, Source: "existing cluster"})
}

func (c *Cluster) observeKubernetes(ctx context.Context) (err error) {
	if c.cell.Kubernetes.Version, err = c.client.ServerVersion(ctx); err != nil {
		return fmt.Errorf("the cluster of the context %s does not answer: %w", c.target.Context, err)
	}
	c.record(cluster.APIServerName, c.cell.Kubernetes.Version)
	return nil
}

func (c *Cluster) observeGatewayAPI(ctx context.Context) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.client.Get(ctx, client.ObjectKey{Name: "httproutes." + gatewayv1.GroupName}, &crd); err != nil {
		return fmt.Errorf("the cluster needs the Gateway API: %w", err)
	}
	mapping, err := c.client.RESTMapper().RESTMapping(schema.GroupKind{Group: gatewayv1.GroupName, Kind: "HTTPRoute"})
	if err != nil {
		return fmt.Errorf("the cluster needs the Gateway API: %w", err)
	}
	c.apiVersion = mapping.GroupVersionKind.GroupVersion().String()
	c.cell.Channel = providers.Channel(cmp.Or(crd.Annotations[consts.ChannelAnnotation], string(providers.Standard)))
	c.cell.GatewayAPI, err = c.settle(cluster.GatewayAPIName, crd.Annotations[consts.BundleVersionAnnotation], c.options.GatewayAPI, "--gateway-api")
	return err
}

// settle records the version that was observed, or failing that the one that the user stated with the flag.
// It never guesses: the version decides which specs count as unsupported.
func (c *Cluster) settle(name, observed, stated, flag string) (string, error) {
	version := providers.Canonical(stated)
	switch known := semver.IsValid(providers.Canonical(observed)) && strings.Contains(observed, "."); {
	case stated != "" && (!semver.IsValid(version) || !strings.Contains(version, ".")):
		return "", exit.With(exit.Usage, fmt.Errorf("%s %q is not a version such as 1.10.1", flag, stated))
	case known && stated != "" && !providers.Matches(stated, observed):
		return "", exit.With(exit.Usage, fmt.Errorf("the cluster runs %s %s, not %s: leave out %s", name, observed, stated, flag))
	case known:
		c.record(name, providers.Canonical(observed))
		return providers.Canonical(observed), nil
	case stated == "":
		return "", fmt.Errorf("the cluster does not tell the version of %s (it has %q), which decides the specs that can run: state it with %s", name, observed, flag)
	}
	c.record(name, version)
	c.components[len(c.components)-1].Caveat = "its version was stated with " + flag + ", not observed"
	return version, nil
}

// get reads a Gateway API object in the version that the cluster serves.
func (c *Cluster) get(ctx context.Context, kind string, key client.ObjectKey, into client.Object) error {
	return c.client.GetAs(ctx, schema.FromAPIVersionAndKind(c.apiVersion, kind), key, into)
}

// observeRollouts finds a running controller that has the plugin, in whichever namespace.
func (c *Cluster) observeRollouts(ctx context.Context) error {
	var configs corev1.ConfigMapList
	if err := c.client.List(ctx, &configs, client.MatchingFields{"metadata.name": kube.RolloutsConfigMap}); err != nil {
		return fmt.Errorf("look for Argo Rollouts: %w", err)
	}
	if len(configs.Items) == 0 {
		return fmt.Errorf("no namespace has the ConfigMap %s: install Argo Rollouts with the plugin %s", kube.RolloutsConfigMap, config.PluginName)
	}
	var problems []error
	for _, settings := range configs.Items {
		version, err := c.controllerVersion(ctx, settings)
		if err == nil {
			c.cell.Rollouts.Version, err = c.settle(cluster.RolloutsName, version, c.options.Rollouts, "--rollouts")
			return err
		}
		problems = append(problems, fmt.Errorf("in the namespace %s: %w", settings.Namespace, err))
	}
	return fmt.Errorf("no Rollouts controller can run the specs; `trueweight doctor` says more\n%w", errors.Join(problems...))
}

func (c *Cluster) controllerVersion(ctx context.Context, settings corev1.ConfigMap) (string, error) {
	type plugin struct {
		Name string `json:"name"`
	}
	var plugins []plugin
	if err := yaml.Unmarshal([]byte(settings.Data["trafficRouterPlugins"]), &plugins); err != nil {
		return "", fmt.Errorf("read trafficRouterPlugins of %s: %w", settings.Name, err)
	}
	if !slices.Contains(plugins, plugin{config.PluginName}) {
		return "", fmt.Errorf("%s lists no plugin named %s under trafficRouterPlugins", settings.Name, config.PluginName)
	}
	var deployments appsv1.DeploymentList
	if err := c.client.List(ctx, &deployments, client.InNamespace(settings.Namespace)); err != nil {
		return "", err
	}
	for _, deployment := range deployments.Items {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			if container.Name != rolloutsContainer || deployment.Status.ReadyReplicas == 0 {
				continue
			}
			if slices.Contains(container.Args, "--namespaced") {
				return "", errors.New("the controller runs with --namespaced, so it would not see Rollouts in new namespaces")
			}
			return cluster.ImageVersion(container.Image), nil
		}
	}
	return "", fmt.Errorf("no Deployment with a container named %s has a ready pod", rolloutsContainer)
}
