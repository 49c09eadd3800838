package route

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// Parking says which of the Rollout's references leave their rule while they have no weight, for a gateway that they
// would harm. They are kept in the annotation, and everything else in this package sees them in their places.
type Parking struct {
	Canary, Stable bool
	// Freezes counts the times in a row that the gateway took no updates while the two Services selected the same pods.
	Freezes int
	// Forget drops the references for good, on a route that is no longer the Rollout's.
	Forget bool
}

// parkingRecord is one Rollout's part of the annotation. Unlike a Record it outlasts the canary.
type parkingRecord struct {
	Freezes int          `json:"freezes,omitempty"`
	Rules   []parkedRule `json:"rules,omitempty"`
}

type parkedRule struct {
	// Rule is the rule's identity, and Index its position.
	Rule  string `json:"rule"`
	Index int    `json:"index"`
	// Kept names the references that stayed, and Refs holds the others by their positions.
	Kept []string                `json:"kept"`
	Refs map[int]json.RawMessage `json:"refs"`
}

// parking decodes the annotation only if that has such records, since each look at the rules asks and few routes do.
func (r *Route) parking(s Subject) parkingRecord {
	if !strings.Contains(object(r.Object).child("metadata").child("annotations").text(Annotation), `"parked"`) {
		return parkingRecord{}
	}
	st, _ := r.state()
	return st.Parked[s.key()]
}

// Parked reports whether any of the Rollout's references are out of their rules now, and what Parking.Freezes was.
func (r *Route) Parked(s Subject) (parked bool, freezes int) {
	backends := func(rules []rule) (n int) {
		for _, rl := range rules {
			n += len(rl.backends())
		}
		return n
	}
	record := r.parking(s)
	return len(record.Rules) > 0 && backends(view{Subject: s, route: r}.rules()) > backends(r.rules()), record.Freezes
}

// rules returns the route's rules with the Rollout's parked references back in them.
func (v view) rules() []rule {
	rules := v.route.rules()
	for _, parked := range v.route.parking(v.Subject).Rules {
		same := func(r rule) bool { return v.identity(r) == parked.Rule }
		// A rule whose matches were edited is known by its position.
		edited := !slices.ContainsFunc(rules, same)
		i := slices.IndexFunc(rules, func(r rule) bool {
			return (same(r) || edited && r.index == parked.Index) && slices.Equal(namesOf(r.backends()), parked.Kept)
		})
		if i < 0 {
			continue // A sync from Git has brought the references back.
		}
		refs := rules[i].backends()
		for _, at := range slices.Sorted(maps.Keys(parked.Refs)) {
			var ref map[string]any
			if kubejson.Unmarshal(parked.Refs[at], &ref) == nil && (v.refersTo(ref, v.Stable) || v.refersTo(ref, v.Canary)) {
				ref["weight"] = int64(0)
				refs = slices.Insert(refs, max(0, min(at, len(refs))), ref)
			}
		}
		rules[i].object = maps.Clone(rules[i].object)
		rules[i].setBackends(refs)
	}
	return rules
}

// park takes the references out of the source rules. It comes last, after all copies of those have been made.
func (p *planner) park() parkingRecord {
	record := parkingRecord{Freezes: p.Parking.Freezes}
	for _, r := range p.sources {
		parked := parkedRule{Rule: p.identity(r), Index: r.index, Refs: map[int]json.RawMessage{}}
		var kept []object
		for at, ref := range r.backends() {
			if weightOf(ref) == 0 && (p.Parking.Canary && p.refersTo(ref, p.Canary) || p.Parking.Stable && p.refersTo(ref, p.Stable)) {
				parked.Refs[at], _ = json.Marshal(ref) // It was decoded from JSON.
			} else {
				kept = append(kept, ref)
			}
		}
		if parked.Kept = namesOf(kept); len(parked.Refs) > 0 && len(kept) > 0 {
			r.setBackends(kept)
			record.Rules = append(record.Rules, parked)
		}
	}
	if p.Parking.Forget {
		return parkingRecord{}
	}
	return record
}

func namesOf(refs []object) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.text("name")
	}
	return names
}
