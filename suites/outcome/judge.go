package outcome

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Disturbance is a time in which the cell could not show how the plugin behaves.
type Disturbance struct {
	// Cause is a clause such as "the machine stalled for 12.0 s".
	Cause string
	// Until is zero if the cell never recovered.
	From, Until time.Time
}

// Death returns the disturbance of something that was found to have ended, and has not come back.
func Death(cause string, found time.Time) Disturbance {
	// A program stops serving before it has exited.
	const dying = 5 * time.Second
	return Disturbance{Cause: cause, From: found.Add(-dying).UTC()}
}

// Overlaps reports whether any of the disturbance lies after the moment.
func (d Disturbance) Overlaps(since time.Time) bool { return d.Until.IsZero() || d.Until.After(since) }

// explains reports whether all of a failure lies within the disturbance. What began before it, or outlasted it, counts.
func (d Disturbance) explains(failure Failure) bool {
	return !failure.From.IsZero() && !failure.From.Before(d.From) && (d.Until.IsZero() || !failure.Until.After(d.Until))
}

// blindChecks fail when the harness did not see enough to judge, whatever the cause.
var blindChecks = []string{CheckCoverage, CheckSampleSize, CheckWorker}

// Judge gives a spec its outcome, from its failures, the cell's known issues and what disturbed the cell meanwhile.
// A required cell must run every core spec. The spec comes as Pass or Fail if it ran, and otherwise as Unsupported or NotRun.
func (s Spec) Judge(known []Issue, required bool, disturbances []Disturbance) Spec {
	s.Failures = slices.Clone(s.Failures)
	if s.Outcome == Unsupported && required && slices.Contains(s.Labels, CoreLabel) {
		return s.fail(CheckRequired, "wanted a required cell to run every core spec; "+s.Reason)
	}
	if s.Outcome != Pass && s.Outcome != Fail {
		return s
	}

	issues := s.issues(known)
	var counts bool
	var doubts []string
	for i, failure := range s.Failures {
		if excused(issues, failure) {
			continue
		}
		s.Failures[i].Doubt = cmp.Or(failure.Doubt, doubt(failure, disturbances))
		counts = counts || s.Failures[i].Doubt == ""
		doubts = appendNew(doubts, s.Failures[i].Doubt)
	}
	switch {
	case counts:
		s.Outcome = Fail
		return s
	case len(doubts) > 0:
		s.Outcome, s.Reason = Inconclusive, strings.Join(doubts, "; ")
		return s
	}

	s.Outcome = Pass
	var reasons, cured []string
	for _, issue := range issues {
		if slices.ContainsFunc(s.Failures, func(failure Failure) bool { return failure.Check == issue.Check }) {
			reasons = appendNew(reasons, issue.Reason)
		} else if !issue.Intermittent {
			cured = appendNew(cured, issue.Check)
		}
	}
	if len(reasons) > 0 {
		s.Outcome, s.Reason = KnownIssue, strings.Join(reasons, " ")
	}
	for _, check := range cured {
		s = s.fail(CheckKnownIssue, fmt.Sprintf(
			"wanted the check %q to fail, as matrix.yaml declares; it held: remove the known issue, or mark it intermittent", check))
	}
	return s
}

// Declared reports whether the spec has failures, and the cell's known issues excuse them all.
func (s Spec) Declared(known []Issue) bool {
	issues := s.issues(known)
	return len(s.Failures) > 0 && !slices.ContainsFunc(s.Failures, func(failure Failure) bool { return !excused(issues, failure) })
}

func (s Spec) issues(known []Issue) []Issue {
	return slices.DeleteFunc(slices.Clone(known), func(issue Issue) bool { return !issue.Names(s.ID, s.Labels) })
}

func (s Spec) fail(check, message string) Spec {
	s.Outcome, s.Reason = Fail, ""
	s.Failures = append(s.Failures, Failure{Check: check, Message: message})
	return s
}

func excused(issues []Issue, failure Failure) bool {
	return slices.ContainsFunc(issues, func(issue Issue) bool {
		return issue.Excuses(failure.Check, failure.Requests, failure.Measured)
	})
}

// doubt says why a failure may be no fault of the plugin or the gateway. It is empty if it must be.
func doubt(failure Failure, disturbances []Disturbance) string {
	blind := slices.Contains(blindChecks, failure.Check)
	for _, d := range disturbances {
		if blind || d.explains(failure) {
			return d.Cause
		}
	}
	switch {
	case !blind:
		return ""
	case failure.Check == CheckWorker:
		return "the spec did not run to its end"
	default:
		return "the harness saw too little to judge, as happens on a busy machine"
	}
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
