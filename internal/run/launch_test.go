package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
	"github.com/trueweight/trueweight/suites/outcome"
)

// trials end in every way that a spec can, and never call the cluster.
func trials() matrix.Suite {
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
	return matrix.Suite{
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

var added = Additions{Specs: trials()}

// Launch starts the test binary again, as the ginkgo command and as its processes.
func TestMain(m *testing.M) {
	added.RunAsChild()
	if dir := os.Getenv("LAUNCH_IN"); dir != "" {
		_, _ = launchIn(context.Background(), dir, "slow", 1)
	}
	m.Run()
}

// stage returns a folder with the file of a kept cluster that is nothing but a version, and a matrix that knows two issues.
func stage(t *testing.T, change func(*cluster.Running)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	_, cells := fixtures.Matrix(t)
	made := kept{Run: result.Result{Cell: cells[0], Cluster: cluster.Embedded}}
	made.Run.Cell.Required, made.Target = false, target.Target{Kubeconfig: filepath.Join(dir, "kubeconfig"), Shared: true}
	change(&made.Running)
	data, err := json.Marshal(made)
	const issues = "knownIssues: [{spec: known, check: split, reason: rounding}, {spec: cured, check: split, reason: rounding}]"
	NewWithT(t).Expect(errors.Join(err, kube.WriteKubeconfig(made.Target.Kubeconfig, server.URL, nil, "", ""),
		files.Write(dir+"/cluster.json", data), files.Write(dir+"/m.yaml", []byte(fixtures.MatrixYAML+issues)))).To(Succeed())
	return dir
}

func asItIs(*cluster.Running) {}

func launchIn(ctx context.Context, dir, focus string, parallel int) (*result.Result, error) {
	config, err := Parse("--attach", dir+"/cluster.json", "--matrix", dir+"/m.yaml", "--results", dir+"/results", "--focus", focus, "--parallel", fmt.Sprint(parallel))
	if err != nil {
		return nil, err
	}
	plan, err := config.Plan(ctx, added, nil, io.Discard)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(dir + "/log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	return plan.Launch(ctx, log, log)
}

func outcomes(specs []outcome.Spec) (lines []string) {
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
	t.Parallel()
	for _, parallel := range []int{1, 3} {
		g, dir := NewWithT(t), stage(t, asItIs)
		r, err := launchIn(t.Context(), dir, "each", parallel)
		g.Expect(err).To(MatchError("3 of 10 specs failed"))
		g.Expect(exit.Of(err)).To(Equal(exit.Failed))
		g.Expect(outcomes(r.Specs)).To(HaveExactElements(
			"passes: pass", "fails: fail split", "known: known issue split", "cured: fail known-issue", "asserts: fail assertion",
			"panics: inconclusive worker", "skips: not run", "needy: unsupported", "unsafe: not run", "disturbing: not run"))
		for _, part := range []string{"The title of fails", "[split] wanted 20%", "launch_test.go:", "s  first step", "Folder: " + dir} {
			g.Expect(os.ReadFile(dir + "/log")).To(ContainSubstring(part))
		}
		// Ginkgo must agree, since its verdict is the one that `go test` gives.
		g.Expect(os.ReadFile(filepath.Join(filepath.Dir(r.Path), "ginkgo.log"))).To(ContainSubstring("1 Passed | 4 Failed"))
	}
}

func TestASpecThatNeedsAnAddOnRunsOnlyWhereThatIsStarted(t *testing.T) {
	t.Parallel()
	for want, change := range map[outcome.Outcome]func(*cluster.Running){
		outcome.NotRun: asItIs,
		outcome.Pass: func(r *cluster.Running) {
			r.Target.Systems = map[target.System]target.Access{target.Prometheus: {URL: "http://127.0.0.1:1"}}
		},
	} {
		g, dir := NewWithT(t), stage(t, change)
		g.Expect(launchIn(t.Context(), dir, "passes || system", 1)).To(HaveField("Specs", HaveExactElements(HaveField("ID", "passes"), HaveField("Outcome", want))))
		_, err := os.Stat(dir + "/kubeconfig.measured")
		g.Expect(err == nil).To(Equal(want == outcome.Pass))
	}
}

func TestCrashIsInconclusiveAndLosesNoFailure(t *testing.T) {
	t.Parallel()
	for focus, want := range map[string]exit.Status{"fatal": exit.CannotRun, "fails || fatal": exit.Failed} {
		g := NewWithT(t)
		r, err := launchIn(t.Context(), stage(t, asItIs), focus, 1)
		g.Expect(exit.Of(err)).To(Equal(want))
		g.Expect(outcomes(r.Specs)).To(ContainElements("crashes: inconclusive worker", "comes-after: not run"))
	}
}

// onceHanging does something when the spec "hangs" has begun to.
func onceHanging(t *testing.T, dir string, do func()) {
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(dir + "/kubeconfig.hanging"); err == nil {
				do()
				return
			}
		}
	}()
}

func TestADeathMakesTheRunningSpecInconclusive(t *testing.T) {
	t.Parallel()
	g, sandbox := NewWithT(t), t.TempDir()
	g.Expect(os.MkdirAll(sandbox+"/.trueweight/logs", 0o755)).To(Succeed())
	dir := stage(t, func(r *cluster.Running) { r.Type, r.Sandbox = cluster.Embedded, sandbox })
	onceHanging(t, dir, func() { _ = files.Write(sandbox+"/.trueweight/death", []byte("etcd ended")) })
	r, _ := launchIn(t.Context(), dir, "fails || slow", 1)
	g.Expect(outcomes(r.Specs)).To(HaveExactElements("fails: fail split", "hangs: inconclusive worker"))
	g.Expect([]string{r.Specs[1].Reason, r.Inconclusive}).To(HaveEach("etcd ended"))
}

func TestAWaitThatRanOutInAStallIsInconclusive(t *testing.T) {
	t.Parallel()
	r, _ := launchIn(t.Context(), stage(t, asItIs), "stalling", 1)
	NewWithT(t).Expect(r.Specs).To(ConsistOf(And(HaveField("Outcome", outcome.Inconclusive), HaveField("Reason", HavePrefix("the machine stalled")))))
}

func TestAnInterruptKeepsOnlyWhatFailedBeforeIt(t *testing.T) {
	now := time.Now()
	report := types.SpecReport{State: types.SpecStateInterrupted, Failure: types.Failure{TimelineLocation: types.TimelineLocation{Time: now}}}
	observed := addGinkgoState(outcome.Spec{Failures: []outcome.Failure{
		{Check: "failed-requests", From: now.Add(-time.Minute), Until: now}, {Check: "rollout-state", From: now, Until: now},
	}}, report, false)
	NewWithT(t).Expect(outcomes([]outcome.Spec{judge(trials()[0], observed, matrix.Cell{}, nil)})).To(HaveExactElements("passes: fail failed-requests worker"))
}

func TestInterruptedSpecIsNotRun(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), stage(t, asItIs)
	ctx, interrupt := context.WithCancel(t.Context())
	onceHanging(t, dir, interrupt)
	r, err := launchIn(ctx, dir, "slow", 1)
	g.Expect(err).To(MatchError("interrupted"))
	g.Expect(outcomes(r.Specs)).To(HaveExactElements("hangs: not run"))
}

func TestTheRunCleansUpWhenItsLauncherIsKilled(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), stage(t, asItIs)
	ctx, kill := context.WithCancel(t.Context())
	launcher := exec.CommandContext(ctx, os.Args[0], "-test.run=^$")
	launcher.Env = append(os.Environ(), "LAUNCH_IN="+dir)
	onceHanging(t, dir, kill)
	g.Expect(launcher.Run()).To(MatchError("signal: killed"))
	g.Eventually(func() ([]byte, error) { return os.ReadFile(dir + "/log") }, time.Minute).Should(ContainSubstring("result and any logs"))
	g.Expect(result.ReadAll(dir + "/results")).To(ConsistOf(And(HaveField("Interrupted", true), HaveField("Inconclusive", ""))))
}

func TestARunFindsItsResultBesideAFolderThatAnotherHolds(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), stage(t, asItIs)
	_, cells := fixtures.Matrix(t)
	held, err := result.Claim(dir+"/results", fixtures.Passing(cells[0]))
	g.Expect(err).NotTo(HaveOccurred())
	defer held.Release()
	g.Expect(launchIn(t.Context(), dir, "passes", 1)).To(HaveField("Path", held.Dir+".2/result.json"))
}
