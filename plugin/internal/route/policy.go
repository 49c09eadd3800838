package route

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// TrafficPolicy is Envoy Gateway's BackendTrafficPolicy, as far as it bears on weights.
type TrafficPolicy struct {
	Metadata struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Target    policyTarget   `json:"targetRef"`
		Targets   []policyTarget `json:"targetRefs"`
		Selectors []policyTarget `json:"targetSelectors"`
		Balancer  struct {
			Type string `json:"type"`
		} `json:"loadBalancer"`
	} `json:"spec"`
}

type policyTarget struct {
	Kind                 string `json:"kind"`
	Name                 string `json:"name"`
	metav1.LabelSelector `json:",inline"`
}

func (t TrafficPolicy) String() string {
	return fmt.Sprintf("BackendTrafficPolicy %s/%s", t.Metadata.Namespace, t.Metadata.Name)
}

// Hashes reports whether the policy has the route's requests go to pods by a hash. A selector of Gateways counts
// whatever their labels, and so does a policy that a narrower one overrides, since the cure does no harm.
func (t TrafficPolicy) Hashes(r *Route) bool {
	covers := func(target policyTarget) bool {
		named := func(namespace, name string) bool {
			return namespace == t.Metadata.Namespace && (target.Name == "" || target.Name == name)
		}
		if target.Kind == string(r.Kind) {
			selector, err := metav1.LabelSelectorAsSelector(&target.LabelSelector)
			return err == nil && named(r.GetNamespace(), r.GetName()) && selector.Matches(labels.Set(r.GetLabels()))
		}
		return slices.ContainsFunc(r.Parents(), func(parent Parent) bool { return parent.Kind == target.Kind && named(parent.Namespace, parent.Name) })
	}
	return t.Spec.Balancer.Type == "ConsistentHash" && slices.ContainsFunc(slices.Concat(t.Spec.Targets, t.Spec.Selectors, []policyTarget{t.Spec.Target}), covers)
}

// apartHeader is removed by a filter that is there only to give its backend a cluster of its own. Like pinMark, it
// must stay known to later releases.
const apartHeader = "X-Trueweight-Apart"

// keepApart has the gateway choose a Service by weight before it chooses a pod by hash.
func (p *planner) keepApart(copies []added) {
	if p.HashedBy == "" || len(p.after.Splits) == 0 {
		return
	}
	if !p.route.Kind.HasHeaders() {
		p.refuse(fmt.Errorf("the consistent hash of %s overrides the weights: choose another load balancer", p.HashedBy))
		return
	}
	rules := slices.Clone(p.sources)
	for _, c := range copies {
		rules = append(rules, c.rule)
	}
	for _, r := range rules {
		for _, ref := range p.canaryRefs(r) {
			if p.holds(r, p.Stable) && len(ref.children("filters")) == 0 {
				ref.setChildren("filters", []object{{"type": "RequestHeaderModifier", "requestHeaderModifier": map[string]any{"remove": []any{apartHeader}}}})
			}
		}
	}
	p.note(ReasonWeightsOverridden, "the consistent hash of %s would override the weights, so the canary's reference has a filter that restores them", p.HashedBy)
}

// canaryRefs returns the references to the canary and to an experiment's Services.
func (p *planner) canaryRefs(r rule) (refs []object) {
	for _, service := range append(p.after.Added(), p.Canary) {
		refs = append(refs, p.refs(r, service)...)
	}
	return refs
}

// removeApartFilters undoes keepApart, whatever the policies and the annotation now say.
func (p *planner) removeApartFilters(rules []rule) {
	for _, r := range rules {
		for _, ref := range p.canaryRefs(r) {
			ref.dropChildren("filters", func(filter object) bool {
				removed, _ := filter.child("requestHeaderModifier")["remove"].([]any)
				return len(removed) == 1 && removed[0] == apartHeader
			})
		}
	}
}
