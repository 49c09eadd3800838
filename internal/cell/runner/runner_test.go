package runner

import (
	"context"
	"io"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const crashVariable = "TRUEWEIGHT_TEST_WORKER_CRASHES"

// The test binary is the os.Executable that Run starts, so it plays the worker too.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == WorkerCommand {
		if os.Getenv(crashVariable) != "" || Work(context.Background()) != nil {
			os.Exit(7)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func run(ctx context.Context, t *testing.T, focus string, on target.Target) []result.Spec {
	t.Helper()
	on.Kubeconfig = t.TempDir() + "/absent"
	specs, err := Run(ctx, Options{Target: on, Focus: focus, Dir: t.TempDir(), Log: progress.New(io.Discard, time.Now())})
	if err != nil {
		t.Fatal(err)
	}
	return specs
}

func TestWorkerReportsItsFailure(t *testing.T) {
	spec := run(t.Context(), t, "rollback-mid-canary", target.Target{})[0]
	g := gomega.NewWithT(t)
	g.Expect(spec.Outcome).To(gomega.Equal(result.Fail))
	g.Expect(spec.Failures).To(gomega.ConsistOf(gomega.HaveField("Message", gomega.ContainSubstring("read kubeconfig"))))
}

func TestCrashedWorkerFails(t *testing.T) {
	t.Setenv(crashVariable, "1")
	spec := run(t.Context(), t, "rollback-mid-canary", target.Target{})[0]
	g := gomega.NewWithT(t)
	g.Expect(spec.Outcome).To(gomega.Equal(result.Fail))
	g.Expect(spec.Failures).To(gomega.ConsistOf(gomega.HaveField("Check", checkWorker)))
}

func TestSpecsThatCannotRunNeverPass(t *testing.T) {
	g := gomega.NewWithT(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(run(cancelled, t, "core", target.Target{})).To(gomega.HaveEach(gomega.HaveField("Outcome", result.NotRun)))
	g.Expect(run(t.Context(), t, "empty-canary || plugin-will-not-start", target.Target{Shared: true})).
		To(gomega.HaveEach(gomega.HaveField("Outcome", result.NotRun)))
	g.Expect(run(t.Context(), t, "fine-weights", target.Target{})).To(gomega.HaveEach(gomega.HaveField("Outcome", result.Unsupported)))
}

func TestCheck(t *testing.T) {
	g := gomega.NewWithT(t)
	knows := func(spec string, required bool) matrix.Cell {
		return matrix.Cell{Required: required, KnownIssues: []matrix.KnownIssue{{Spec: spec, Check: "split"}}}
	}
	g.Expect(Check(knows("abort", false), " Core ")).To(gomega.Succeed())
	g.Expect(Check(knows("abort", true), "")).To(gomega.MatchError(gomega.ContainSubstring("core spec")))
	g.Expect(Check(knows("abrot", false), "")).To(gomega.MatchError(gomega.ContainSubstring("does not exist")))
	g.Expect(Check(matrix.Cell{}, "core &&")).To(gomega.MatchError(gomega.ContainSubstring("not a label filter")))
	g.Expect(Check(matrix.Cell{}, "croe")).To(gomega.MatchError(gomega.ContainSubstring("core, ")))
}

func TestSoakRunsOnlyWhenNamed(t *testing.T) {
	for _, focus := range []string{"", "!core"} {
		specs, err := selectSpecs(focus)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range specs {
			if soaks(spec) {
				t.Errorf("%q selects %s", focus, spec.ID)
			}
		}
	}
}

func TestEveryIDSelectsItsSpecAlone(t *testing.T) {
	for _, spec := range suites.All() {
		if !regexp.MustCompile(`^[a-z][a-z0-9-]*$`).MatchString(spec.ID) || spec.Title == "" || spec.Topic == "" || spec.Seconds == 0 {
			t.Errorf("%q lacks a plain ID, a title, a topic or a duration", spec.ID)
		}
		if selected, err := selectSpecs(spec.ID); err != nil || len(selected) != 1 {
			t.Errorf("%q selects %d specs, error %v", spec.ID, len(selected), err)
		}
	}
}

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
