package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/consts"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/providers/all"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// The providers with faults that depend on their version, and how the names of their controllers' images end.
const (
	kong    = "kong"
	traefik = "traefik"
)

var controllerImages = map[string]string{kong: "kubernetes-ingress-controller", traefik: "traefik"}

// gateway is a Gateway and what implements it. What could not be learnt is empty.
type gateway struct {
	key   client.ObjectKey
	class string
	// advertised is the class's supportedFeatures: objects since Gateway API v1.2, and strings before.
	advertised        []json.RawMessage
	provider, version string
	features          feature.Set
}

func (g *gateway) String() string { return strings.TrimSpace(g.provider + " " + g.version) }

// lacks is false when the implementation is unknown.
func (g *gateway) lacks(f feature.Feature) bool { return g.features != nil && !g.features[f] }

func (g *gateway) advertises(name string) bool {
	return slices.ContainsFunc(g.advertised, func(entry json.RawMessage) bool { return strings.Contains(string(entry), `"`+name+`"`) })
}

// gateway returns nil if there is no such Gateway.
func (e *exam) gateway(ctx context.Context, key client.ObjectKey) *gateway {
	g, known := e.gateways[key]
	if !known {
		g = e.readGateway(ctx, key)
		e.gateways[key] = g
	}
	return g
}

func (e *exam) readGateway(ctx context.Context, key client.ObjectKey) *gateway {
	var object struct {
		Spec   struct{ GatewayClassName, ControllerName string }
		Status struct{ SupportedFeatures []json.RawMessage }
	}
	g := &gateway{key: key}
	_, err := get(ctx, e, "Gateway", key, &object)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if !e.readable("Gateway "+key.String(), err) {
		return g
	}
	class := object.Spec.GatewayClassName
	if _, err = get(ctx, e, "GatewayClass", client.ObjectKey{Name: class}, &object); apierrors.IsNotFound(err) {
		e.add(Error, "route-not-accepted", "Gateway "+key.String(), "its GatewayClass "+class+" does not exist", "create the class, or correct spec.gatewayClassName")
		return g
	}
	if !e.readable("GatewayClass "+class, err) {
		return g
	}
	g.class, g.advertised = class, object.Status.SupportedFeatures
	for _, provider := range all.Providers() {
		if provider.Class().Controller == object.Spec.ControllerName {
			g.provider, g.version = provider.Name(), e.oldestRunning(controllerImages[provider.Name()])
			g.features = providers.Features(provider, e.cell(ctx, g.version))
		}
	}
	return g
}

// oldestRunning errs towards a finding when a cluster runs several versions.
func (e *exam) oldestRunning(image string) string {
	var oldest string
	for _, deployment := range e.deployments {
		if version, _ := running(deployment, image); version != "" && (oldest == "" || older(version, oldest)) {
			oldest = version
		}
	}
	return oldest
}

// cell describes the cluster as a cell of the matrix would. What is unknown is taken to be the newest.
func (e *exam) cell(ctx context.Context, providerVersion string) matrix.Cell {
	crd := metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	e.readable("the HTTPRoute CRD", client.IgnoreNotFound(e.client.Get(ctx, client.ObjectKey{Name: "httproutes." + gatewayv1.GroupName}, &crd)))
	return matrix.Cell{
		Release:    matrix.Release{Version: cmp.Or(providerVersion, matrix.Latest)},
		GatewayAPI: cmp.Or(releaseTag.FindString(crd.Annotations[consts.BundleVersionAnnotation]), matrix.Latest),
		Channel:    matrix.Channel(crd.Annotations[consts.ChannelAnnotation]),
	}
}
