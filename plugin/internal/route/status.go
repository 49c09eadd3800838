package route

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// FieldManager is the name under which routes are written. GitOps ignore rules may refer to it.
const FieldManager = "gatewayAPI"

// How long after a change a missing answer is still waited for.
const (
	statusGrace     = 3 * time.Second
	programmedGrace = 10 * time.Second
)

// Verdict is what a route's status says about the last change.
type Verdict struct {
	// Pending says what a weight step must still wait for. It is empty once the change is confirmed.
	Pending string
	// Until is when waiting ends by itself. It is zero if only the gateway can end it.
	Until time.Time
	Notes []Note
}

// parentStatus holds one parent's conditions by type.
type parentStatus map[string]object

func (s parentStatus) generation(condition string) int64 {
	n, _ := s[condition].number("observedGeneration")
	return n
}

func (s parentStatus) is(condition, status string) bool { return s[condition].text("status") == status }

func (s parentStatus) explain(condition string) string {
	c := s[condition]
	return fmt.Sprintf("%s=%s (%s: %.300s)", condition, c.text("status"), c.text("reason"), c.text("message"))
}

// statusOf returns the parent's newest entry: a controller that once served it may have left an older one.
// A condition without observedGeneration counts as no status.
func (r *Route) statusOf(parent Parent) parentStatus {
	var newest parentStatus
	for _, entry := range object(r.Object).child("status").children("parents") {
		// An entry may leave out the listener or the port that the route names.
		reported := r.parent(entry.child("parentRef"))
		completed := reported
		if !slices.Contains(r.Parents(), reported) {
			completed.Section, completed.Port = cmp.Or(reported.Section, parent.Section), cmp.Or(reported.Port, parent.Port)
		}
		if completed != parent {
			continue
		}
		status := parentStatus{}
		for _, c := range entry.children("conditions") {
			if generation, _ := c.number("observedGeneration"); generation > 0 {
				status[c.text("type")] = c
			}
		}
		if status.generation("Accepted") > newest.generation("Accepted") {
			newest = status
		}
	}
	return newest
}

func (r *Route) rejectingParents() []string {
	var names []string
	for _, parent := range r.Parents() {
		if r.statusOf(parent).is("Accepted", "False") {
			names = append(names, parent.String())
		}
	}
	return names
}

// ChangedAt returns when the plugin last changed the route for the Rollout, or failing that for any Rollout.
func (r *Route) ChangedAt(s Subject) time.Time {
	if record, ok := r.Record(s); ok {
		return record.Changed
	}
	return r.lastWrite(func(manager, _ string) bool { return manager == FieldManager })
}

func (r *Route) lastWrite(by func(manager, subresource string) bool) (last time.Time) {
	for _, entry := range r.GetManagedFields() {
		if by(entry.Manager, entry.Subresource) && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// Verify judges whether every current parent has taken up this generation of the route, at least delay ago.
func (r *Route) Verify(s Subject, delay time.Duration, now time.Time) Verdict {
	var v Verdict
	record, recorded := r.Record(s)
	if !recorded {
		record.Rejecting = r.rejectingParents() // With nothing of the Rollout's on the route, no rejection is its doing.
	}
	changed := r.ChangedAt(s)
	warn := func(what string) {
		v.Notes = append(v.Notes, Note{Reason: ReasonWeightUnconfirmed, Message: fmt.Sprintf("%s: %s; the Rollout goes on", r, what)})
	}
	var bounded Verdict
	waitUntil := func(until time.Time, what string) bool {
		if now.Before(until) && until.After(bounded.Until) {
			bounded = Verdict{Pending: fmt.Sprintf("%s: %s", r, what), Until: until}
		}
		return now.Before(until)
	}
	parents := r.Parents()
	someAccept := slices.ContainsFunc(parents, func(p Parent) bool { return r.statusOf(p).is("Accepted", "True") })
	for _, parent := range parents {
		status := r.statusOf(parent)
		switch {
		case status == nil:
			if what := fmt.Sprintf("%s reports no status", parent); !waitUntil(changed.Add(statusGrace), what) {
				warn(what)
			}
			continue
		case someAccept && status.is("Accepted", "False") && slices.Contains(record.Rejecting, parent.String()):
			warn(fmt.Sprintf("%s rejected the route before the canary began: %s", parent, status.explain("Accepted")))
			continue
		case status.generation("Accepted") < r.GetGeneration():
			return Verdict{Pending: fmt.Sprintf("%s: %s has seen generation %d, not %d: check that its controller is running, "+
				"or remove the parent if it is gone", r, parent, status.generation("Accepted"), r.GetGeneration())}
		case !status.is("Accepted", "True"):
			return Verdict{Pending: fmt.Sprintf("%s: %s reports %s: correct the route", r, parent, status.explain("Accepted"))}
		}
		for _, fault := range [][2]string{{"ResolvedRefs", "False"}, {"PartiallyInvalid", "True"}} {
			if !status.is(fault[0], fault[1]) {
				continue
			}
			what := fmt.Sprintf("%s reports %s", parent, status.explain(fault[0]))
			if r.blames(status[fault[0]].text("message"), s, record) {
				return Verdict{Pending: fmt.Sprintf("%s: %s: correct the Service or its reference", r, what)}
			}
			warn(what + ", which names none of the Rollout's weighted backends")
		}
		// Kong leaves Programmed at Unknown after an edit that rounds to the same targets.
		if status["Programmed"] != nil && (!status.is("Programmed", "True") || status.generation("Programmed") < r.GetGeneration()) {
			if what := fmt.Sprintf("%s has not programmed this generation: %s", parent, status.explain("Programmed")); !waitUntil(changed.Add(programmedGrace), what) {
				warn(what)
			}
		}
	}
	if delay > 0 {
		what := fmt.Sprintf("waiting for the propagationDelay of %s", delay)
		waitUntil(changed.Add(delay), what)
		waitUntil(r.lastWrite(func(_, subresource string) bool { return subresource == "status" }).Add(delay), what)
	}
	if bounded.Pending != "" {
		return bounded
	}
	return v
}

// blames reports whether a condition's message names a Service to which the Rollout has moved traffic.
// Conditions cover the whole route, so the message is all that tells the Rollout's faults from others.
func (r *Route) blames(message string, s Subject, record Record) bool {
	// No step can cause a fault in the stable Service, which other rules often name too.
	services := []string{s.Canary}
	for _, split := range record.Splits {
		for service := range split.Added {
			services = append(services, service)
		}
	}
	return slices.ContainsFunc(services, func(service string) bool {
		// Gateways write namespace/name or backend(name.namespace), and a Service may be called like any of those words.
		named := regexp.MustCompile(`(^|[^-\w.])` + regexp.QuoteMeta(service) + `($|[^-\w/(])`)
		return r.Weighs(s, service) && named.MatchString(message)
	})
}
