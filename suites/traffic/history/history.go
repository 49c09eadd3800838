// Package history judges the recorded versions of a route: who changed what, which way its weights went, and what was left behind.
// It needs no cluster. The HTTPRoute type stands for every kind of route.
package history

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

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
	// GatewayFinalizers are those that the gateway gives every route.
	GatewayFinalizers []string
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
	// At is when the spec wrote it.
	At time.Time
}

// replayed is what going through the versions in order shows.
type replayed struct {
	// rules, rest, labels and annotations are what the spec wrote. The rules lack the weights that an owner may set.
	rules               []gatewayv1.HTTPRouteRule
	rest                gatewayv1.HTTPRouteSpec
	labels, annotations map[string]string
	created             *gatewayv1.HTTPRoute
	writes              int
	harm                error
}

func (r Route) replay() replayed {
	var h replayed
	before := new(gatewayv1.HTTPRoute)
	for _, version := range r.Versions {
		after := version.HTTPRoute
		if before.UID != after.UID {
			before, h.created = new(gatewayv1.HTTPRoute), after
			h.rules, h.labels, h.annotations = nil, map[string]string{}, map[string]string{}
		}
		switch {
		case version.BySpec:
			old, now := r.withoutWeights(before.Spec.Rules), r.withoutWeights(after.Spec.Rules)
			// A rule that a plugin had altered and that a sync puts back is not a new one.
			added := subtract(subtract(now, old), subtract(h.rules, old))
			h.rules = append(subtract(h.rules, subtract(old, now)), added...)
			h.rest = besideRules(after)
			applyChange(h.labels, before.Labels, after.Labels)
			applyChange(h.annotations, before.Annotations, after.Annotations)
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

// applyChange makes the change from before to after in written.
func applyChange(written, before, after map[string]string) {
	maps.DeleteFunc(written, func(key, _ string) bool { _, kept := after[key]; return !kept })
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			written[key] = value
		}
	}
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
	// Among rules that match equally well, the first one wins.
	old, now := intersect(r.withoutWeights(before.Spec.Rules), written), intersect(r.withoutWeights(after.Spec.Rules), written)
	if !equality.Semantic.DeepEqual(intersect(old, now), intersect(now, old)) {
		return fmt.Errorf("wanted route %s to keep the order of its rules; saw %s", r.Name, asJSON(after.Spec.Rules))
	}
	if !equality.Semantic.DeepEqual(besideRules(before), besideRules(after)) {
		return fmt.Errorf("wanted route %s to keep its hostnames and parents; saw %s", r.Name, asJSON(after.Spec))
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
