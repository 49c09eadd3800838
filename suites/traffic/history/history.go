// Package history judges the recorded versions of a route: who changed what, and what was left behind.
// It needs no cluster. The HTTPRoute type stands for every kind of route.
package history

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Route is the versions of one route, with what it takes to tell which rules a Rollout may change.
type Route struct {
	Name, Namespace string
	// Owners are the Rollouts that manage the route. With none, nobody but the spec may write to it.
	Owners []Owner
	// ServiceNamespace holds the owners' Services.
	ServiceNamespace string
	// Fixed names rules that hold an owner's Services and yet must not change.
	Fixed []gatewayv1.SectionName
	// Versions are in the order in which they were written.
	Versions []Version
}

// Owner is a Rollout, by its Services.
type Owner struct {
	Stable, Canary string
	// OnDemand means that its rules name the canary Service only during a canary.
	OnDemand bool
}

// Version is the route at one resource version.
type Version struct {
	*gatewayv1.HTTPRoute
	// BySpec marks a version that the spec wrote, playing the route's user.
	BySpec bool
}

// replayed is what going through the versions in order shows.
type replayed struct {
	// rules and labels are what the spec wrote. The rules lack the weights that an owner may set.
	rules  []gatewayv1.HTTPRouteRule
	labels map[string]string
	writes int
	harm   error
}

func (r Route) replay() replayed {
	var h replayed
	before := new(gatewayv1.HTTPRoute)
	for _, version := range r.Versions {
		after := version.HTTPRoute
		if before.UID != after.UID {
			before, h.rules, h.labels = new(gatewayv1.HTTPRoute), nil, map[string]string{}
		}
		switch {
		case version.BySpec:
			old, now := r.withoutWeights(before.Spec.Rules), r.withoutWeights(after.Spec.Rules)
			h.rules = append(subtract(h.rules, subtract(old, now)), subtract(now, old)...)
			maps.DeleteFunc(h.labels, func(key, _ string) bool { return after.Labels[key] == "" })
			for key, value := range after.Labels {
				if before.Labels[key] != value {
					h.labels[key] = value
				}
			}
		case before.Generation != after.Generation || !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations):
			h.writes++
			if h.harm == nil {
				h.harm = r.harm(h.rules, before, after)
			}
		}
		before = after
	}
	return h
}

// Writes counts the versions in which anybody but the spec changed more than the status.
func (r Route) Writes() int { return r.replay().writes }

// Harm describes the first write that changed something which no Rollout owns, even if it was undone later.
func (r Route) Harm() error { return r.replay().harm }

func (r Route) harm(written []gatewayv1.HTTPRouteRule, before, after *gatewayv1.HTTPRoute) error {
	if len(r.Owners) == 0 {
		return fmt.Errorf("wanted no write to route %s; saw generation %d, labels %s, annotations %s and rules %s",
			r.Name, after.Generation, labels.FormatLabels(after.Labels), labels.FormatLabels(after.Annotations), asJSON(after.Spec.Rules))
	}
	others := slices.DeleteFunc(slices.Clone(written), r.owned)
	if lost := subtract(others, after.Spec.Rules); len(lost) > 0 {
		return fmt.Errorf("wanted route %s to keep the rule %s; saw %s", r.Name, asJSON(lost[0]), asJSON(after.Spec.Rules))
	}
	if !slices.Equal(before.Spec.Hostnames, after.Spec.Hostnames) || !equality.Semantic.DeepEqual(before.Spec.ParentRefs, after.Spec.ParentRefs) {
		return fmt.Errorf("wanted route %s to keep its hostnames and parents; saw %s", r.Name, asJSON(after.Spec))
	}
	return nil
}

// Leftover names the first way in which the live route differs from what the spec wrote. Weights may differ, as
// long as the idle Service has none.
func (r Route) Leftover(live *gatewayv1.HTTPRoute, idleService string) error {
	written, rules := r.replay(), r.withoutWeights(live.Spec.Rules)
	if extra := subtract(rules, written.rules); len(extra) > 0 {
		return fmt.Errorf("the rule %s", asJSON(extra[0]))
	}
	if lost := subtract(written.rules, rules); len(lost) > 0 {
		return fmt.Errorf("no rule %s", asJSON(lost[0]))
	}
	for _, rule := range live.Spec.Rules {
		if i := r.indexOf(rule, idleService); i >= 0 && r.owned(rule) && weight(rule.BackendRefs[i]) != 0 {
			return fmt.Errorf("weight %d on Service %s", weight(rule.BackendRefs[i]), idleService)
		}
	}
	if !maps.Equal(live.Labels, written.labels) {
		return fmt.Errorf("the labels %s", labels.FormatLabels(live.Labels))
	}
	return nil
}

// Unlabelled describes the first version that sent anything to a canary and lacked the label.
func (r Route) Unlabelled(key string) error {
	for _, version := range r.Versions {
		if r.ReachesCanary(version.HTTPRoute) && version.Labels[key] == "" {
			return fmt.Errorf("wanted the label %s whenever route %s leads to the canary; saw generation %d without it, with the rules %s",
				key, r.Name, version.Generation, asJSON(version.Spec.Rules))
		}
	}
	return nil
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // API objects always encode.
	return string(data)
}
