package route

import (
	"cmp"
	"fmt"
	"slices"
)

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
	// Rejecting means that it does not accept the route, or has failed to program it.
	Rejecting
	// Unclear means that it does not accept the route, and does not say which generation that was.
	Unclear
	// Unresolved means that it cannot use a Service to which the Rollout sends traffic.
	Unresolved
	// Faulting means that it finds a fault in the route which it did not find before the change.
	Faulting
)

// Report is what one parent says about the Rollout's last change.
type Report struct {
	Parent   Parent
	Standing Standing
	// Detail explains any standing but Serving.
	Detail string
	// Old is true if the parent was not serving the route before the canary either.
	Old bool
	// Latest is true if nobody has changed the route since the Rollout did.
	Latest bool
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
	if len(r.Parents()) == 0 && r.usesDefaultGateways() {
		return []Report{{Standing: Silent, Detail: fmt.Sprintf("%s: no default Gateway reports a status", r)}}
	}
	for _, parent := range r.Parents() {
		status := r.statusOf(parent)
		report := status.report(fmt.Sprintf("%s: %s", r, parent), generation, func(fault string) bool {
			return slices.ContainsFunc(weighted, func(service string) bool { return r.blames(status, fault, s.Namespace, service) })
		})
		report.Parent, report.Latest = parent, generation == r.GetGeneration()
		if faults := status.faults(); len(faults) > 0 && report.Standing <= Unprogrammed && slices.Contains(record.Sound, parent.String()) {
			report.Standing, report.Detail = Faulting, fmt.Sprintf("%s: %s reports %s", r, parent, status.explain(faults[0]))
		}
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

func (s parentStatus) report(who string, generation int64, ours func(fault string) bool) Report {
	say := func(standing Standing, format string, args ...any) Report {
		return Report{Standing: standing, Detail: who + " " + fmt.Sprintf(format, args...)}
	}
	switch {
	case s.conditions == nil:
		return say(Silent, "reports no status")
	case s.behind("Accepted", generation):
		return say(Behind, "has seen generation %d, not %d", s.generation("Accepted"), generation)
	case !s.is("Accepted", "True") && s.generation("Accepted") == 0:
		return say(Unclear, "reports %s, but not for which generation", s.explain("Accepted"))
	case !s.is("Accepted", "True"):
		return say(Rejecting, "reports %s", s.explain("Accepted"))
	case s.is("Programmed", "False") && s.generation("Programmed") >= generation:
		return say(Rejecting, "reports %s", s.explain("Programmed"))
	}
	var report Report
	if s.generation("Programmed") > 0 && (!s.is("Programmed", "True") || s.behind("Programmed", generation)) {
		report = say(Unprogrammed, "has not programmed this generation: %s", s.explain("Programmed"))
	}
	for _, fault := range s.faults() {
		if ours(fault) {
			return say(Unresolved, "reports %s", s.explain(fault))
		}
		report.Remarks = append(report.Remarks, fmt.Sprintf("%s reports %s, which names none of the Rollout's weighted backends", who, s.explain(fault)))
	}
	return report
}

// Unresolved says which parent that serves the route cannot use the Service, and why. It is empty if none says so.
// A parent that has fallen behind another one is not heard, since its controller may be gone.
func (r *Route) Unresolved(namespace, service string) string {
	var newest int64
	for _, parent := range r.Parents() {
		newest = max(newest, r.statusOf(parent).generation("Accepted"))
	}
	for _, parent := range r.Parents() {
		status := r.statusOf(parent)
		for _, fault := range status.faults() {
			if status.is("Accepted", "True") && !status.behind(fault, newest) && r.blames(status, fault, namespace, service) {
				return fmt.Sprintf("%s: %s reports %s", r, parent, status.explain(fault))
			}
		}
	}
	return ""
}
