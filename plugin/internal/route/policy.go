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
	Section              string `json:"sectionName"`
	metav1.LabelSelector `json:",inline"`
}

// HashedBy names a policy that has the route's requests go to pods by a hash. Where a filter cures that, and does no
// harm otherwise, it is enough that the policy may apply. Other kinds of route are refused, so there it must be certain.
func (r *Route) HashedBy(policies []TrafficPolicy) string {
	lenient := r.Kind.HasHeaders()
	overridden := !lenient && slices.ContainsFunc(policies, func(t TrafficPolicy) bool { return t.targetsRoute(r) })
	for _, t := range policies {
		if t.Spec.Balancer.Type == "ConsistentHash" && (t.targetsRoute(r) || !overridden && t.targetsParent(r, lenient)) {
			return fmt.Sprintf("BackendTrafficPolicy %s/%s", t.Metadata.Namespace, t.Metadata.Name)
		}
	}
	return ""
}

func (t TrafficPolicy) targets(kind, namespace, name string, fits func(policyTarget) bool) bool {
	return namespace == t.Metadata.Namespace && slices.ContainsFunc(slices.Concat(t.Spec.Targets, t.Spec.Selectors, []policyTarget{t.Spec.Target}),
		func(target policyTarget) bool { return target.Kind == kind && agree(target.Name, name) && fits(target) })
}

func (t TrafficPolicy) targetsRoute(r *Route) bool {
	return t.targets(string(r.Kind), r.GetNamespace(), r.GetName(), func(target policyTarget) bool {
		selector, err := metav1.LabelSelectorAsSelector(&target.LabelSelector)
		return err == nil && selector.Matches(labels.Set(r.GetLabels()))
	})
}

// targetsParent knows neither a Gateway's labels nor which of its listeners take a route that names none.
func (t TrafficPolicy) targetsParent(r *Route, lenient bool) bool {
	return slices.ContainsFunc(r.Parents(), func(parent Parent) bool {
		return t.targets(parent.Kind, parent.Namespace, parent.Name, func(target policyTarget) bool {
			return lenient && agree(target.Section, parent.Section) || target.Name != "" && (target.Section == "" || target.Section == parent.Section)
		})
	})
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
	added := false
	for _, r := range rules {
		for _, ref := range p.canaryRefs(r) {
			if p.holds(r, p.Stable) && len(ref.children("filters")) == 0 {
				added = true
				ref.setChildren("filters", []object{{"type": "RequestHeaderModifier", "requestHeaderModifier": map[string]any{"remove": []any{apartHeader}}}})
			}
		}
	}
	if added {
		p.note(ReasonWeightsOverridden, "the consistent hash of %s would override the weights, so the canary's reference has a filter that restores them", p.HashedBy)
	}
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
		// With pingPong the canary has since become stable.
		for _, ref := range append(p.canaryRefs(r), p.refs(r, p.Stable)...) {
			ref.dropChildren("filters", func(filter object) bool {
				removed, _ := filter.child("requestHeaderModifier")["remove"].([]any)
				return len(removed) == 1 && removed[0] == apartHeader
			})
		}
	}
}
