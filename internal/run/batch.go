package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Batch is one `trueweight matrix run`.
type Batch struct {
	// Launch runs one cell, with its output in the log. It returns the result, if there is one, and the verdict.
	Launch  func(ctx context.Context, cell matrix.Cell, log *os.File) (*result.Result, error)
	Cluster string
	Results string
	Subject result.Subject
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

// cellEnding is how one cell ended: with a result, with an error, or with both when they disagree.
type cellEnding struct {
	result *result.Result
	err    error
	// earlier is another attempt whose failure still counts, or has no Result.
	earlier result.Attempt
}

func (e cellEnding) failed() bool {
	return e.earlier.Result != nil || e.result != nil && e.result.Outcome() == outcome.Fail
}

// Run runs the cells, in order. A cell that this machine cannot run is no error, unless all are so.
func (b Batch) Run(ctx context.Context, cells []matrix.Cell) error {
	endings := make([]cellEnding, len(cells))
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
		// A newer release may have appeared since a cell that follows the latest one ran. A failure is kept like a pass.
		if kept := attempts.Complete().Newest().Result; kept != nil && !b.Fresh && cell.Release.Version != providers.Latest {
			endings[i] = b.recall(cell, cellEnding{result: kept})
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

// attempts returns the cell's stored attempts on the batch's cluster type.
func (b Batch) attempts(cell matrix.Cell) (result.Attempts, error) {
	stored, err := result.ReadCell(b.Results, cell)
	return result.Resolve(b.Matrix, b.Subject, cell, stored).Where(func(a result.Attempt) bool { return b.Cluster == cluster.Auto || b.Cluster == a.Cluster }), err
}

// recall adds another attempt's failure that still counts, so that running again never turns a cell green.
func (b Batch) recall(cell matrix.Cell, e cellEnding) cellEnding {
	attempts, err := b.attempts(cell)
	if e.err = cmp.Or(e.err, err); !e.failed() {
		e.earlier = attempts.Failures().Newest()
	}
	return e
}

func (b Batch) run(ctx context.Context, cell matrix.Cell) (e cellEnding) {
	path := result.Dir(b.Results, cell) + ".log"
	if e.err = files.Write(path, nil); e.err != nil {
		return e
	}
	log, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return cellEnding{err: err}
	}
	defer func() { _ = log.Close() }()
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	err = b.Log.During("running "+cell.String(), func() (err error) { e.result, err = b.Launch(ctx, cell, log); return err })
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		e.err = fmt.Errorf("stopped after the timeout of %s; see %s", b.Timeout, path)
	case e.result == nil:
		return cellEnding{err: fmt.Errorf("it left no result: %w", err)}
	case err != nil && verdict(e.result, nil) == nil:
		e.err = fmt.Errorf("its specs passed, but it ended with %w; see %s", err, path)
	}
	if e.result != nil {
		// The next run of the cell takes the log's name.
		e.err = errors.Join(e.err, keepLog(log, filepath.Dir(e.result.Path)))
	}
	return e
}

func keepLog(log *os.File, dir string) error {
	text, err := io.ReadAll(io.NewSectionReader(log, 0, math.MaxInt64))
	return errors.Join(err, files.Write(filepath.Join(dir, "run.log"), text))
}

func (e cellEnding) String() string {
	if e.earlier.Result != nil {
		return fmt.Sprintf("%s\n          attempt %s failed, and that still counts: %s", cellEnding{result: e.result, err: e.err}, e.earlier.Attempt(), e.earlier.Failure)
	}
	switch {
	case e.err != nil:
		return "broken: " + e.err.Error()
	case e.result.NotRun != "":
		return "not run: " + e.result.NotRun
	case e.result.Outcome() == outcome.Inconclusive:
		return "inconclusive: " + e.result.Inconclusive
	case e.result.Interrupted && !e.failed():
		return "interrupted"
	}
	text := fmt.Sprintf("%s (%s)", e.result.Outcome(), e.result.Tally())
	for _, id := range e.result.SpecsWith(outcome.Fail) {
		text += "\n          failed: " + id
	}
	return text
}

func (b Batch) conclude(endings []cellEnding) error {
	var failed, broken, notRun int
	for _, e := range endings {
		switch {
		case e.failed():
			failed++
		case e.err != nil || e.result.Interrupted || e.result.Outcome() == outcome.Inconclusive:
			broken++
		case e.result.Outcome() == outcome.NotRun:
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
