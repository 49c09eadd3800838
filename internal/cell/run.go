// Package cell takes one cell from a started cluster to its result files and summary, in the same way on every cluster type.
package cell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/kept"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const cleanupTimeout = 3 * time.Minute

// Run is one run of one cell.
type Run struct {
	// Result holds what is known beforehand: the cell, cluster type, focus, plugin and start time.
	Result result.Result
	Suite  runner.Suite
	// Input is set for a rehearsal. See runner.Options.
	Input []byte
	// Plugin says which plugin is under test, such as by its path.
	Plugin string
	// Socket is set if a Ginkgo suite started the run. See runner.Options.
	Socket string
	// Flags are those of the command that repeats the run, besides the ones that follow from Result.
	Flags []string
	// Results is the folder that holds a folder for each cell.
	Results  string
	Parallel int
	Keep     bool
	Log      *progress.Log
	Out      io.Writer
}

// Execute starts the cluster, runs the specs, writes the result and removes the cluster. Its error has an exit status.
func (r *Run) Execute(ctx context.Context, c cluster.Cluster) error {
	folder, err := result.Claim(r.Results, &r.Result)
	if err != nil {
		return exit.With(exit.CannotRun, err)
	}
	defer folder.Release()
	dir := folder.Dir
	r.checkpoint(dir, nil)

	running, runErr := r.start(ctx, c)
	r.Result.Components = c.Components()
	started := runErr == nil
	if started {
		r.checkpoint(dir, nil)
		r.Result.Specs, runErr = r.runSpecs(ctx, c, running, dir)
	}
	r.Result.Interrupted = ctx.Err() != nil
	if runErr != nil && len(r.Result.Specs) == 0 {
		r.Result.NotRun = runErr.Error()
	} else if runErr != nil {
		r.Result.Interrupted = true
	}
	r.Result.Inconclusive = cmp.Or(r.Result.Inconclusive, doubts(r.Result.Specs))

	// The result comes first, so that a kill while the logs are collected loses no verdict.
	writeErr := write(dir, &r.Result)
	if r.Result.Outcome() != result.Pass && ctx.Err() == nil {
		r.cleanUp(ctx, "collecting logs", func(ctx context.Context) error { return c.CollectLogs(ctx, filepath.Join(dir, "logs")) })
	}
	if len(r.Result.Specs) > 0 {
		Summarize(r.Out, &r.Result)
	}
	r.Log.Printf("attempt %s; result and any logs: %s", r.Result.Attempt(), dir)

	if stays := r.Keep && started && r.keep(ctx, c, running, dir); !stays {
		r.cleanUp(ctx, "removing the cluster", c.Stop)
	}
	return r.verdict(runErr, writeErr)
}

// CannotRun ends a run that Execute has not taken to its end. Unless the fault is in the input, it records the cell as not run.
func (r *Run) CannotRun(cause error) error {
	cause = exit.With(exit.CannotRun, cause)
	if exit.Of(cause) != exit.CannotRun {
		return cause
	}
	folder, err := result.Claim(r.Results, &r.Result)
	if err != nil {
		return errors.Join(cause, err)
	}
	defer folder.Release()
	if folder.Begun == nil {
		r.Result.NotRun = cause.Error()
		return errors.Join(cause, write(folder.Dir, &r.Result))
	}
	// The process that ran the specs has died. What it had seen stays.
	r.Result = *folder.Begun
	if r.Result.Inconclusive != unfinished {
		return r.verdict(cause, nil)
	}
	r.Result.Inconclusive = cause.Error()
	return r.verdict(nil, write(folder.Dir, &r.Result))
}

func (r *Run) start(ctx context.Context, c cluster.Cluster) (target.Target, error) {
	r.Log.Printf("starting %s on the %s cluster", r.Result.Cell, r.Result.Cluster)
	r.Log.Printf("plugin under test: %s (%s)", r.Plugin, pluginDigest(&r.Result))
	start := time.Now()
	running, err := c.Start(kube.WithProgress(ctx, r.Log.Printf))
	if err != nil {
		return target.Target{}, err
	}
	r.Result.ReadySeconds = time.Since(start).Seconds()
	r.Log.Printf("cell ready in %.1f s", r.Result.ReadySeconds)
	return running, nil
}

func (r *Run) runSpecs(ctx context.Context, c cluster.Cluster, running target.Target, dir string) (_ []result.Spec, err error) {
	if running.Features, err = observedFeatures(ctx, running, r.Suite); err != nil {
		return nil, err
	}
	options := runner.Options{
		Suite: r.Suite, Input: r.Input, Target: running, Faults: c, Cell: r.Result.Cell, Focus: r.Result.Focus,
		Parallel: r.Parallel, Keep: r.Keep, Socket: r.Socket, Dir: dir, Log: r.Log,
		Checkpoint: func(specs []result.Spec) { r.checkpoint(dir, specs) },
	}
	if sized, ok := c.(cluster.Sized); ok && r.Parallel == 0 {
		options.Parallel = min(runner.DefaultParallel(), sized.Capacity())
	}
	if mortal, ok := c.(cluster.Mortal); ok {
		options.Deaths = mortal.Deaths
	}
	if sandboxed, ok := c.(cluster.Sandboxed); ok && r.Socket != "" {
		options.Target = sandboxed.FromHost(running)
	}
	if attached, ok := c.(*kept.Cluster); ok && !attached.CanDisturb() {
		options.Faults = nil
	}
	fragile, ok := c.(cluster.Fragile)
	if !ok {
		return runner.Run(ctx, options)
	}
	alive, stop := fragile.Watch(ctx)
	defer stop()
	specs, err := runner.Run(alive, options)
	if alive.Err() != nil && ctx.Err() == nil {
		r.Result.Inconclusive = fragile.Deaths(ctx)[0].Cause
	}
	return specs, err
}

// cleanUp runs a step even after an interrupt. Its failure is reported but changes no verdict.
func (r *Run) cleanUp(ctx context.Context, what string, step func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := step(ctx); err != nil {
		r.Log.Printf("%s: %v", what, err)
	}
}

func (r *Run) verdict(runErr, writeErr error) error {
	switch outcome := r.Result.Outcome(); {
	case outcome == result.Fail:
		return exit.With(exit.Failed, errors.Join(fmt.Errorf("%d of %d specs failed", r.Result.Count(result.Fail), len(r.Result.Specs)), writeErr))
	case outcome == result.Inconclusive:
		return exit.With(exit.CannotRun, errors.Join(fmt.Errorf("inconclusive, so run it again: %s", r.Result.Inconclusive), runErr, writeErr))
	case runErr != nil || writeErr != nil:
		return exit.With(exit.CannotRun, errors.Join(runErr, writeErr))
	case r.Result.Interrupted:
		return exit.With(exit.CannotRun, errors.New("interrupted"))
	case outcome == result.NotRun:
		return exit.With(exit.CannotRun, errors.New("this cell can run none of the selected specs: widen the focus or choose another cell"))
	}
	return nil
}
