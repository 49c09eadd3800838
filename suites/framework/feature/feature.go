// Package feature names what a spec can need of a cell. A spec whose needs are not met is "unsupported", never passed.
package feature

// Feature is one capability of a gateway, its CRDs, the Rollouts version or the cluster.
type Feature string

// Features of a gateway and its CRDs. HTTPRoute weights and exact header matches are taken for granted.
const (
	GRPCRoute     Feature = "grpc-route"
	TCPRoute      Feature = "tcp-route"
	TLSRoute      Feature = "tls-route"
	UDPRoute      Feature = "udp-route"
	HeaderRegex   Feature = "header-regex"
	Mirror        Feature = "mirror"
	MirrorPercent Feature = "mirror-percent"
	// RouteStatus means that the gateway writes route conditions with observedGeneration.
	RouteStatus Feature = "route-status"
	// SeparateProxy means that traffic keeps flowing while the gateway's controller is stopped.
	SeparateProxy Feature = "separate-proxy"
)

// Gateway lists the features that depend on the gateway, which a user may name for an existing cluster.
func Gateway() []Feature {
	return []Feature{GRPCRoute, TCPRoute, TLSRoute, UDPRoute, HeaderRegex, Mirror, MirrorPercent, RouteStatus, SeparateProxy}
}

// Features that the Rollouts controller offers to plugins only in some versions.
const (
	MirrorStep         Feature = "mirror-step"
	PingPong           Feature = "ping-pong"
	WeightedExperiment Feature = "weighted-experiment"
	MaxTrafficWeight   Feature = "max-traffic-weight"
)

// OnlyBeta means that the CRDs serve HTTPRoute as v1beta1 and not as v1.
const OnlyBeta Feature = "crds-without-v1"

// RuleNames means that the CRDs keep the name of an HTTPRoute's rule.
const RuleNames Feature = "rule-names"

// Set is the features that a cell has.
type Set map[Feature]bool
