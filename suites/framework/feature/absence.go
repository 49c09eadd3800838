package feature

import "fmt"

// absences are for the features whose names mean nothing to a reader of the table.
var absences = map[Feature]string{
	Mirror:             "the gateway cannot mirror requests",
	MirrorPercent:      "the gateway or its CRDs cannot mirror a percentage of requests",
	MirrorListed:       "the GatewayClass does not say that it can mirror",
	HTTPS:              "the Gateway has no HTTPS listener for the specs",
	HeaderRegex:        "the gateway cannot match a header by a regular expression",
	RouteStatus:        "the gateway does not report which version of a route it serves",
	SeparateProxy:      "the gateway serves no traffic while its controller is stopped",
	EnvoyProxy:         "the gateway's proxy is not a single Envoy",
	SharedStatus:       "the gateway erases other controllers' entries in a route's status",
	CoreGroup:          `the gateway does not take "core" as a Service's group`,
	IdleBackendStatus:  "the gateway does not report the faults of a backend whose weight is 0",
	RulePolicies:       "the gateway has no policies that attach to a rule by name",
	BackendCookie:      "the gateway cannot safely set a cookie for one backend",
	RuleNames:          "the CRDs drop the names of rules",
	OnlyBeta:           "the spec is for CRDs that do not serve HTTPRoute as v1",
	Mesh:               "the spec is for a mesh",
	GatewayParent:      "a mesh has no Gateway",
	MirrorStep:         "this version of Argo Rollouts gives plugins no mirror steps",
	PingPong:           "this version of Argo Rollouts does not allow pingPong with a plugin",
	WeightedExperiment: "this version of Argo Rollouts does not allow weighted experiments with a plugin",
	MaxTrafficWeight:   "this version of Argo Rollouts mishandles maxTrafficWeight",
	StepwiseAbort:      "this version of Argo Rollouts does not undo steps one by one",
}

// Absence says what it means that a cell lacks the feature. It has the name too, which is what --features takes.
func (f Feature) Absence() string {
	if absence, ok := absences[f]; ok {
		return fmt.Sprintf("%s (%s)", absence, f)
	}
	return "the gateway or its CRDs lack " + string(f)
}
