package gate_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

// history is a results folder that attempts fill as runs do, and the matrix as it is edited between them.
// The provider beta has a waiver, so that whatever lifts its failure lets the gate pass.
type history struct {
	*WithT
	t       *testing.T
	matrix  string
	results string
	runs    time.Duration
}

func (h *history) edit(old, now string) {
	h.Expect(h.matrix).To(ContainSubstring(old))
	h.matrix = strings.Replace(h.matrix, old, now, 1)
}

func (h *history) parse() *matrix.Matrix {
	m, err := matrix.Parse("matrix.yaml", []byte(h.matrix))
	h.Expect(err).NotTo(HaveOccurred())
	return m
}

// run records an attempt of beta's required cell, which passes unless a change says otherwise.
func (h *history) run(changes ...func(*result.Result)) *result.Result {
	cell, err := h.parse().Select(matrix.Query{Provider: "beta"})
	h.Expect(err).NotTo(HaveOccurred())
	r := fixtures.Passing(cell)
	h.runs++
	r.Started = r.Started.Add(h.runs * time.Hour)
	r.Components = append(r.Components, result.Component{Name: "etcd", Version: cell.Etcd, SHA256: "build of " + cell.Etcd})
	for _, change := range changes {
		change(r)
	}
	folder, err := result.Claim(h.results, r)
	h.Expect(err).NotTo(HaveOccurred())
	defer folder.Release()
	h.Expect(result.Write(filepath.Join(folder.Dir, result.FileName), r)).To(Succeed())
	return r
}

func (h *history) verdict() gate.Verdict {
	results, err := result.ReadAll(h.results)
	h.Expect(err).NotTo(HaveOccurred())
	return judge(h.t, h.parse(), results...)[1]
}

func fails(r *result.Result)   { fixtures.Fail(r) }
func rebuilt(r *result.Result) { r.Components[1].SHA256 = "another build" }
func onKind(r *result.Result) {
	r.Cluster, r.Components = "kind", []result.Component{{Name: "chart rollouts", Version: "2.43.0"}, {Name: "etcd", Version: "v3.6.17"}}
}

func TestWhatLiftsAFailure(t *testing.T) {
	const issue = "knownIssues: [{spec: mirror, check: mirror, reason: it drops copies, atMost: 9}]\nwaivers:"
	dropsCopies := func(o outcome.Outcome) func(*result.Result) {
		return func(r *result.Result) {
			r.Specs[1].Outcome, r.Specs[1].Failures = o, []outcome.Failure{{Check: "mirror", Requests: 7}}
		}
	}
	setAside := func(h *history, r *result.Result) {
		h.edit("waivers:", "setAside: [{attempt: "+r.Attempt()+", reason: a full disk}]\nwaivers:")
	}
	for name, tc := range map[string]struct {
		want  gate.Status
		steps func(*history)
	}{
		"a pass":          {gate.Failed, func(h *history) { h.run(fails); h.run() }},
		"an earlier pass": {gate.Failed, func(h *history) { h.run(); h.run(fails) }},
		"a new pin of a system that ran": {gate.Waived, func(h *history) {
			h.edit("waivers:", "systems: [{name: flux, programs: {source: 1.0.0}}]\nwaivers:")
			h.run(fails, func(r *result.Result) {
				r.Components = append(r.Components, result.Component{Name: "source", Version: "1.0.0"})
			})
			h.edit("source: 1.0.0", "source: 1.0.1")
		}},
		"a pin of a system that did not": {gate.Failed, func(h *history) {
			h.run(fails)
			h.edit("waivers:", "systems: [{name: flux, programs: {source: 1.0.0}}]\nwaivers:")
		}},
		"a pass on kind":      {gate.Failed, func(h *history) { h.run(fails); h.run(onKind) }},
		"a focused failure":   {gate.Failed, func(h *history) { h.run(fails, func(r *result.Result) { r.Focus = "core" }); h.run() }},
		"a death after it":    {gate.Failed, func(h *history) { h.run(fails, func(r *result.Result) { r.Inconclusive = "etcd ended" }); h.run() }},
		"another plugin's go": {gate.Failed, func(h *history) { h.run(fails); h.run(rebuilt, func(r *result.Result) { r.PluginSHA256 = "other" }) }},
		"a run that cannot start": {gate.Failed, func(h *history) {
			h.run(fails)
			h.run(rebuilt, func(r *result.Result) { r.NotRun, r.Specs = "no engine", nil })
		}},
		"an unrelated known issue": {gate.Failed, func(h *history) { h.run(fails); h.edit("waivers:", issue) }},
		"declaring it afterwards": {gate.Failed, func(h *history) {
			h.run(dropsCopies(outcome.Fail))
			h.edit("waivers:", issue)
			h.run(dropsCopies(outcome.KnownIssue))
		}},
		"a chart that did not run":   {gate.Failed, func(h *history) { h.run(fails); h.edit("2.43.0", "2.44.0") }},
		"an image that did not run":  {gate.Failed, func(h *history) { h.run(fails); h.edit("nodeImage: node", "nodeImage: other") }},
		"a program that did not run": {gate.Failed, func(h *history) { h.run(fails); h.edit("{beta: 2.0.0}", "{beta: 2.0.0, extra: 1.0.0}") }},
		"etcd's pin, on kind":        {gate.Failed, func(h *history) { h.run(onKind, fails); h.edit("v3.6.17", "v3.6.18") }},
		"the pin of an unused fallback": {gate.Failed, func(h *history) {
			h.run(fails, func(r *result.Result) {
				r.Components[1] = result.Component{Name: "etcd", Version: "3.7.0", Source: "image etcd:3.7.0"}
			})
			h.edit("v3.6.17", "v3.6.18")
		}},
		"a new harness": {gate.Failed, func(h *history) { h.run(fails, func(r *result.Result) { r.HarnessDigest = "old" }); h.run() }},
		"a new tag": {gate.Failed, func(h *history) {
			h.run(fails, func(r *result.Result) { r.PluginSHA256, r.PluginSource = "untagged", fixtures.Source })
			h.run()
		}},
		"a respelt pin":        {gate.Failed, func(h *history) { h.run(fails); h.edit("{beta: 2.0.0}", "{beta: v2.0}") }},
		"a respelt image":      {gate.Failed, func(h *history) { h.run(onKind, fails); h.edit("nodeImage: node", "nodeImage: docker.io/library/node") }},
		"a chart's mirror":     {gate.Failed, func(h *history) { h.run(onKind, fails); h.edit("charts.example", "mirror.example") }},
		"a build, and back":    {gate.Failed, func(h *history) { h.run(fails); h.run(rebuilt); h.run() }},
		"a pin, and back":      {gate.Failed, func(h *history) { h.run(fails); h.edit("v3.6.17", "v3.6.18"); h.run(); h.edit("v3.6.18", "v3.6.17") }},
		"one of two set aside": {gate.Failed, func(h *history) { h.run(fails); setAside(h, h.run(fails)); h.run() }},
		"a known issue, narrowed": {gate.Failed, func(h *history) {
			h.edit("waivers:", issue)
			h.run(dropsCopies(outcome.KnownIssue))
			h.Expect(h.verdict().Status).To(Equal(gate.Passed))
			h.edit("atMost: 9", "atMost: 5")
		}},

		"a new plugin":         {gate.Passed, func(h *history) { h.run(fails, func(r *result.Result) { r.PluginSHA256 = "old" }); h.run() }},
		"a new build":          {gate.Passed, func(h *history) { h.run(fails); h.run(rebuilt) }},
		"a new pin":            {gate.Waived, func(h *history) { h.run(fails); h.edit("v3.6.17", "v3.6.18") }},
		"a new chart, on kind": {gate.Waived, func(h *history) { h.run(onKind, fails); h.edit("2.43.0", "2.44.0") }},
		"a new image, on kind": {gate.Waived, func(h *history) { h.run(onKind, fails); h.edit("nodeImage: node", "nodeImage: other") }},
		"set aside":            {gate.Passed, func(h *history) { setAside(h, h.run(fails)); h.run() }},
		"set aside, no pass":   {gate.Waived, func(h *history) { setAside(h, h.run(fails)) }},
		"the old build's pass": {gate.Waived, func(h *history) {
			h.run()
			h.run(fails)
			h.run(rebuilt, func(r *result.Result) { r.Focus = "core" })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			h := &history{WithT: NewWithT(t), t: t, results: t.TempDir()}
			h.matrix = fixtures.MatrixYAML + "waivers: [{provider: beta, reason: no runner, expires: 2999-01-01}]\n"
			tc.steps(h)
			verdict := h.verdict()
			h.Expect(verdict.Status).To(Equal(tc.want), verdict.Reason)
		})
	}
}
