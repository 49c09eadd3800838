package run

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2/reporters"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

func TestExitStatus(t *testing.T) {
	specs := func(outcomes ...outcome.Outcome) (specs []outcome.Spec) {
		for _, o := range outcomes {
			specs = append(specs, outcome.Spec{Outcome: o})
		}
		return specs
	}
	for name, test := range map[string]struct {
		result result.Result
		want   exit.Status
	}{
		"all passed":                   {result.Result{Specs: specs(outcome.Pass, outcome.Unsupported)}, exit.Passed},
		"a known issue":                {result.Result{Specs: specs(outcome.KnownIssue)}, exit.Passed},
		"a failure":                    {result.Result{Specs: specs(outcome.Pass, outcome.Fail)}, exit.Failed},
		"a failure, then an interrupt": {result.Result{Specs: specs(outcome.Fail, outcome.NotRun), Interrupted: true}, exit.Failed},
		"a pass, then an interrupt":    {result.Result{Specs: specs(outcome.Pass, outcome.NotRun), Interrupted: true}, exit.CannotRun},
		"a pass, and a stall":          {result.Result{Specs: specs(outcome.Pass, outcome.Inconclusive)}, exit.CannotRun},
		"passes, then a death":         {result.Result{Specs: specs(outcome.Pass), Inconclusive: "etcd ended"}, exit.CannotRun},
		"a failure, then a death":      {result.Result{Specs: specs(outcome.Fail), Inconclusive: "etcd ended"}, exit.Failed},
		"nothing supported":            {result.Result{Specs: specs(outcome.Unsupported)}, exit.CannotRun},
	} {
		NewWithT(t).Expect(exit.Of(verdict(&test.result, nil))).To(Equal(test.want), name)
	}
}

func failedRun() *result.Result {
	return &result.Result{Interrupted: true, Specs: []outcome.Spec{
		{
			ID: "abort", Outcome: outcome.Fail, Failures: []outcome.Failure{{Check: "share", Message: "wanted <0%> & saw \x1b1%"}},
			Transitions: []outcome.Transition{{Name: "weight 20", Requested: 0.2, Measured: 0.204, Answers: 1800, MovedSeconds: new(1.5)}, {Name: "abort"}},
			Probes:      []outcome.Probe{{Requests: 100, Failed: 2}, {Neighbour: true, Requests: 90}, {Neighbour: true, Requests: 80, Failed: 1}},
		},
		{ID: "mirror", Outcome: outcome.Unsupported, Reason: "needs mirror"},
	}}
}

func TestSummary(t *testing.T) {
	var out strings.Builder
	summarize(&out, failedRun())
	for _, want := range []string{
		"abort: failed requests 2 of 100, at the neighbours 1 of 170",
		"weight 20  requested  20.0%  measured  20.4% of 1800  moved in 1.5 s",
		"never moved", "[share] wanted", "needs mirror", "0 passed, 1 failed, 0 known issues, 1 unsupported",
	} {
		NewWithT(t).Expect(out.String()).To(ContainSubstring(want))
	}
}

func TestJUnitNeverShowsAnUnfinishedRunAsGreen(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "junit.xml")
	g.Expect(writeJUnit(path, failedRun())).To(Succeed())
	document, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	var parsed reporters.JUnitTestSuites
	g.Expect(xml.Unmarshal(document, &parsed)).To(Succeed())
	suite := parsed.TestSuites[0]
	g.Expect([]int{suite.Tests, suite.Failures, suite.Skipped, suite.Errors}).To(Equal([]int{3, 1, 1, 1}))
	g.Expect(suite.TestCases[0].Failure.Message).To(HavePrefix("[share] wanted <0%> & saw "))
}

func planOf(t *testing.T, args ...string) *Plan {
	config, err := Parse(args...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	plan, err := config.Plan(t.Context(), Additions{}, nil, io.Discard)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return plan
}

func TestOnlyACellThatCannotRunLeavesAResultThatSaysSo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for plugin, want := range map[string]exit.Status{"absent": exit.Usage, os.Args[0]: exit.CannotRun} {
		g, results := NewWithT(t), t.TempDir()
		r := &Run{Plan: planOf(t, "--cluster=kind", "--results", results, "--plugin", plugin), log: progress.New(io.Discard, time.Now())}
		g.Expect(r.Start(t.Context())).Error().To(HaveOccurred())
		g.Expect(exit.Of(r.Finish(t.Context()))).To(Equal(want))
		if want == exit.Usage {
			g.Expect(os.ReadDir(results)).To(BeEmpty())
		} else {
			g.Expect(result.ReadAll(results)).To(ConsistOf(HaveField("NotRun", HavePrefix("no container engine answers"))))
		}
	}
}

func TestTheRepeatCommandKeepsWhatChoseThePrograms(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	plan := planOf(t, "--plugin", "my plugin", "--program=b=./b,a=./a", "--charts=https://me:secret@charts.example/x", "--results=elsewhere", "--provider=Kong", "--focus=core || abort")
	NewWithT(t).Expect(plan.Result.Command).To(And(HavePrefix("trueweight run --provider kong --provider-version 3."), HaveSuffix(
		"--cluster kind --charts https://charts.example/x --plugin 'my plugin' --program a=./a --program b=./b --focus 'core || abort'")))
}
