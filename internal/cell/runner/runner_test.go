package runner

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// trials end in every way that a spec can, and never call the cluster.
func trials() Suite {
	trial := func(id, label string, run func(*framework.Env)) suites.Spec {
		return suites.Spec{ID: id, Title: "The title of " + id, Topic: "Trials", Labels: []string{label}, Run: run}
	}
	failSplit := func(e *framework.Env) {
		e.Act("first step")
		e.Failf(framework.SplitCheck, "wanted 20%%")
	}
	nothing := func(*framework.Env) {}
	needy, unsafe, disturbing := trial("needy", "each", nothing), trial("unsafe", "each", nothing), trial("disturbing", "each", nothing)
	needy.Needs, unsafe.Unsafe, disturbing.Disturbs = []feature.Feature{feature.UDPRoute}, "empties a backend", true
	measured := trial("measured", "system", func(e *framework.Env) { e.Must(os.WriteFile(e.Target.Kubeconfig+".measured", nil, 0o600)) })
	measured.System = target.Prometheus
	return Suite{
		trial("passes", "each", nothing), trial("fails", "each", failSplit), trial("known", "each", failSplit), trial("cured", "each", nothing),
		trial("asserts", "each", func(*framework.Env) { Expect(1).To(Equal(2)) }),
		trial("panics", "each", func(*framework.Env) { panic("boom") }),
		trial("skips", "each", func(*framework.Env) { ginkgo.Skip("not today") }),
		needy, unsafe, disturbing, measured,
		trial("crashes", "fatal", func(*framework.Env) { os.Exit(7) }), trial("comes-after", "fatal", nothing),
		trial("stalls", "stalling", func(e *framework.Env) {
			pid := strconv.Itoa(os.Getpid())
			e.Must(exec.CommandContext(e.Ctx, "sh", "-c", "kill -STOP $0; sleep 2.2; kill -CONT $0", pid).Run())
			e.Failf(framework.RolloutState, "a wait ran out")
		}),
		trial("hangs", "slow", func(e *framework.Env) {
			e.Must(os.WriteFile(e.Target.Kubeconfig+".hanging", nil, 0o600))
			e.Hold(time.Hour)
		}),
	}
}

// Run starts the test binary again, as the ginkgo command and as its processes.
func TestMain(m *testing.M) {
	ActAsGinkgo(func([]byte) (Suite, error) { return trials(), nil })
	m.Run()
}

func options(t *testing.T, focus string, parallel int) (Options, *strings.Builder) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(os.WriteFile(kubeconfig, []byte(
		"{clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}"), 0o600)).To(Succeed())
	log := new(strings.Builder)
	return Options{
		Suite: trials(), Target: target.Target{Kubeconfig: kubeconfig, Shared: true}, Focus: focus, Parallel: parallel,
		Cell: matrix.Cell{KnownIssues: []matrix.KnownIssue{{Spec: "known", Check: "split", Reason: "rounding"}, {Spec: "cured", Check: "split"}}},
		Dir:  t.TempDir(), Log: progress.New(log, time.Now()),
	}, log
}

func outcomes(specs []result.Spec) (lines []string) {
	for _, spec := range specs {
		line := spec.ID + ": " + string(spec.Outcome)
		for _, failure := range spec.Failures {
			line += " " + failure.Check
		}
		lines = append(lines, line)
	}
	return lines
}

func TestEveryEndingHasItsOutcome(t *testing.T) {
	for _, parallel := range []int{1, 3} {
		g := NewWithT(t)
		o, log := options(t, "each", parallel)
		specs, err := Run(t.Context(), o)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(outcomes(specs)).To(HaveExactElements(
			"passes: pass", "fails: fail split", "known: known issue split", "cured: fail known-issue", "asserts: fail assertion",
			"panics: inconclusive worker", "skips: not run", "needy: unsupported", "unsafe: not run", "disturbing: not run"))
		for _, part := range []string{"The title of fails", "[split] wanted 20%", "runner_test.go:", "s  first step", "Folder: " + o.Dir} {
			g.Expect(log.String()).To(ContainSubstring(part))
		}
		// Ginkgo must agree, since its verdict is the one that `go test` gives.
		g.Expect(os.ReadFile(filepath.Join(o.Dir, "ginkgo.log"))).To(ContainSubstring("1 Passed | 4 Failed"))
	}
}

func TestASpecThatNeedsASystemRunsOnlyWhenNamedAndStarted(t *testing.T) {
	for _, tc := range []struct {
		focus   string
		started bool
		want    result.Outcome
	}{
		{"passes || !(each || fatal || stalling || slow)", true, ""}, {"passes || system", false, result.NotRun}, {"passes || system", true, result.Pass},
	} {
		g := NewWithT(t)
		o, _ := options(t, tc.focus, 1)
		if tc.started {
			o.Target.Systems = map[target.System]target.Access{target.Prometheus: {URL: "http://127.0.0.1:1"}}
		}
		specs, err := Run(t.Context(), o)
		g.Expect(err).NotTo(HaveOccurred())
		got := map[string]result.Outcome{}
		for _, spec := range specs {
			got[spec.ID] = spec.Outcome
		}
		g.Expect(got["measured"]).To(Equal(tc.want), tc.focus)
		_, err = os.Stat(o.Target.Kubeconfig + ".measured")
		g.Expect(err == nil).To(Equal(tc.want == result.Pass), tc.focus)
	}
}

func TestCrashIsInconclusiveAndPassesNoOther(t *testing.T) {
	g := NewWithT(t)
	o, _ := options(t, "fatal", 1)
	specs, err := Run(t.Context(), o)
	g.Expect(err).To(MatchError(ContainSubstring("1 of 2 specs still to run")))
	g.Expect(outcomes(specs)).To(HaveExactElements("crashes: inconclusive worker", "comes-after: not run"))
}

// onceHanging returns a context that ends when the spec "hangs" has begun to.
func onceHanging(t *testing.T, o Options) context.Context {
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(o.Target.Kubeconfig + ".hanging"); err == nil {
				return
			}
		}
	}()
	return ctx
}

func TestADeathMakesTheRunningSpecInconclusive(t *testing.T) {
	g := NewWithT(t)
	o, _ := options(t, "fails || slow", 1)
	ctx := onceHanging(t, o)
	o.Deaths = func(context.Context) []result.Disturbance {
		if ctx.Err() == nil {
			return nil
		}
		return []result.Disturbance{result.Death("etcd ended", time.Now())}
	}
	var checkpoints [][]string
	o.Checkpoint = func(specs []result.Spec) { checkpoints = append(checkpoints, outcomes(specs)) }
	specs, err := Run(ctx, o)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(outcomes(specs)).To(HaveExactElements("fails: fail split", "hangs: inconclusive worker"))
	g.Expect(specs[1].Reason).To(Equal("etcd ended"))
	g.Expect(checkpoints[0]).To(HaveExactElements("fails: fail split", "hangs: not run"))
}

func TestAWaitThatRanOutInAStallIsInconclusive(t *testing.T) {
	o, _ := options(t, "stalling", 1)
	NewWithT(t).Expect(Run(t.Context(), o)).To(ConsistOf(And(HaveField("Outcome", result.Inconclusive), HaveField("Reason", HavePrefix("the machine stalled")))))
}

func TestAnInterruptKeepsOnlyWhatFailedBeforeIt(t *testing.T) {
	now := time.Now()
	report := types.SpecReport{State: types.SpecStateInterrupted, Failure: types.Failure{TimelineLocation: types.TimelineLocation{Time: now}}}
	observed := addGinkgoState(result.Spec{ID: "passes", Failures: []result.Failure{
		{Check: "failed-requests", From: now.Add(-time.Minute), Until: now}, {Check: "rollout-state", From: now, Until: now},
	}}, report, false)
	judged := (&server{}).outcome(trials()[0], observed, nil)
	NewWithT(t).Expect(outcomes([]result.Spec{judged})).To(HaveExactElements("passes: fail failed-requests worker"))
}

func TestInterruptedSpecIsNotRun(t *testing.T) {
	g := NewWithT(t)
	o, log := options(t, "slow", 1)
	specs, err := Run(onceHanging(t, o), o)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(outcomes(specs)).To(HaveExactElements("hangs: not run"))
	g.Expect(log.String()).To(ContainSubstring("hangs: not run"), "the spec should have cleaned up and reported")
}
