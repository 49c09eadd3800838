package doctor

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/consts"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/plugin/profile"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// The providers with faults that depend on their version, and how the names of their controllers' images end.
const (
	kong    = "kong"
	traefik = "traefik"
)

var controllerImages = map[string]string{kong: "kubernetes-ingress-controller", traefik: "traefik"}

const routeCRD = "httproutes." + gatewayv1.GroupName

// gateway is a Gateway and what implements it. What could not be learnt is empty.
type gateway struct {
	key types.NamespacedName
	// class is the GatewayClass's name, and controller its controllerName.
	class, controller string
	// fields is nil if the Gateway is not here.
	fields *gatewayFields
	// advertised is the class's supportedFeatures: objects since Gateway API v1.2, and strings before.
	advertised        []json.RawMessage
	provider, version string
	features          feature.Set
}

func (g *gateway) String() string { return strings.TrimSpace(g.provider + " " + g.version) }

func (g *gateway) profile() profile.Profile { return profile.For(g.controller) }

func (g *gateway) object() string { return "Gateway " + g.key.String() }

// lacks is false when the implementation is unknown.
func (g *gateway) lacks(f feature.Feature) bool { return g.features != nil && !g.features[f] }

func (g *gateway) advertises(name string) bool {
	return slices.ContainsFunc(g.advertised, func(entry json.RawMessage) bool { return strings.Contains(string(entry), `"`+name+`"`) })
}

// gateway returns nil if the Gateway does not exist.
func (e *exam) gateway(key types.NamespacedName) *gateway {
	g, known := e.gateways[key]
	if !known {
		g = e.identify(key)
		e.gateways[key] = g
	}
	return g
}

// gatewayFields are those of a Gateway, a ListenerSet and a GatewayClass, in every version.
type gatewayFields struct {
	Spec struct {
		Class      string               `json:"gatewayClassName"`
		Controller string               `json:"controllerName"`
		Listeners  []gatewayv1.Listener `json:"listeners"`
		Parent     objectName           `json:"parentRef"`
		Sets       struct {
			Namespaces gatewayv1.RouteNamespaces `json:"namespaces"`
		} `json:"allowedListeners"`
	} `json:"spec"`
	Status struct {
		Features []json.RawMessage `json:"supportedFeatures"`
	} `json:"status"`
}

func (e *exam) identify(key types.NamespacedName) *gateway {
	g := &gateway{key: key}
	object, found := find[gatewayFields](e, gatewayKind, key.Namespace, key.Name)
	if !found && e.covers(gatewayKind, key.Namespace) {
		return nil
	}
	var class *gatewayFields
	if object != nil {
		g.fields, g.class = object, object.Spec.Class
		class, found = find[gatewayFields](e, classKind, "", g.class)
	}
	switch {
	case class != nil:
		g.controller, g.advertised = class.Spec.Controller, class.Status.Features
	case object != nil && !found && e.covers(classKind, ""):
		e.add(Error, "route-not-accepted", g.object(), "its GatewayClass "+g.class+" does not exist", "create the class, or correct spec.gatewayClassName")
	case !e.live:
		e.add(Unchecked, "needs-cluster", g.object(), "it or its GatewayClass is not in the manifests, so doctor could not check all that it allows",
			e.misplaced(address{gatewayKind, key.Namespace, key.Name})+"add both with another -f")
	}
	for _, provider := range matrix.BuiltIn() {
		if provider.Class().Controller == g.controller {
			g.provider, g.version = provider.Name(), e.oldestRunning(controllerImages[provider.Name()])
			g.features = providers.Features(provider, e.cell(g.version))
			break // A mesh has the controller of the gateway before it.
		}
	}
	return g
}

// oldestRunning errs towards a finding when a cluster runs several versions.
func (e *exam) oldestRunning(image string) string {
	var oldest string
	for _, version := range e.images[image] {
		if version != "" && (oldest == "" || older(version, oldest)) {
			oldest = version
		}
	}
	return oldest
}

// cell describes the cluster as a cell of the matrix would. What is unknown is taken to be the newest.
func (e *exam) cell(providerVersion string) providers.Cell {
	var annotations map[string]string
	if crd, found := e.byName[address{kind: crdKind, name: routeCRD}]; found {
		annotations = crd.GetAnnotations()
	}
	return providers.Cell{
		Release:    providers.GatewayRelease{Version: cmp.Or(providerVersion, providers.Latest)},
		GatewayAPI: cmp.Or(releaseTag.FindString(annotations[consts.BundleVersionAnnotation]), providers.Latest),
		Channel:    providers.Channel(annotations[consts.ChannelAnnotation]),
	}
}
