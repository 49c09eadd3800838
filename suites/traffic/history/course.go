package history

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Strayed describes the first version of the route that left the way from one ask of an owner to the next, or that
// turned round on it.
func (r Route) Strayed(o Owner, asks []Ask) error {
	written := r.replay().rules
	for _, rule := range written {
		next, at := 0, asks[0].serviceShare()
		for _, m := range r.moves(o, rule) {
			due := dueAt(asks, m.Version)
			if m.BySpec || len(due) == 0 {
				continue
			}
			for from := at; !between(m.percent, from, due[next].serviceShare()); next++ {
				if from = due[next].serviceShare(); next == len(due)-1 {
					return fmt.Errorf("wanted route %s to go straight from %.4g%% to %.4g%% for Service %s; saw %.4g%% at generation %d",
						r.Name, at, from, o.Canary, m.percent, m.Generation)
				}
			}
			at = m.percent
		}
	}
	return r.relapsed(o, asks, written)
}

// Resets returns the shares that the spec itself gave an owner's canary, as a sync from Git does.
func (r Route) Resets(o Owner) []Ask {
	var resets []Ask
	for _, rule := range r.replay().rules {
		for _, m := range r.moves(o, rule) {
			if m.BySpec {
				resets = append(resets, Ask{Percent: m.percent, At: m.At})
			}
		}
	}
	return resets
}

func (a Ask) serviceShare() float64 {
	if a.swapped {
		return 100 - a.Percent
	}
	return a.Percent
}

// dueAt returns the asks that had been made when a version was written.
func dueAt(asks []Ask, version Version) []Ask {
	if i := slices.IndexFunc(asks, func(a Ask) bool { return !before(a.since, version.ResourceVersion) }); i >= 0 {
		return asks[:i]
	}
	return asks
}

// move is a version that changed the canary Service's share of a rule's requests.
type move struct {
	Version
	percent float64
}

// moves follows the requests of a rule that the spec wrote. A rule with the same matches takes them if it comes first.
func (r Route) moves(o Owner, written gatewayv1.HTTPRouteRule) []move {
	if !r.ownedBy(o, written) {
		return nil
	}
	var moves []move
	for _, version := range r.Versions {
		i := slices.IndexFunc(version.Spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool {
			return equality.Semantic.DeepEqual(rule.Matches, written.Matches)
		})
		if i < 0 {
			continue
		}
		// The user's own third backend is no part of what the Rollout divides. An experiment's arms are.
		rule := version.Spec.Rules[i]
		rule.BackendRefs = slices.DeleteFunc(slices.Clone(rule.BackendRefs), func(ref gatewayv1.HTTPBackendRef) bool {
			name := string(ref.Name)
			return name != o.Stable && name != o.Canary && r.indexOf(written, name) >= 0
		})
		if percent := r.Share(rule, o.Canary); len(moves) == 0 || percent != moves[len(moves)-1].percent {
			moves = append(moves, move{version, percent})
		}
	}
	return moves
}

// relapsed finds an added rule to the canary, such as a header rule, that returns after such rules began to go for good.
func (r Route) relapsed(o Owner, asks []Ask, written []gatewayv1.HTTPRouteRule) error {
	count, going := 0, false
	for _, version := range r.Versions {
		added := slices.DeleteFunc(slices.Clone(version.Spec.Rules), func(rule gatewayv1.HTTPRouteRule) bool {
			return r.Share(rule, o.Canary) == 0 || slices.ContainsFunc(written, func(w gatewayv1.HTTPRouteRule) bool {
				return equality.Semantic.DeepEqual(rule.Matches, w.Matches)
			})
		})
		due := dueAt(asks, version)
		switch {
		case version.BySpec || len(due) == 0 || !due[len(due)-1].Back:
			going = false
		case len(added) < count:
			going = true
		case len(added) > count && going:
			return fmt.Errorf("wanted no rule to Service %s to return to route %s on the way back; saw %s at generation %d",
				o.Canary, r.Name, asJSON(added[len(added)-1]), version.Generation)
		}
		count = len(added)
	}
	return nil
}
