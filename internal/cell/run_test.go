package cell

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2/reporters"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/framework/target"
)

func newRun(t *testing.T) *Run {
	return &Run{Result: result.Result{Cell: matrix.Cell{Provider: "traefik"}}, Results: t.TempDir(), Log: progress.New(io.Discard, time.Now()), Out: io.Discard}
}

// stillborn is a cluster that fails to start.
type stillborn struct {
	cluster.Cluster
	stopped bool
}

func (*stillborn) Start(context.Context) (target.Target, error) {
	return target.Target{}, errors.New("etcd ended")
}
func (*stillborn) Components() []result.Component                  { return nil }
func (*stillborn) CollectLogs(_ context.Context, dir string) error { return os.Mkdir(dir, 0o755) }
func (s *stillborn) Stop(context.Context) error                    { s.stopped = true; return nil }

func TestClusterThatFailsToStartIsNotRun(t *testing.T) {
	g, run, c := NewWithT(t), newRun(t), &stillborn{}
	dir := result.Dir(run.Results, run.Result.Cell)
	g.Expect(os.MkdirAll(filepath.Join(dir, "from-an-earlier-run"), 0o755)).To(Succeed())

	g.Expect(exit.Of(run.Execute(t.Context(), c))).To(Equal(exit.CannotRun))
	g.Expect(c.stopped).To(BeTrue())
	g.Expect(result.Read(filepath.Join(dir, result.FileName))).To(HaveField("NotRun", "etcd ended"))
	g.Expect(filepath.Join(dir, "logs")).To(BeADirectory())
	g.Expect(filepath.Join(dir, "from-an-earlier-run")).NotTo(BeADirectory())
	g.Expect(filepath.Glob(filepath.Join(dir, "attempts/*/from-an-earlier-run"))).To(HaveLen(1))
}

func TestBadInputWritesNoResult(t *testing.T) {
	g, run := NewWithT(t), newRun(t)
	g.Expect(exit.Of(run.CannotRun(exit.With(exit.Usage, errors.New("no such file"))))).To(Equal(exit.Usage))
	g.Expect(os.ReadDir(run.Results)).To(BeEmpty())
}

// killed is a cluster whose run is killed while it starts. The folder is copied as that would leave it.
type killed struct {
	stillborn
	from, to string
}

func (k *killed) Start(context.Context) (target.Target, error) {
	return target.Target{}, errors.Join(errors.New("killed"), os.CopyFS(k.to, os.DirFS(k.from)))
}

func TestAKilledRunLeavesAnInconclusiveResult(t *testing.T) {
	g, run, left := NewWithT(t), newRun(t), t.TempDir()
	g.Expect(run.Execute(t.Context(), &killed{from: run.Results, to: left})).To(MatchError("killed"))
	g.Expect(result.ReadAll(left)).To(ConsistOf(And(HaveField("Outcome()", result.Inconclusive), HaveField("Inconclusive", ContainSubstring("killed")))))
	g.Expect(os.ReadFile(filepath.Join(result.Dir(left, run.Result.Cell), "junit.xml"))).To(ContainSubstring(`type="inconclusive"`))
}

func TestWhatADeadSandboxSawIsKept(t *testing.T) {
	for outcome, want := range map[result.Outcome]exit.Status{result.Pass: exit.CannotRun, result.Fail: exit.Failed} {
		g, run := NewWithT(t), newRun(t)
		run.checkpoint(result.Dir(run.Results, run.Result.Cell), []result.Spec{{ID: "abort", Outcome: outcome}})
		g.Expect(exit.Of(run.CannotRun(errors.New("the sandbox ended")))).To(Equal(want))
		g.Expect(result.ReadAll(run.Results)).To(ConsistOf(And(HaveField("Specs", HaveLen(1)), HaveField("Inconclusive", "the sandbox ended"))))
	}
}

func TestExitStatus(t *testing.T) {
	specs := func(outcomes ...result.Outcome) (specs []result.Spec) {
		for _, outcome := range outcomes {
			specs = append(specs, result.Spec{Outcome: outcome})
		}
		return specs
	}
	for name, test := range map[string]struct {
		result result.Result
		want   exit.Status
	}{
		"all passed":                   {result.Result{Specs: specs(result.Pass, result.Unsupported)}, exit.Passed},
		"a known issue":                {result.Result{Specs: specs(result.KnownIssue)}, exit.Passed},
		"a failure":                    {result.Result{Specs: specs(result.Pass, result.Fail)}, exit.Failed},
		"a failure, then an interrupt": {result.Result{Specs: specs(result.Fail, result.NotRun), Interrupted: true}, exit.Failed},
		"a pass, then an interrupt":    {result.Result{Specs: specs(result.Pass, result.NotRun), Interrupted: true}, exit.CannotRun},
		"a pass, and a stall":          {result.Result{Specs: specs(result.Pass, result.Inconclusive)}, exit.CannotRun},
		"passes, then a death":         {result.Result{Specs: specs(result.Pass), Inconclusive: "etcd ended"}, exit.CannotRun},
		"a failure, then a death":      {result.Result{Specs: specs(result.Fail), Inconclusive: "etcd ended"}, exit.Failed},
		"nothing supported":            {result.Result{Specs: specs(result.Unsupported)}, exit.CannotRun},
	} {
		NewWithT(t).Expect(exit.Of((&Run{Result: test.result}).verdict(nil, nil))).To(Equal(test.want), name)
	}
}

func failedRun() *result.Result {
	return &result.Result{Interrupted: true, Specs: []result.Spec{
		{
			ID: "abort", Outcome: result.Fail, Failures: []result.Failure{{Check: "share", Message: "wanted <0%> & saw \x1b1%"}},
			Transitions: []result.Transition{{Name: "weight 20", Requested: 0.2, Measured: 0.204, Answers: 1800, MovedSeconds: new(1.5)}, {Name: "abort"}},
			Probes:      []result.Probe{{Requests: 100, Failed: 2}, {Neighbour: true, Requests: 90}, {Neighbour: true, Requests: 80, Failed: 1}},
		},
		{ID: "mirror", Outcome: result.Unsupported, Reason: "needs mirror"},
	}}
}

func TestSummary(t *testing.T) {
	var out strings.Builder
	Summarize(&out, failedRun())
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

func TestCommandKeepsTheFocusOneWord(t *testing.T) {
	run := newRun(t)
	run.Result.Focus = "core || abort"
	run.On(cluster.Embedded)
	NewWithT(t).Expect(run.Result.Command).To(HaveSuffix("--cluster embedded --focus 'core || abort'"))
}
