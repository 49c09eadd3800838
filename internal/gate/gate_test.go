package gate_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

func judge(t *testing.T, m *matrix.Matrix, results ...*result.Result) []gate.Verdict {
	t.Helper()
	subject := fixtures.Subject()
	subject.Optional = func(matrix.Cell) []string { return []string{"mirror"} }
	verdicts, err := gate.Judge(m, subject, results, fixtures.Now)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return verdicts
}

func TestEachFlawHasItsReason(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	for reason, tc := range map[string]struct {
		status gate.Status
		flaw   func(*result.Result)
	}{
		"2 pass, on the embedded cluster":    {gate.Passed, func(*result.Result) {}},
		"1 pass, 1 unsupported":              {gate.Passed, func(r *result.Result) { r.Specs[1].Outcome = outcome.Unsupported }},
		"it has no result":                   {gate.Missing, func(r *result.Result) { r.Cell.Rollouts.Version = "v1.9.2" }},
		"no engine":                          {gate.Status(result.Unstarted), func(r *result.Result) { r.NotRun, r.Specs, r.PluginSHA256 = "no engine", nil, "" }},
		"plugin 0123, not aaaaaaaaaaaa":      {gate.Status(result.Stale), func(r *result.Result) { r.PluginSHA256 = "0123" }},
		"does not record which plugin":       {gate.Status(result.Stale), func(r *result.Result) { r.PluginSHA256 = "" }},
		"harness 0123, not bbbbbbbbbbbb":     {gate.Status(result.Stale), func(r *result.Result) { r.HarnessDigest = "0123" }},
		"beta was 1.9.9 and is now 2.0.0":    {gate.Status(result.Stale), func(r *result.Result) { r.Cell.Release.Programs = map[string]string{"beta": "1.9.9"} }},
		"rollouts was 2.0.0 and is now 2.43": {gate.Status(result.Stale), func(r *result.Result) { r.Cell.Rollouts.Chart.Version = "2.0.0" }},
		"mirror/share was declared":          {gate.Status(result.Stale), func(r *result.Result) { r.Cell.KnownIssues = []outcome.Issue{{Spec: "mirror", Check: "share"}} }},
		"declared for at most 9 requests":    {gate.Status(result.Stale), func(r *result.Result) { r.Cell.KnownIssues = []outcome.Issue{{AtMost: 9}} }},
		`it ran only "core"`:                 {gate.Status(result.Focused), func(r *result.Result) { r.Focus = "core" }},
		"did not finish":                     {gate.Status(result.Interrupted), func(r *result.Result) { r.Interrupted = true }},
		"it judged no spec":                  {gate.Status(result.Empty), func(r *result.Result) { r.Specs = nil }},
		"did not run mirror":                 {gate.Status(result.Partial), func(r *result.Result) { r.Specs = r.Specs[:1] }},
		"did not run canary":                 {gate.Status(result.Partial), func(r *result.Result) { r.Specs[0].Outcome = outcome.NotRun }},
		"canary":                             {gate.Failed, func(r *result.Result) { fixtures.Fail(r) }},
		"the machine stalled":                {gate.Status(result.Unjudged), func(r *result.Result) { r.Inconclusive = "the machine stalled" }},
		"could not judge mirror":             {gate.Status(result.Unjudged), func(r *result.Result) { r.Specs[1].Outcome = outcome.Inconclusive }},
		"covers what failed in mirror":       {gate.Failed, func(r *result.Result) { r.Specs[1].Outcome = outcome.KnownIssue }},
		"this cell can run: grpc": {gate.Status(result.Partial), func(r *result.Result) {
			r.Specs = append(r.Specs, outcome.Spec{ID: "grpc", Outcome: outcome.Unsupported})
		}},
		"neither a known issue":   {gate.Failed, func(r *result.Result) { r.Specs[0].Outcome = outcome.KnownIssue }},
		"nor unsupported: canary": {gate.Failed, func(r *result.Result) { r.Specs[0].Outcome = outcome.Unsupported }},
	} {
		t.Run(reason, func(t *testing.T) {
			g := NewWithT(t)
			beta := fixtures.Passing(cells[1])
			tc.flaw(beta)
			// The failure of a cell that is not required does not count.
			verdicts := judge(t, m, fixtures.Passing(cells[0]), beta, fixtures.Fail(fixtures.Passing(cells[2])))
			g.Expect(verdicts).To(HaveExactElements(
				HaveField("Status", gate.Passed), And(HaveField("Status", tc.status), HaveField("Reason", ContainSubstring(reason)))))
			if tc.status == gate.Passed {
				g.Expect(gate.Refusal(verdicts)).To(Succeed())
			} else {
				g.Expect(gate.Refusal(verdicts)).To(MatchError(HaveSuffix("because of beta")))
			}
		})
	}
}

func TestRunningAgainDoesNotBuryAFailure(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	failed, passed := fixtures.Fail(fixtures.Passing(cells[0])), fixtures.Passing(cells[0])
	for _, gap := range []time.Duration{time.Hour, -time.Hour} {
		passed.Started = failed.Started.Add(gap)
		failed.PluginSHA256 = fixtures.Plugin
		g.Expect(judge(t, m, failed, passed)[0].Status).To(Equal(gate.Failed))
		failed.PluginSHA256 = "another plugin"
		g.Expect(judge(t, m, failed, passed)[0].Status).To(Equal(gate.Passed))
	}
}

func TestWaivers(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	alpha := fixtures.Passing(cells[0])
	m.Waivers = []matrix.Waiver{{Provider: "beta", Reason: "no licence", Expires: "2026-03-01"}}
	verdicts := judge(t, m, alpha)
	g.Expect(gate.Refusal(verdicts)).To(Succeed())
	g.Expect(verdicts[1].Reason).To(Equal("until 2026-03-01: no licence (missing: it has no result)"))

	g.Expect(gate.Refusal(judge(t, m))).To(MatchError(HaveSuffix("because of alpha")))
	g.Expect(judge(t, m, alpha, fixtures.Fail(fixtures.Passing(cells[1])))[1].Status).To(Equal(gate.Failed))

	m.Waivers = append(m.Waivers, matrix.Waiver{Provider: "alpha", Reason: "busy", Expires: "2026-03-01"})
	g.Expect(gate.Refusal(judge(t, m))).To(MatchError(ContainSubstring("all 2 required cells are waived")))

	m.Waivers[0].Expires = "2026-02-28"
	g.Expect(judge(t, m, alpha)[1]).To(And(HaveField("Status", gate.Missing), HaveField("Reason", ContainSubstring("expired on 2026-02-28"))))
}

func TestAProviderWithNoRequiredCellBlocks(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	m.Rows[1].Required = false
	verdicts := judge(t, m, fixtures.Passing(cells[0]), fixtures.Passing(cells[1]))
	g.Expect(verdicts[1].Reason).To(ContainSubstring("none of its cells as required"))
	g.Expect(gate.Refusal(verdicts)).To(MatchError(HaveSuffix("because of beta")))
}

func TestAnOptionalProviderGatesOnlyByItsRequiredCells(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	m.Providers[1].Optional = true
	g.Expect(gate.Refusal(judge(t, m, fixtures.Passing(cells[0])))).To(MatchError(HaveSuffix("because of beta")))
	m.Rows[1].Required = false
	g.Expect(gate.Refusal(judge(t, m, fixtures.Passing(cells[0])))).To(Succeed())
}
