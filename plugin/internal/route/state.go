package route

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Annotation is the key under which a route records what the plugin changed on it, and for which Rollout.
const Annotation = "trueweight.github.io/gatewayapi-state"

const stateVersion = 1

// errState marks an annotation that this release cannot read.
var errState = errors.New("cannot read annotation " + Annotation)

// state is the annotation's content. It is a stored format: later releases must read what this one writes.
// A field may be added within a version only if a record without it still means what it did.
type state struct {
	Version int `json:"version"`
	// Rollouts is keyed by namespace/name.
	Rollouts map[string]Record `json:"rollouts"`
	// Parked has the same keys.
	Parked map[string]parkingRecord `json:"parked,omitempty"`
}

// Record is what one Rollout has changed on a route. It exists only as long as a change does.
type Record struct {
	// Revision is the pod template hash of the canary that the weights were set for.
	Revision string `json:"revision,omitempty"`
	// Stable, Canary and RuleNames let the change be undone when the Rollout, or its entry for this route, is gone.
	Stable    string   `json:"stable,omitempty"`
	Canary    string   `json:"canary,omitempty"`
	RuleNames []string `json:"ruleNames,omitempty"`
	// Changed is when the plugin last changed the route's spec for this Rollout, and Generation the result of that.
	Changed    time.Time `json:"changed,omitzero"`
	Generation int64     `json:"generation,omitempty"`
	// HeldSince is when a promotion began to wait for the stable Service.
	HeldSince time.Time     `json:"heldSince,omitzero"`
	Label     Label         `json:"label,omitzero"`
	Splits    []splitRecord `json:"splits,omitempty"`
	Rules     []ruleRecord  `json:"rules,omitempty"`
	// Moved is the part of the traffic, from 0 to 1, that the plugin's weights keep from stable.
	Moved float64 `json:"moved,omitempty"`
	Stop  Stop    `json:"stop,omitzero"`
	baseline
}

// Stop records that a person has moved traffic toward stable. The zero value is no stop.
type Stop struct {
	// By is the person's field manager, and Revision the canary that they stopped.
	By       string `json:"by"`
	Revision string `json:"revision"`
	// Share is what they left the canary, from 0 to 1.
	Share float64 `json:"share,omitempty"`
	// Resume is the Moved that they undid. It is 0 if they only removed rules.
	Resume float64 `json:"resume,omitempty"`
}

// baseline is how the route stood before the plugin changed it. What was wrong then is not the canary's doing.
type baseline struct {
	// Began is the route's generation then.
	Began int64 `json:"began,omitempty"`
	// Rejecting lists the parents that rejected the route, and Silent those that had written no status.
	Rejecting []string `json:"rejecting,omitempty"`
	Silent    []string `json:"silent,omitempty"`
	// Sound lists the parents that found no fault in the route before the last change.
	Sound []string `json:"sound,omitempty"`
}

// Label is an in-progress label. The zero value is no label.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// splitRecord describes a user's rule whose weights are away from rest.
type splitRecord struct {
	// Rule is a digest of the rule's name and matches.
	Rule string `json:"rule"`
	// Added maps each Service that the plugin added to the rule to its weight.
	Added map[string]int64 `json:"added,omitempty"`
	// StableWeights are the user's own weights, when the user did not declare the canary.
	StableWeights []int64 `json:"stableWeights,omitempty"`
	// Proportions are the user's own weights, when the user declared the canary and listed stable more than once,
	// or beside a third backend.
	Proportions []int64 `json:"proportions,omitempty"`
	// Others are the user's weights of the third backends, and Scaled what the plugin made of those.
	Others []int64 `json:"others,omitempty"`
	Scaled []int64 `json:"scaled,omitempty"`
}

// ruleRecord describes a rule that the plugin added.
type ruleRecord struct {
	Step string `json:"step"`
	// Name is the name that was asked for. Older CRDs drop it from the rule.
	Name   string `json:"name,omitempty"`
	Digest string `json:"digest"`
	// Pin is true for a rule that keeps clients on their side.
	Pin bool `json:"pin,omitempty"`
	// Vacant is true for a rule that only keeps a place.
	Vacant bool `json:"vacant,omitempty"`
}

func (r ruleRecord) ofStep() bool { return !r.Pin && !r.Vacant }

// HasRules reports whether the Rollout has header or mirror rules on the route.
func (r Record) HasRules() bool {
	return slices.ContainsFunc(r.Rules, ruleRecord.ofStep)
}

func (r Record) active() bool {
	return len(r.Splits) > 0 || len(r.Rules) > 0 || !r.HeldSince.IsZero() || r.Stop != Stop{}
}

// parseState returns an empty state along with any error.
func parseState(annotation string) (state, error) {
	empty := state{Version: stateVersion, Rollouts: map[string]Record{}}
	if annotation == "" {
		return empty, nil
	}
	var s state
	err := json.Unmarshal([]byte(annotation), &s)
	switch {
	case s.Version > stateVersion:
		return empty, fmt.Errorf("%w: it has version %d, and this plugin knows version %d; upgrade the plugin", errState, s.Version, stateVersion)
	case err != nil || s.Version != stateVersion:
		return empty, fmt.Errorf("%w: it is damaged; remove it and apply the route's own manifest again", errState)
	case s.Rollouts == nil:
		s.Rollouts = empty.Rollouts
	}
	return s, nil
}

// String encodes the state. No records give the empty string.
func (s state) String() string {
	if len(s.Rollouts)+len(s.Parked) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(s) // Everything in it was decoded from JSON, or is a string, a number or the present time.
	return string(encoded)
}

func (s *state) setParked(key string, record parkingRecord) {
	delete(s.Parked, key)
	if record.Freezes > 0 || len(record.Rules) > 0 {
		if s.Parked == nil {
			s.Parked = map[string]parkingRecord{}
		}
		s.Parked[key] = record
	}
}

func (s state) keys() []string { return slices.Sorted(maps.Keys(s.Rollouts)) }

func (r *Route) state() (state, error) { return parseState(r.GetAnnotations()[Annotation]) }

// decodedState is an annotation with what it says.
type decodedState struct {
	annotation string
	state
}

// sharedState is state for those who change nothing in it, and of whom one pass has dozens. An unreadable annotation
// has no records, and Plan reports it.
func (r *Route) sharedState() state {
	annotation, _ := object(r.Object).child("metadata").child("annotations")[Annotation].(string)
	decoded := r.decoded.Load()
	if decoded == nil || decoded.annotation != annotation {
		decoded = &decodedState{annotation: annotation}
		decoded.state, _ = parseState(annotation)
		r.decoded.Store(decoded)
	}
	return decoded.state
}

// Record returns what the Rollout has changed on the route.
func (r *Route) Record(s Subject) (Record, bool) {
	record, ok := r.sharedState().Rollouts[s.key()]
	return record, ok
}

// Records returns every Rollout's record on the route.
func (r *Route) Records() map[types.NamespacedName]Record {
	st, _ := r.state()
	records := map[types.NamespacedName]Record{}
	for key, record := range st.Rollouts {
		if namespace, name, ok := strings.Cut(key, "/"); ok {
			records[types.NamespacedName{Namespace: namespace, Name: name}] = record
		}
	}
	return records
}

// digest is part of the stored format: the same parts must give the same digest in every release.
func digest(parts []string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(fmt.Appendf(nil, "%d:%s", len(part), part))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// identity survives changes to a rule's backends and filters.
func (v view) identity(r rule) string {
	return digest(append([]string{r.name()}, v.matchParts(r)...))
}

// content covers which requests a rule takes and where it sends them. It leaves out what a server may drop,
// such as the name, and what may drift, such as weights.
func (v view) content(r rule) string {
	parts := v.matchParts(r)
	for _, ref := range r.backends() {
		parts = append(parts, "backend", ref.text("namespace"), ref.text("name"))
	}
	for _, mirror := range r.mirrors() {
		parts = append(parts, "mirror", mirror.child("backendRef").text("name"))
	}
	return digest(parts)
}

func (v view) matchParts(r rule) []string {
	var parts []string
	for _, m := range v.route.matches(r) {
		parts = append(parts, "match", m.path.kind, m.path.value, m.method, m.service.value, m.rpc.value)
		for _, h := range m.headers {
			parts = append(parts, "header", h.name, h.kind, h.value)
		}
		for _, q := range m.query {
			parts = append(parts, "query", q.name, q.kind, q.value)
		}
	}
	return parts
}
