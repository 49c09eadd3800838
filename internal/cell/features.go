package cell

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/plugin/profile"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// observedFeatures adds what only the running gateway can say, if a spec asks for it.
func observedFeatures(ctx context.Context, t target.Target, suite runner.Suite) (feature.Set, error) {
	needed := slices.ContainsFunc(suite, func(spec suites.Spec) bool { return slices.Contains(spec.Needs, feature.MirrorListed) })
	if !needed || !t.Features[feature.Mirror] || t.Features[feature.Mesh] {
		return t.Features, nil
	}
	c, err := kube.ConnectThrough(t.Dialer(), t.Kubeconfig, t.Context)
	if err != nil {
		return nil, err
	}
	var gateway gatewayv1.Gateway
	if err := c.Get(ctx, client.ObjectKey{Namespace: t.GatewayNamespace, Name: t.GatewayName}, &gateway); err != nil {
		return nil, fmt.Errorf("read the Gateway: %w", err)
	}
	var class gatewayv1.GatewayClass
	if err := c.Get(ctx, client.ObjectKey{Name: string(gateway.Spec.GatewayClassName)}, &class); err != nil {
		return nil, fmt.Errorf("read the GatewayClass: %w", err)
	}
	features := maps.Clone(t.Features)
	features[feature.MirrorListed] = profile.For(string(class.Spec.ControllerName)).Mirror ||
		slices.Contains(class.Status.SupportedFeatures, gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(feature.Mirror)})
	return features, nil
}
