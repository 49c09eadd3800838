// Package feature names what a spec can need of a cell. A spec whose needs are not met is "unsupported", never passed.
package feature

import (
	"fmt"
	"strings"

	"sigs.k8s.io/gateway-api/pkg/features"
)

// Feature is one capability of a gateway, its CRDs, the Rollouts version or the cluster. Where the Gateway API has a
// name for it, that is its value, and any other of the API's names can be converted to a Feature too.
type Feature string

// Features of a gateway and its CRDs. HTTPRoute weights and exact header matches are taken for granted.
const (
	GRPCRoute     = Feature(features.SupportGRPCRoute)
	TCPRoute      = Feature(features.SupportTCPRoute)
	TLSRoute      = Feature(features.SupportTLSRoute)
	UDPRoute      = Feature(features.SupportUDPRoute)
	Mirror        = Feature(features.SupportHTTPRouteRequestMirror)
	MirrorPercent = Feature(features.SupportHTTPRouteRequestPercentageMirror)

	// HTTPS means that the Gateway has a listener that terminates TLS.
	HTTPS Feature = "https-listener"
	// HeaderRegex means that header matches may be regular expressions.
	HeaderRegex Feature = "header-regex"
	// RouteStatus means that the gateway writes route conditions with observedGeneration.
	RouteStatus Feature = "route-status"
	// SharedStatus means that the gateway leaves other controllers' entries in a route's status.
	SharedStatus Feature = "shared-status"
	// SeparateProxy means that traffic keeps flowing while the gateway's controller is stopped.
	SeparateProxy Feature = "separate-proxy"
	// EnvoyProxy means that the proxy is a single Envoy, which a spec can freeze.
	EnvoyProxy Feature = "envoy-proxy"
	// CoreGroup means that a reference to a Service may give its group as "core".
	CoreGroup Feature = "core-group"
	// IdleBackendStatus means that the route's status reports a missing port of a backend whose weight is 0.
	IdleBackendStatus Feature = "idle-backend-status"
	// BackendCookie means that each backend of a rule can add a Set-Cookie header of its own, on that rule alone.
	BackendCookie Feature = "backend-cookie"
	// HeaderFirst means that a match with a header beats one with a longer path, and that none may have a query parameter.
	HeaderFirst Feature = "header-before-path"
	// RulePolicies means that the gateway has policies which attach to a rule by its name.
	RulePolicies Feature = "rule-policies"
)

// Gateway lists the features that depend on the gateway, and that our own specs need.
func Gateway() []Feature {
	return []Feature{GRPCRoute, TCPRoute, TLSRoute, UDPRoute, HTTPS, HeaderRegex, Mirror, MirrorPercent, RouteStatus, SharedStatus, SeparateProxy, CoreGroup, IdleBackendStatus, BackendCookie, RulePolicies, EnvoyProxy, HeaderFirst}
}

// Features that the Rollouts controller offers to plugins only in some versions.
const (
	MirrorStep         Feature = "mirror-step"
	PingPong           Feature = "ping-pong"
	WeightedExperiment Feature = "weighted-experiment"
	MaxTrafficWeight   Feature = "max-traffic-weight"
	// StepwiseAbort means that an abort under dynamicStableScale undoes the steps one by one.
	StepwiseAbort Feature = "stepwise-abort"
)

// MirrorListed means that the GatewayClass or the plugin's profile says that it can mirror, so that no allowMirror is needed.
const MirrorListed Feature = "mirroring-in-supportedFeatures"

// Mesh means that routes have a Service as their parent, and that the HTTP listener is a client's sidecar, which takes
// a Service's full name as the host. Every other cell has GatewayParent.
const (
	Mesh          = Feature(features.SupportMesh)
	GatewayParent = Feature(features.SupportGateway)
)

// OnlyBeta means that the CRDs serve HTTPRoute as v1beta1 and not as v1.
const OnlyBeta Feature = "crds-without-v1"

// RuleNames means that the CRDs keep the name of an HTTPRoute's rule.
const RuleNames = Feature(features.SupportHTTPRouteNamedRouteRule)

// Set is the features that a cell has.
type Set map[Feature]bool

// Of returns the set of the features that are named as a GatewayClass or a conformance report names them.
func Of(names ...features.FeatureName) Set {
	set := Set{}
	for _, name := range names {
		set[Feature(name)] = true
	}
	return set
}

// shortNames are also accepted from users.
var shortNames = map[string]Feature{
	"grpc-route": GRPCRoute, "tcp-route": TCPRoute, "tls-route": TLSRoute, "udp-route": UDPRoute, "mirror": Mirror, "mirror-percent": MirrorPercent,
}

// Parse returns the gateway's feature that a user typed, in any letter case.
func Parse(typed string) (Feature, error) {
	known := Gateway()
	for name := range features.SetsToNamesSet(features.AllFeatures) {
		known = append(known, Feature(name))
	}
	for _, feature := range known {
		if strings.EqualFold(typed, string(feature)) {
			return feature, nil
		}
	}
	if feature, ok := shortNames[strings.ToLower(typed)]; ok {
		return feature, nil
	}
	return "", fmt.Errorf("unknown feature %.64q: use some of %v", typed, Gateway())
}
