package route

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// parentStatus holds one parent's conditions by type.
type parentStatus map[string]object

// generation is 0 where the gateway does not say which generation it has seen.
func (s parentStatus) generation(condition string) int64 {
	n, _ := s[condition].number("observedGeneration")
	return n
}

func (s parentStatus) behind(condition string, generation int64) bool {
	return s.generation(condition) > 0 && s.generation(condition) < generation
}

func (s parentStatus) is(condition, status string) bool { return s[condition].text("status") == status }

func (s parentStatus) explain(condition string) string {
	c := s[condition]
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
// is all that tells the Rollout's faults from others.
func (s parentStatus) names(condition, service string) bool {
	// Gateways write namespace/name or backend(name.namespace), and a Service may be called like any of those words.
	return regexp.MustCompile(`(^|[^-\w.])` + regexp.QuoteMeta(service) + `($|[^-\w/(])`).MatchString(s[condition].text("message"))
}

// statusOf returns the parent's newest entry, since a controller that once served it may have left an older one.
// Where there is an entry for each listener, one that accepts the route is enough.
func (r *Route) statusOf(parent Parent) parentStatus {
	var best parentStatus
	for _, entry := range object(r.Object).child("status").children("parents") {
		if !r.describes(r.parent(entry.child("parentRef")), parent) {
			continue
		}
		status := parentStatus{}
		for _, c := range entry.children("conditions") {
			status[c.text("type")] = c
		}
		order := cmp.Compare(status.generation("Accepted"), best.generation("Accepted"))
		if status["Accepted"] != nil && (order > 0 || order == 0 && !best.is("Accepted", "True")) {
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
		case status == nil:
			b.Silent = append(b.Silent, parent.String())
		case status.is("Accepted", "False"):
			b.Rejecting = append(b.Rejecting, parent.String())
		}
	}
	return b
}

// Standing is how far a parent has taken up the Rollout's last change.
type Standing int

// The standings.
const (
	// Serving means that it has accepted the change.
	Serving Standing = iota
	// Unprogrammed means that it has accepted the change, and says that its proxies do not have it yet.
	Unprogrammed
	// Silent means that it has written no status.
	Silent
	// Behind means that its status is for an earlier generation.
	Behind
	// Rejecting means that it does not accept the route.
	Rejecting
	// Unclear means that it does not accept the route, and does not say which generation that was.
	Unclear
	// Unresolved means that it cannot use a Service to which the Rollout sends traffic.
	Unresolved
)

// Report is what one parent says about the Rollout's last change.
type Report struct {
	Standing Standing
	// Detail explains any standing but Serving.
	Detail string
	// Old is true if the parent was not serving the route before the canary either.
	Old bool
	// Remarks are faults that the parent finds in the rest of the route.
	Remarks []string
}

// Reports returns a report for each parent. Only the Rollout's own last change counts, so that other writers of a
// shared route do not prolong the wait.
func (r *Route) Reports(s Subject) []Report {
	record, recorded := r.Record(s)
	if !recorded {
		// With nothing of the Rollout's on the route, no fault is its doing. But it may just have gone back to stable.
		if record.baseline = r.baseline(); r.RulesManager() == FieldManager {
			record.Began--
		}
	}
	generation := min(cmp.Or(record.Generation, r.GetGeneration()), r.GetGeneration())
	// No step can cause a fault in the stable Service, which other rules often name too.
	weighted := slices.DeleteFunc(record.services(s), func(service string) bool { return service == s.Stable || !r.Weighs(s, service) })
	var reports []Report
	for _, parent := range r.Parents() {
		status := r.statusOf(parent)
		report := status.report(fmt.Sprintf("%s: %s", r, parent), generation, weighted)
		unserved := slices.Contains(record.Rejecting, parent.String()) || slices.Contains(record.Silent, parent.String())
		switch report.Standing {
		case Silent, Rejecting:
			report.Old = unserved
		case Behind:
			report.Old = status.behind("Accepted", record.Began) || unserved && !status.is("Accepted", "True")
		}
		reports = append(reports, report)
	}
	return reports
}

func (s parentStatus) report(who string, generation int64, weighted []string) Report {
	say := func(standing Standing, format string, args ...any) Report {
		return Report{Standing: standing, Detail: who + " " + fmt.Sprintf(format, args...)}
	}
	switch {
	case s == nil:
		return say(Silent, "reports no status")
	case s.behind("Accepted", generation):
		return say(Behind, "has seen generation %d, not %d", s.generation("Accepted"), generation)
	case !s.is("Accepted", "True") && s.generation("Accepted") == 0:
		return say(Unclear, "reports %s, but not for which generation", s.explain("Accepted"))
	case !s.is("Accepted", "True"):
		return say(Rejecting, "reports %s", s.explain("Accepted"))
	}
	var report Report
	// Kong leaves Programmed at Unknown after an edit that rounds to the same targets.
	if s.generation("Programmed") > 0 && (!s.is("Programmed", "True") || s.behind("Programmed", generation)) {
		report = say(Unprogrammed, "has not programmed this generation: %s", s.explain("Programmed"))
	}
	for _, fault := range s.faults() {
		if slices.ContainsFunc(weighted, func(service string) bool { return s.names(fault, service) }) {
			return say(Unresolved, "reports %s", s.explain(fault))
		}
		report.Remarks = append(report.Remarks, fmt.Sprintf("%s reports %s, which names none of the Rollout's weighted backends", who, s.explain(fault)))
	}
	return report
}

// Unresolved says which parent that serves the route cannot use the Service, and why. It is empty if none says so.
// A parent that has fallen behind another one is not heard, since its controller may be gone.
func (r *Route) Unresolved(service string) string {
	var newest int64
	for _, parent := range r.Parents() {
		newest = max(newest, r.statusOf(parent).generation("Accepted"))
	}
	for _, parent := range r.Parents() {
		status := r.statusOf(parent)
		for _, fault := range status.faults() {
			if status.is("Accepted", "True") && !status.behind(fault, newest) && status.names(fault, service) {
				return fmt.Sprintf("%s: %s reports %s", r, parent, status.explain(fault))
			}
		}
	}
	return ""
}
