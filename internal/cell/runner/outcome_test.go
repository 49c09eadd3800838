package runner

import (
	"testing"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

func TestKnownIssues(t *testing.T) {
	split := matrix.KnownIssue{Spec: "s", Check: "split", Reason: "rounding"}
	flaky := matrix.KnownIssue{Spec: "s", Check: "failed-requests", Reason: "a gap", Intermittent: true}
	other := matrix.KnownIssue{Spec: "t", Check: "split"}
	for name, c := range map[string]struct {
		issues []matrix.KnownIssue
		failed []string
		want   result.Outcome
	}{
		"declared":              {[]matrix.KnownIssue{split}, []string{"split"}, result.KnownIssue},
		"another check too":     {[]matrix.KnownIssue{split}, []string{"split", "coverage"}, result.Fail},
		"another spec's":        {[]matrix.KnownIssue{other}, []string{"split"}, result.Fail},
		"cured":                 {[]matrix.KnownIssue{split}, nil, result.Fail},
		"one of two cured":      {[]matrix.KnownIssue{split, flaky}, []string{"failed-requests"}, result.Fail},
		"intermittent, passing": {[]matrix.KnownIssue{flaky}, nil, result.Pass},
		"intermittent, failing": {[]matrix.KnownIssue{flaky}, []string{"failed-requests"}, result.KnownIssue},
	} {
		spec := result.Spec{ID: "s", Outcome: result.Pass}
		for _, check := range c.failed {
			spec.Outcome, spec.Failures = result.Fail, append(spec.Failures, result.Failure{Check: check})
		}
		if got := applyCell(matrix.Cell{KnownIssues: c.issues}, spec); got.Outcome != c.want || (got.Reason != "") != (c.want == result.KnownIssue) {
			t.Errorf("%s: got %q (%s), want %q", name, got.Outcome, got.Reason, c.want)
		}
	}
}

func TestKnownIssueWithALimitHidesNoOutage(t *testing.T) {
	cell := matrix.Cell{KnownIssues: []matrix.KnownIssue{{Spec: "s", Check: "header-requests", Reason: "a blip", AtMost: 10}}}
	for requests, want := range map[int]result.Outcome{0: result.Fail, 1: result.KnownIssue, 10: result.KnownIssue, 11: result.Fail} {
		spec := result.Spec{ID: "s", Outcome: result.Fail, Failures: []result.Failure{{Check: "header-requests", Requests: requests}}}
		if got := applyCell(cell, spec).Outcome; got != want {
			t.Errorf("%d failed requests: got %q, want %q", requests, got, want)
		}
	}
}

func TestRequiredCellMustSupportCore(t *testing.T) {
	spec := result.Spec{Outcome: result.Unsupported, Labels: []string{result.CoreLabel}}
	if got := applyCell(matrix.Cell{Required: true}, spec).Outcome; got != result.Fail {
		t.Errorf("got %q", got)
	}
}
