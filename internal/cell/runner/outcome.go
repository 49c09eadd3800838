package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// The checks that the runner makes.
const (
	// checkWorker is that the spec ran to its end, in time.
	checkWorker = "worker"
	// checkAssertion is a call of Gomega or of Ginkgo's Fail that named no check.
	checkAssertion = "assertion"
	// checkKnownIssue is that a declared fault is still there.
	checkKnownIssue = "known-issue"
	// checkRequired is that a required cell supports every core spec.
	checkRequired = "required"
)

// applyCell turns what a spec observed into its outcome, by what matrix.yaml says about the cell.
func applyCell(cell matrix.Cell, r result.Spec) result.Spec {
	fail := func(check, message string) {
		r.Outcome, r.Reason = result.Fail, ""
		r.Failures = append(r.Failures, result.Failure{Check: check, Message: message})
	}
	if r.Outcome == result.Unsupported && cell.Required && slices.Contains(r.Labels, result.CoreLabel) {
		fail(checkRequired, "wanted a required cell to run every core spec; "+r.Reason)
		return r
	}
	if r.Outcome != result.Pass && r.Outcome != result.Fail {
		return r
	}

	issues := slices.DeleteFunc(slices.Clone(cell.KnownIssues), func(issue matrix.KnownIssue) bool { return issue.Spec != r.ID })
	undeclared := slices.ContainsFunc(r.Failures, func(failure result.Failure) bool {
		return !slices.ContainsFunc(issues, func(issue matrix.KnownIssue) bool { return excuses(issue, failure) })
	})
	if undeclared {
		return r
	}
	var reasons []string
	var cured []matrix.KnownIssue
	for _, issue := range issues {
		if !slices.ContainsFunc(r.Failures, func(failure result.Failure) bool { return failure.Check == issue.Check }) {
			if !issue.Intermittent {
				cured = append(cured, issue)
			}
		} else if !slices.Contains(reasons, issue.Reason) {
			reasons = append(reasons, issue.Reason)
		}
	}
	if len(reasons) > 0 {
		r.Outcome, r.Reason = result.KnownIssue, strings.Join(reasons, " ")
	}
	for _, issue := range cured {
		fail(checkKnownIssue, fmt.Sprintf(
			"wanted the check %q to fail, as matrix.yaml declares; it held: remove the known issue, or mark it intermittent", issue.Check))
	}
	return r
}

// excuses reports whether the issue covers the failure. One with a limit covers only failures that count requests.
func excuses(issue matrix.KnownIssue, failure result.Failure) bool {
	return issue.Check == failure.Check && (issue.AtMost == 0 || failure.Requests > 0 && failure.Requests <= issue.AtMost)
}
