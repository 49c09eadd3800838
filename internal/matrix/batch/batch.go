// Package batch runs many cells, each as a `trueweight run` process of its own, so that none can break another.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// cleanUpTime is how long an interrupted run has to remove its cluster before it is killed.
const cleanUpTime = 2 * time.Minute

// Batch is one `trueweight matrix run`.
type Batch struct {
	// Program starts a run. It gets the cell's command, Flags, and the flags for the cell, the cluster and the results.
	Program []string
	Flags   []string
	Cluster string
	Results string
	Subject gate.Subject
	// Matrix says which attempts are set aside.
	Matrix *matrix.Matrix
	// Parallel is the most cells that run at once.
	Parallel int
	// Timeout bounds each cell.
	Timeout time.Duration
	// Fresh runs even the cells that already have a complete result.
	Fresh bool
	Log   *progress.Log
}

// ending is how one cell ended: with a result, with an error, or with both when they disagree.
type ending struct {
	result *result.Result
	err    error
	// earlier is another attempt whose failure stands.
	earlier *gate.Failure
}

func (e ending) failed() bool {
	return e.earlier != nil || e.result != nil && e.result.Outcome() == result.Fail
}

// Run runs the cells, in order. A cell that this machine cannot run is no error, unless all are so.
func (b Batch) Run(ctx context.Context, cells []matrix.Cell) error {
	endings := make([]ending, len(cells))
	slots := semaphore.NewWeighted(int64(b.Parallel))
	var running sync.WaitGroup
	var done atomic.Int32
	announce := func(i int, note string) {
		b.Log.Printf("%d/%d %s: %s%s", done.Add(1), len(cells), cells[i], endings[i], note)
	}
	for i, cell := range cells {
		attempts, err := b.attempts(cell)
		if err != nil {
			endings[i].err = err
			announce(i, "")
			continue
		}
		if kept := b.complete(cell, attempts); kept != nil {
			endings[i] = b.recall(cell, ending{result: kept})
			announce(i, " (kept from an earlier run)")
			continue
		}
		need := int64(1)
		if cell.Serial {
			need = int64(b.Parallel)
		}
		if slots.Acquire(ctx, need) != nil {
			break
		}
		running.Go(func() {
			defer slots.Release(need)
			endings[i] = b.recall(cell, b.run(ctx, cell))
			announce(i, "")
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return exit.With(exit.CannotRun, errors.New("interrupted: the same command resumes, and keeps the cells that finished"))
	}
	return b.conclude(endings)
}

// attempts returns the cell's stored attempts on the batch's cluster type, less those that are set aside.
func (b Batch) attempts(cell matrix.Cell) ([]*result.Result, error) {
	stored, err := result.ReadCell(b.Results, cell)
	return slices.DeleteFunc(gate.Attempts(b.Matrix, cell, stored), func(r *result.Result) bool {
		return b.Cluster != cluster.Auto && b.Cluster != r.Cluster
	}), err
}

// complete returns a stored attempt after which running the cell again would add nothing. A failure is kept like a pass.
func (b Batch) complete(cell matrix.Cell, attempts []*result.Result) *result.Result {
	// A newer release may have appeared since a cell that follows the latest one ran.
	if b.Fresh || cell.Release.Version == matrix.Latest {
		return nil
	}
	for _, r := range slices.Backward(attempts) {
		if incomplete, _ := b.Subject.Incomplete(cell, r); incomplete == "" && b.Subject.Stale(cell, r, attempts) == "" {
			return r
		}
	}
	return nil
}

// recall adds a failure that stands from another attempt, so that running again never turns a cell green.
func (b Batch) recall(cell matrix.Cell, e ending) ending {
	attempts, err := b.attempts(cell)
	if failures := b.Subject.Failures(cell, attempts); len(failures) > 0 && !e.failed() {
		e.earlier = &failures[len(failures)-1]
	}
	e.err = cmp.Or(e.err, err)
	return e
}

func (b Batch) resultPath(cell matrix.Cell) string {
	return filepath.Join(result.Dir(b.Results, cell), result.FileName)
}

func (b Batch) run(ctx context.Context, cell matrix.Cell) ending {
	logPath := result.Dir(b.Results, cell) + ".log"
	earlier, _ := result.Read(b.resultPath(cell))
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	runErr := b.Log.During("running "+cell.String(), func() error { return b.start(ctx, cell, logPath) })
	r, err := result.Read(b.resultPath(cell))
	recorded := err == nil && (earlier == nil || !earlier.Started.Equal(r.Started))
	if recorded {
		b.keepLog(logPath, cell)
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ending{err: fmt.Errorf("stopped after the timeout of %s; see %s", b.Timeout, logPath)}
	case !recorded:
		return ending{err: fmt.Errorf("it left no result (%w); see %s", cmp.Or(runErr, err, errors.New("exit status 0")), logPath)}
	case runErr != nil && (r.Outcome() == result.Pass || r.Outcome() == result.KnownIssue):
		return ending{result: r, err: fmt.Errorf("its specs passed, but it ended with %w; see %s", runErr, logPath)}
	default:
		return ending{result: r}
	}
}

// keepLog puts the run's output with its attempt, since the next run of the cell writes over the log.
func (b Batch) keepLog(logPath string, cell matrix.Cell) {
	log, err := os.ReadFile(logPath)
	if err == nil {
		err = files.Write(filepath.Join(result.Dir(b.Results, cell), "run.log"), log)
	}
	if err != nil {
		b.Log.Printf("keep %s: %v", logPath, err)
	}
}

func (b Batch) start(ctx context.Context, cell matrix.Cell, logPath string) error {
	if err := os.MkdirAll(b.Results, 0o755); err != nil {
		return err
	}
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(ctx, b.Program[0], b.Program[1:]...)
	cmd.Args = slices.Concat(cmd.Args, []string{cell.Command()}, b.Flags, cell.Flags(), []string{"--cluster", b.Cluster, "--results", b.Results})
	if cell.Focus != "" {
		cmd.Args = append(cmd.Args, "--focus", cell.Focus)
	}
	cmd.Stdout, cmd.Stderr = log, log
	// In a group of its own it gets one interrupt, ours. A second, from the terminal, would cut its clean-up short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = cleanUpTime
	return cmd.Run()
}

func (e ending) String() string {
	if e.earlier != nil {
		return fmt.Sprintf("%s\n          attempt %s failed, and that stands: %s", ending{result: e.result, err: e.err}, e.earlier.Attempt(), e.earlier.Reason)
	}
	switch {
	case e.err != nil:
		return "broken: " + e.err.Error()
	case e.result.NotRun != "":
		return "not run: " + e.result.NotRun
	case e.result.Outcome() == result.Inconclusive:
		return "inconclusive: " + e.result.Inconclusive
	case e.result.Interrupted && !e.failed():
		return "interrupted"
	}
	text := fmt.Sprintf("%s (%s)", e.result.Outcome(), e.result.Tally())
	for _, id := range e.result.SpecsWith(result.Fail) {
		text += "\n          failed: " + id
	}
	return text
}

func (b Batch) conclude(endings []ending) error {
	var failed, broken, notRun int
	for _, e := range endings {
		switch {
		case e.failed():
			failed++
		case e.err != nil || e.result.Interrupted || e.result.Outcome() == result.Inconclusive:
			broken++
		case e.result.Outcome() == result.NotRun:
			notRun++
		}
	}
	b.Log.Printf("%d passed, %d failed, %d broken, %d not run; results and logs are in %s",
		len(endings)-failed-broken-notRun, failed, broken, notRun, b.Results)
	switch {
	case failed > 0:
		return exit.With(exit.Failed, fmt.Errorf("%d of %d cells failed", failed, len(endings)))
	case broken > 0:
		return exit.With(exit.CannotRun, fmt.Errorf("%d of %d cells broke off or were inconclusive: the same command runs them again", broken, len(endings)))
	case notRun == len(endings):
		return exit.With(exit.CannotRun, errors.New("no cell could be run"))
	default:
		return nil
	}
}
