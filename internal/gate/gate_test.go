package gate_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/result/resulttest"
)

func judge(t *testing.T, m *matrix.Matrix, results ...*result.Result) []gate.Verdict {
	t.Helper()
	subject := gate.Subject{PluginSHA256: resulttest.Plugin, HarnessDigest: resulttest.Harness, Specs: resulttest.Specs}
	subject.Optional = func(matrix.Cell) []string { return []string{"mirror"} }
	verdicts, err := gate.Judge(m, subject, results, resulttest.Now)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return verdicts
}

func TestEachFlawHasItsReason(t *testing.T) {
	m, cells := resulttest.Matrix(t)
	for reason, tc := range map[string]struct {
		status gate.Status
		flaw   func(*result.Result)
	}{
		"2 pass, on the embedded cluster":    {gate.Passed, func(*result.Result) {}},
		"1 pass, 1 unsupported":              {gate.Passed, func(r *result.Result) { r.Specs[1].Outcome = result.Unsupported }},
		"it has no result":                   {gate.Missing, func(r *result.Result) { r.Cell.Rollouts.Version = "v1.9.2" }},
		"no engine":                          {gate.NotRun, func(r *result.Result) { r.NotRun, r.Specs, r.PluginSHA256 = "no engine", nil, "" }},
		"plugin 0123, not aaaaaaaaaaaa":      {gate.Stale, func(r *result.Result) { r.PluginSHA256 = "0123" }},
		"does not record which plugin":       {gate.Stale, func(r *result.Result) { r.PluginSHA256 = "" }},
		"harness 0123, not bbbbbbbbbbbb":     {gate.Stale, func(r *result.Result) { r.HarnessDigest = "0123" }},
		"beta was 1.9.9 and is now 2.0.0":    {gate.Stale, func(r *result.Result) { r.Cell.Release.Programs = map[string]string{"beta": "1.9.9"} }},
		"rollouts was 2.0.0 and is now 2.43": {gate.Stale, func(r *result.Result) { r.Cell.Rollouts.Chart.Version = "2.0.0" }},
		"mirror/share was declared":          {gate.Stale, func(r *result.Result) { r.Cell.KnownIssues = []matrix.KnownIssue{{Spec: "mirror", Check: "share"}} }},
		"declared for at most 9 requests":    {gate.Stale, func(r *result.Result) { r.Cell.KnownIssues = []matrix.KnownIssue{{AtMost: 9}} }},
		`it ran only "core"`:                 {gate.Focused, func(r *result.Result) { r.Focus = "core" }},
		"did not finish":                     {gate.Interrupted, func(r *result.Result) { r.Interrupted = true }},
		"it judged no spec":                  {gate.Empty, func(r *result.Result) { r.Specs = nil }},
		"did not run mirror":                 {gate.Partial, func(r *result.Result) { r.Specs = r.Specs[:1] }},
		"did not run canary":                 {gate.Partial, func(r *result.Result) { r.Specs[0].Outcome = result.NotRun }},
		"canary":                             {gate.Failed, func(r *result.Result) { resulttest.Fail(r) }},
		"the machine stalled":                {gate.Inconclusive, func(r *result.Result) { r.Inconclusive = "the machine stalled" }},
		"could not judge mirror":             {gate.Inconclusive, func(r *result.Result) { r.Specs[1].Outcome = result.Inconclusive }},
		"covers what failed in mirror":       {gate.Failed, func(r *result.Result) { r.Specs[1].Outcome = result.KnownIssue }},
		"this cell can run: grpc": {gate.Partial, func(r *result.Result) {
			r.Specs = append(r.Specs, result.Spec{ID: "grpc", Outcome: result.Unsupported})
		}},
		"neither a known issue":   {gate.Failed, func(r *result.Result) { r.Specs[0].Outcome = result.KnownIssue }},
		"nor unsupported: canary": {gate.Failed, func(r *result.Result) { r.Specs[0].Outcome = result.Unsupported }},
	} {
		t.Run(reason, func(t *testing.T) {
			g := NewWithT(t)
			beta := resulttest.Passing(cells[1])
			tc.flaw(beta)
			// The failure of a cell that is not required does not count.
			verdicts := judge(t, m, resulttest.Passing(cells[0]), beta, resulttest.Fail(resulttest.Passing(cells[2])))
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
	m, cells := resulttest.Matrix(t)
	failed, passed := resulttest.Fail(resulttest.Passing(cells[0])), resulttest.Passing(cells[0])
	for _, gap := range []time.Duration{time.Hour, -time.Hour} {
		passed.Started = failed.Started.Add(gap)
		failed.PluginSHA256 = resulttest.Plugin
		g.Expect(judge(t, m, failed, passed)[0].Status).To(Equal(gate.Failed))
		failed.PluginSHA256 = "another plugin"
		g.Expect(judge(t, m, failed, passed)[0].Status).To(Equal(gate.Passed))
	}
}

func TestWaivers(t *testing.T) {
	g := NewWithT(t)
	m, cells := resulttest.Matrix(t)
	alpha := resulttest.Passing(cells[0])
	m.Waivers = []matrix.Waiver{{Provider: "beta", Reason: "no licence", Expires: "2026-03-01"}}
	verdicts := judge(t, m, alpha)
	g.Expect(gate.Refusal(verdicts)).To(Succeed())
	g.Expect(verdicts[1].Reason).To(Equal("until 2026-03-01: no licence (missing: it has no result)"))

	g.Expect(gate.Refusal(judge(t, m))).To(MatchError(HaveSuffix("because of alpha")))
	g.Expect(judge(t, m, alpha, resulttest.Fail(resulttest.Passing(cells[1])))[1].Status).To(Equal(gate.Failed))

	m.Waivers = append(m.Waivers, matrix.Waiver{Provider: "alpha", Reason: "busy", Expires: "2026-03-01"})
	g.Expect(gate.Refusal(judge(t, m))).To(MatchError(ContainSubstring("all 2 required cells are waived")))

	m.Waivers[0].Expires = "2026-02-28"
	g.Expect(judge(t, m, alpha)[1]).To(And(HaveField("Status", gate.Missing), HaveField("Reason", ContainSubstring("expired on 2026-02-28"))))
}

func TestAProviderWithNoRequiredCellBlocks(t *testing.T) {
	g := NewWithT(t)
	m, cells := resulttest.Matrix(t)
	m.Rows[1].Required = false
	verdicts := judge(t, m, resulttest.Passing(cells[0]), resulttest.Passing(cells[1]))
	g.Expect(verdicts[1].Reason).To(ContainSubstring("none of its cells as required"))
	g.Expect(gate.Refusal(verdicts)).To(MatchError(HaveSuffix("because of beta")))
}

func TestAnOptionalProviderGatesOnlyByItsRequiredCells(t *testing.T) {
	g := NewWithT(t)
	m, cells := resulttest.Matrix(t)
	m.Providers[1].Optional = true
	g.Expect(gate.Refusal(judge(t, m, resulttest.Passing(cells[0])))).To(MatchError(HaveSuffix("because of beta")))
	m.Rows[1].Required = false
	g.Expect(gate.Refusal(judge(t, m, resulttest.Passing(cells[0])))).To(Succeed())
}
