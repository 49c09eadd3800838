package route

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// parentStatus is one parent's entry. The zero value stands for none.
type parentStatus struct {
	controller string
	// conditions are by type.
	conditions map[string]object
}

// generation is 0 where the gateway does not say which generation it has seen.
func (s parentStatus) generation(condition string) int64 {
	n, _ := s.conditions[condition].number("observedGeneration")
	return n
}

func (s parentStatus) behind(condition string, generation int64) bool {
	return s.generation(condition) > 0 && s.generation(condition) < generation
}

func (s parentStatus) is(condition, status string) bool {
	return s.conditions[condition].text("status") == status
}

func (s parentStatus) explain(condition string) string {
	c := s.conditions[condition]
	return fmt.Sprintf("%s=%s (%s: %.300s)", condition, c.text("status"), c.text("reason"), c.text("message"))
}

// faults returns the conditions that say that some of the route is not served.
func (s parentStatus) faults() []string {
	var conditions []string
	if s.is("ResolvedRefs", "False") {
		conditions = append(conditions, "ResolvedRefs")
	}
	if s.is("PartiallyInvalid", "True") {
		conditions = append(conditions, "PartiallyInvalid")
	}
	return conditions
}

// names reports whether a condition's message names a Service. Conditions cover the whole route, so the message
// is all that tells the Rollout's faults from others that were there before its change.
func (s parentStatus) names(condition, namespace, service string) bool {
	// Gateways write namespace/name, name/namespace or backend(name.namespace), and a Service may be called like any of those words.
	pattern := `(^|[^-\w.])` + regexp.QuoteMeta(service) + `(/` + regexp.QuoteMeta(namespace) + `)?($|[^-\w/(])`
	return regexp.MustCompile(pattern).MatchString(s.conditions[condition].text("message"))
}

// blames reports whether a fault is a Service's. Some gateways name no backend that lacks a ReferenceGrant, and then it
// is if the route refers to no other foreign namespace.
func (r *Route) blames(status parentStatus, fault, namespace, service string) bool {
	if status.names(fault, namespace, service) {
		return true
	}
	return status.conditions[fault].text("reason") == "RefNotPermitted" && namespace != r.GetNamespace() && !slices.ContainsFunc(r.rules(), func(rl rule) bool {
		return slices.ContainsFunc(rl.backends(), func(ref object) bool {
			at := cmp.Or(ref.text("namespace"), r.GetNamespace())
			return at != r.GetNamespace() && (at != namespace || status.names(fault, at, ref.text("name")))
		})
	})
}

func (r *Route) statusEntries() []object { return object(r.Object).child("status").children("parents") }

// statusOf returns the parent's newest entry, since a controller that once served it may have left an older one.
// Where there is an entry for each listener, one that accepts the route is enough.
func (r *Route) statusOf(parent Parent) parentStatus {
	var best parentStatus
	for _, entry := range r.statusEntries() {
		if !r.describes(r.parent(entry.child("parentRef")), parent) {
			continue
		}
		status := parentStatus{controller: entry.text("controllerName"), conditions: map[string]object{}}
		for _, c := range entry.children("conditions") {
			status.conditions[c.text("type")] = c
		}
		order := cmp.Compare(status.generation("Accepted"), best.generation("Accepted"))
		if status.conditions["Accepted"] != nil && (order > 0 || order == 0 && !best.is("Accepted", "True")) {
			best = status
		}
	}
	return best
}

// describes reports whether a status entry is about a parent. A gateway may leave out the listener or the port that
// the route names, or add one that it does not.
func (r *Route) describes(reported, parent Parent) bool {
	if slices.Contains(r.Parents(), reported) {
		return reported == parent
	}
	return reported.whole() == parent.whole() && agree(reported.Section, parent.Section) && agree(reported.Port, parent.Port)
}

func agree[T comparable](a, b T) bool {
	var unset T
	return a == b || a == unset || b == unset
}

func (r *Route) baseline() baseline {
	b := baseline{Began: r.GetGeneration()}
	for _, parent := range r.Parents() {
		switch status := r.statusOf(parent); {
		case status.conditions == nil:
			b.Silent = append(b.Silent, parent.String())
		case status.is("Accepted", "False"):
			b.Rejecting = append(b.Rejecting, parent.String())
		case len(status.faults()) == 0:
			b.Sound = append(b.Sound, parent.String())
		}
	}
	return b
}

// AcceptedBy returns a copy of the route that each parent has accepted. The function is given the controller that the
// status names for a parent, if any, and returns the one that the copy is to name.
func (r *Route) AcceptedBy(controller func(Parent, string) string) *Route {
	var entries []object
	for _, p := range r.Parents() {
		entries = append(entries, object{
			"parentRef":      map[string]any{"group": p.Group, "kind": p.Kind, "namespace": p.Namespace, "name": p.Name, "sectionName": p.Section, "port": p.Port},
			"controllerName": controller(p, r.statusOf(p).controller),
			"conditions":     []any{map[string]any{"type": "Accepted", "status": "True"}},
		})
	}
	accepted, status := New(r.Kind, maps.Clone(r.Object)), object{}
	status.setChildren("parents", entries)
	accepted.Object["status"] = map[string]any(status)
	return accepted
}
