package manifest

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Policy is the ways in which gateways' objects say what they apply to.
type Policy struct {
	// Targets has the targetRef too.
	Targets   []Target `json:"targetRefs"`
	Selectors []struct {
		Kind   string            `json:"kind"`
		Labels map[string]string `json:"matchLabels"`
	} `json:"targetSelectors"`
	// Istio's DestinationRule has a TrafficPolicy, for the Service that it names by its DNS name.
	TrafficPolicy json.RawMessage      `json:"trafficPolicy"`
	Service       types.NamespacedName `json:"-"`
}

// Target is an object that a policy names, or a part of one.
type Target struct {
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName"`
}

// Policy reads an object of any kind as one. With another shape under those keys, it applies to nothing.
func (o Object) Policy() Policy {
	read, err := Decode[struct {
		Spec struct {
			Policy
			Target *Target `json:"targetRef"`
			Host   string  `json:"host"`
		} `json:"spec"`
	}](o)
	if err != nil {
		return Policy{}
	}
	policy, host := read.Spec.Policy, append(strings.Split(read.Spec.Host, "."), o.GetNamespace())
	policy.Service = types.NamespacedName{Namespace: host[1], Name: host[0]}
	if read.Spec.Target != nil {
		policy.Targets = append(policy.Targets, *read.Spec.Target)
	}
	return policy
}
