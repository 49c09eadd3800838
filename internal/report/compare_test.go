package report

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/suites/outcome"
)

func TestAComparisonEndsWithItsVerdict(t *testing.T) {
	_, cells := fixtures.Matrix(t)
	side := func(name string, o outcome.Outcome) *Entry {
		r := fixtures.Passing(cells[0])
		r.Specs[0].Outcome = o
		return &Entry{Name: name, Result: r}
	}
	for _, tc := range []struct {
		from, to outcome.Outcome
		status   exit.Status
		verdict  string
	}{
		{outcome.Pass, outcome.Pass, exit.Passed, "No regression from A to B"},
		{outcome.Fail, outcome.KnownIssue, exit.Passed, "No regression from A to B"},
		{outcome.Pass, outcome.Fail, exit.Failed, "regression from A to B: canary no longer passes"},
		{outcome.Pass, outcome.Unsupported, exit.Failed, "regression from A to B: canary no longer passes"},
		{outcome.Fail, outcome.Fail, exit.Failed, "no regression shows from A to B, but canary passes on neither"},
		{outcome.Pass, outcome.Inconclusive, exit.CannotRun, "no verdict from A to B"},
		{outcome.Inconclusive, outcome.Fail, exit.Failed, "canary fails on B, and could not be judged on A"},
		{outcome.Unsupported, outcome.Unsupported, exit.CannotRun, "no verdict from A to B"},
	} {
		t.Run(string(tc.from+" to "+tc.to), func(t *testing.T) {
			g := NewWithT(t)
			var out strings.Builder
			err := Compare(&out, side("A", tc.from), side("B", tc.to))
			g.Expect(exit.Of(err)).To(Equal(tc.status))
			if err != nil {
				out.WriteString(err.Error())
			}
			lines := strings.Split(strings.TrimSpace(out.String()), "\n")
			g.Expect(lines[len(lines)-1]).To(HavePrefix(tc.verdict))
			g.Expect(lines).To(ContainElement(MatchRegexp(`weight 20 +20% +21.0%, 0 failed +21.0%, 0 failed`)))
		})
	}
}
