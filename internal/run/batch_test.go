package run_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/run"
	"github.com/trueweight/trueweight/suites/outcome"
)

type bench struct {
	*WithT
	run.Batch
	dir    string
	cells  []matrix.Cell
	output bytes.Buffer
}

func newBench(t *testing.T) *bench {
	b := &bench{WithT: NewWithT(t), dir: t.TempDir()}
	m, cells := fixtures.Matrix(t)
	b.cells = cells
	b.Batch = run.Batch{
		Launch: b.launch, Cluster: "embedded", Results: t.TempDir(), Parallel: 1, Timeout: time.Minute,
		Subject: fixtures.Subject(),
		Matrix:  m,
		Log:     progress.New(&b.output, time.Now()),
	}
	for _, cell := range b.cells {
		b.plan(fixtures.Passing(cell), "")
	}
	return b
}

func (b *bench) plan(r *result.Result, script string) {
	r.Started = time.Now()
	b.Expect(result.Write(filepath.Join(b.dir, r.Cell.ID()+".json"), r)).To(Succeed())
	b.Expect(os.WriteFile(filepath.Join(b.dir, r.Cell.ID()+".sh"), []byte(script), 0o600)).To(Succeed())
}

func (b *bench) journal() []string {
	data, _ := os.ReadFile(filepath.Join(b.dir, "journal"))
	return strings.Fields(string(data))
}

// run returns the exit status and the cells that were started.
func (b *bench) run(ctx context.Context) (exit.Status, []string) {
	_ = os.Remove(filepath.Join(b.dir, "journal"))
	status := exit.Of(b.Run(ctx, b.cells))
	var started []string
	for _, line := range b.journal() {
		if name, ok := strings.CutPrefix(line, "+"); ok {
			started = append(started, name)
		}
	}
	return status, started
}

func TestABrokenCellDoesNotStopTheRestAndIsRunAgain(t *testing.T) {
	b := newBench(t)
	b.plan(fixtures.Passing(b.cells[0]), "echo last words; kill -9 $$")
	b.plan(fixtures.Fail(fixtures.Passing(b.cells[1])), "status=1")
	status, started := b.run(t.Context())
	b.Expect(status).To(Equal(exit.Failed))
	b.Expect(started).To(HaveLen(4))
	b.Expect(b.output.String()).To(And(
		ContainSubstring("broken: it left no result: signal: killed"), ContainSubstring("failed: canary"),
		ContainSubstring("2 passed, 1 failed, 1 broken, 0 not run")))
	b.Expect(os.ReadFile(result.Dir(b.Results, b.cells[0]) + ".log")).To(BeEquivalentTo("last words\n"))

	b.plan(fixtures.Passing(b.cells[0]), "")
	status, started = b.run(t.Context())
	b.Expect(status).To(Equal(exit.Failed), "a failure is kept, not retried")
	b.Expect(started).To(Equal([]string{"alpha-1.0.0-v1.6.3", "beta-latest-v1.6.3"}))
}

func TestWhatMakesACellRunAgain(t *testing.T) {
	for name, change := range map[string]func(*bench){
		"plugin":  func(b *bench) { b.Subject.PluginSHA256 = "other" },
		"harness": func(b *bench) { b.Subject.Harness = func(matrix.Cell, string) string { return "other" } },
		"pin":     func(b *bench) { b.cells[0].Etcd = "v4.0.0" },
		"cluster": func(b *bench) { b.Cluster = "kind" },
		"fresh":   func(b *bench) { b.Fresh = true },
		"focus":   func(b *bench) { b.cells[0].Focus = "core" },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.cells = b.cells[:1]
			b.Expect(b.Run(t.Context(), b.cells)).To(Succeed())
			change(b)
			b.plan(fixtures.Passing(b.cells[0]), "exit 2")
			status, started := b.run(t.Context())
			b.Expect(started).To(HaveLen(1))
			b.Expect(status).To(Equal(exit.CannotRun), "the earlier result must not stand in for the new one")
		})
	}
}

func TestCellsThatCannotRunHereAreNoErrorUnlessAllAre(t *testing.T) {
	b := newBench(t)
	b.plan(&result.Result{Cell: b.cells[3], NotRun: "no container engine"}, "status=3")
	b.Expect(b.Run(t.Context(), b.cells[3:])).To(MatchError("no cell could be run"))
	b.plan(&result.Result{Cell: b.cells[3], NotRun: "no container engine"}, "status=3")
	b.Expect(b.Run(t.Context(), b.cells)).To(Succeed())
	b.Expect(b.output.String()).To(ContainSubstring("not run: no container engine"))
}

func TestCellsRunTogetherButASerialOneRunsAlone(t *testing.T) {
	b := newBench(t)
	b.Parallel = 3
	b.plan(fixtures.Passing(b.cells[0]), "until grep -q -e -beta journal; do sleep 0.01; done; sleep 0.1")
	b.plan(fixtures.Passing(b.cells[2]), "sleep 0.1")
	b.Expect(b.Run(t.Context(), b.cells)).To(Succeed())
	b.Expect(b.journal()[4:6]).To(Equal([]string{"+alpha-1.0.0-v1.5.1", "-alpha-1.0.0-v1.5.1"}))
}

func TestInterruptLetsTheRunCleanUpAndResumes(t *testing.T) {
	b := newBench(t)
	b.plan(fixtures.Passing(b.cells[1]), "trap 'echo cleaned >> journal; exit 3' INT; echo ready >> journal; while :; do sleep 0.01; done")
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- b.Run(ctx, b.cells) }()
	b.Eventually(b.journal, time.Minute).Should(ContainElement("ready"))
	interrupt()
	b.Expect(<-ended).To(MatchError(ContainSubstring("the same command resumes")))
	b.Expect(b.journal()[3:]).To(Equal([]string{"ready", "cleaned"}))

	b.plan(fixtures.Passing(b.cells[1]), "")
	status, started := b.run(t.Context())
	b.Expect(status).To(Equal(exit.Passed))
	b.Expect(started).To(HaveLen(3))
}

func TestACellThatHangsIsStopped(t *testing.T) {
	b := newBench(t)
	b.Timeout = 50 * time.Millisecond
	b.plan(fixtures.Passing(b.cells[0]), "trap 'exit 3' INT; while :; do sleep 0.01; done")
	b.Expect(b.Run(t.Context(), b.cells[:1])).To(MatchError(HavePrefix("1 of 1 cells broke off")))
	b.Expect(b.output.String()).To(ContainSubstring("stopped after the timeout of 50ms"))
}

func TestRunningAgainDoesNotTurnACellGreen(t *testing.T) {
	b := newBench(t)
	b.cells = b.cells[:1]
	failed := fixtures.Fail(fixtures.Passing(b.cells[0]))
	b.plan(failed, "echo first words; status=1")
	b.Expect(exit.Of(b.Run(t.Context(), b.cells))).To(Equal(exit.Failed))
	b.Expect(os.ReadFile(filepath.Join(result.Dir(b.Results, b.cells[0]), "run.log"))).To(BeEquivalentTo("first words\n"))

	b.Fresh = true
	b.plan(fixtures.Passing(b.cells[0]), "")
	b.Expect(exit.Of(b.Run(t.Context(), b.cells))).To(Equal(exit.Failed))
	b.Expect(b.output.String()).To(ContainSubstring("attempt " + failed.Attempt() + " failed, and that still counts: canary"))

	b.Fresh, b.Matrix.SetAside = false, []matrix.SetAside{{Attempt: failed.Attempt(), Reason: "a full disk"}}
	status, started := b.run(t.Context())
	b.Expect(status).To(Equal(exit.Passed))
	b.Expect(started).To(BeEmpty())
}

func TestAnInconclusiveCellIsRunAgain(t *testing.T) {
	b := newBench(t)
	b.cells = b.cells[:2]
	stalled := fixtures.Passing(b.cells[0])
	stalled.Inconclusive, stalled.Specs[0].Outcome = "the machine stalled", outcome.Inconclusive
	b.plan(stalled, "status=3")
	b.Expect(exit.Of(b.Run(t.Context(), b.cells))).To(Equal(exit.CannotRun))
	b.Expect(b.output.String()).To(ContainSubstring("inconclusive: the machine stalled"))

	b.plan(fixtures.Passing(b.cells[0]), "")
	status, started := b.run(t.Context())
	b.Expect(status).To(Equal(exit.Passed))
	b.Expect(started).To(Equal([]string{"alpha-1.0.0-v1.6.3"}))
}

// launch plays Plan.Launch: it journals its start and end, runs the cell's script, and delivers its result.
func (b *bench) launch(ctx context.Context, cell matrix.Cell, log *os.File) (*result.Result, error) {
	const standIn = `echo "+$1" >> journal; . "./$0.sh"; touch "$0.done"; echo "-$1" >> journal; exit ${status:-0}`
	cmd := exec.CommandContext(ctx, "sh", "-c", standIn, cell.ID(), cell.Provider+"-"+cell.Release.Version+"-"+cell.GatewayAPI)
	cmd.Dir, cmd.Stdout, cmd.Cancel = b.dir, log, func() error { return cmd.Process.Signal(os.Interrupt) }
	ended := cmd.Run()
	if os.Remove(filepath.Join(b.dir, cell.ID()+".done")) != nil {
		return nil, ended
	}
	r, err := result.Read(filepath.Join(b.dir, cell.ID()+".json"))
	b.Expect(err).NotTo(HaveOccurred())
	folder, err := result.Claim(b.Results, r)
	b.Expect(err).NotTo(HaveOccurred())
	defer folder.Release()
	r.Path = filepath.Join(folder.Dir, result.FileName)
	return r, errors.Join(ended, result.Write(r.Path, r))
}
