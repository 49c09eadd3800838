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
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// cleanUpTime is how long an interrupted run has to remove its cluster before it is killed.
const cleanUpTime = 2 * time.Minute

// Batch is one `trueweight matrix run`.
type Batch struct {
	// Command starts a run. The flags for the cell, the cluster and the results are added to it.
	Command []string
	Cluster string
	Results string
	Subject gate.Subject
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
		if kept := b.complete(cell); kept != nil {
			endings[i].result = kept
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
			endings[i] = b.run(ctx, cell)
			announce(i, "")
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return exit.With(exit.CannotRun, errors.New("interrupted: the same command resumes, and keeps the cells that finished"))
	}
	return b.conclude(endings)
}

// complete returns the cell's stored result if running it again would add nothing. A failure is kept like a pass.
func (b Batch) complete(cell matrix.Cell) *result.Result {
	r, err := result.Read(b.resultPath(cell))
	// A newer release may have appeared since a cell that follows the latest one ran.
	if err != nil || b.Fresh || cell.Release.Version == matrix.Latest || (b.Cluster != cluster.Auto && b.Cluster != r.Cluster) {
		return nil
	}
	if incomplete, _ := b.Subject.Incomplete(cell, r); incomplete != "" || b.Subject.Stale(cell, r) != "" {
		return nil
	}
	return r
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
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ending{err: fmt.Errorf("stopped after the timeout of %s; see %s", b.Timeout, logPath)}
	}
	r, err := result.Read(b.resultPath(cell))
	switch {
	case err != nil || (earlier != nil && earlier.Started.Equal(r.Started)):
		return ending{err: fmt.Errorf("it left no result (%w); see %s", cmp.Or(runErr, err, errors.New("exit status 0")), logPath)}
	case runErr != nil && r.Outcome() != result.Fail && r.Outcome() != result.NotRun:
		return ending{r, fmt.Errorf("its specs passed, but it ended with %w; see %s", runErr, logPath)}
	default:
		return ending{result: r}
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
	cmd := exec.CommandContext(ctx, b.Command[0], b.Command[1:]...)
	cmd.Args = append(append(cmd.Args, cell.Flags()...), "--cluster", b.Cluster, "--results", b.Results)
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
	switch {
	case e.err != nil:
		return "broken: " + e.err.Error()
	case e.result.NotRun != "":
		return "not run: " + e.result.NotRun
	case e.result.Interrupted:
		return "interrupted"
	}
	text := fmt.Sprintf("%s (%s)", e.result.Outcome(), e.result.Tally())
	for _, spec := range e.result.Specs {
		if spec.Outcome == result.Fail {
			text += "\n          failed: " + spec.ID
		}
	}
	return text
}

func (b Batch) conclude(endings []ending) error {
	var failed, broken, notRun int
	for _, e := range endings {
		switch {
		case e.result != nil && e.result.Outcome() == result.Fail:
			failed++
		case e.err != nil || e.result.Interrupted:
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
		return exit.With(exit.CannotRun, fmt.Errorf("%d of %d cells broke off", broken, len(endings)))
	case notRun == len(endings):
		return exit.With(exit.CannotRun, errors.New("no cell could be run"))
	default:
		return nil
	}
}
