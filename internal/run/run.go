// Package run takes one cell from its flags to its result, in the same way on every type of cluster and under every command.
//
// Ginkgo is always on top. Its first process starts the cluster, and each of them judges and records its own specs.
// `ginkgo` and `go test` call Plan.RunSpecs. The command line calls Plan.Launch, which starts Ginkgo to do the same.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/target"
	"github.com/trueweight/trueweight/suites/outcome"
)

const (
	// cleanupTime bounds all that happens after a spec's body has ended, and the removal of a cluster.
	cleanupTime = 3 * time.Minute

	unfinishedReason  = "the run did not end: it was killed, or is still going"
	interruptedReason = "the run was interrupted"
)

// Run is one attempt at one cell. Ginkgo's first process holds it.
type Run struct {
	*Plan
	log *progress.Log
	out io.Writer

	folder *result.Folder
	// There is one of each, unless the specs run apart.
	clusters []cluster.Cluster
	running  []cluster.Running
	buildDir string
	// err is why Start failed.
	err error
	// held means that the cluster is kept for as long as this process lives.
	held bool
}

// Job is what each of Ginkgo's processes needs to know of a run that has started.
type Job struct {
	cluster.Running
	Cell matrix.Cell
	Dir  string
}

// Start makes the plan's clusters, with a job for each, and claims the folder for the result. Finish must follow, even after an error.
func (r *Run) Start(ctx context.Context) (jobs []Job, err error) {
	r.err = exit.With(exit.CannotRun, r.start(ctx))
	if r.Result.Interrupted = ctx.Err() != nil; r.err != nil {
		return nil, r.err
	}
	for _, running := range r.running {
		first, t := r.running[0].Target, &running.Target
		t.Features, t.PlainEdit, t.Serial = first.Features, first.PlainEdit, first.Serial
		jobs = append(jobs, Job{running, r.Result.Cell, r.folder.Dir})
	}
	return jobs, nil
}

func (r *Run) start(ctx context.Context) error {
	selected, err := r.suite.Select(r.Result.Focus)
	if err != nil {
		return err
	}
	prepared, err := r.prepare(ctx, selected)
	if prepared != nil {
		r.clusters = append(r.clusters, prepared)
	}
	// Bad input leaves no result, and neither does an existing cluster whose cell has not been seen.
	if exit.Of(exit.With(exit.CannotRun, err)) == exit.Usage || r.Result.Cell.Provider == "" {
		return err
	}
	r.Result.HarnessDigest = harnessDigest(r.Result.Cell, r.Result.Cluster)
	var unclaimed error
	if r.folder, unclaimed = result.Claim(r.Results, &r.Result); err != nil || unclaimed != nil {
		return errors.Join(err, unclaimed)
	}
	if err := r.checkpoint(); err != nil {
		return err
	}
	r.log.Printf("starting %s on the %s cluster", r.Result.Cell, r.Cluster)
	r.log.Printf("plugin under test: %s (%s)", cmp.Or(r.Result.Plugin, "the one that the cluster runs"), pluginDigest(&r.Result))
	began := time.Now()
	err = r.startClusters(kube.WithProgress(ctx, r.log.Printf), selected)
	first := &r.running[0]
	if r.Result.Components = first.Observed; err != nil {
		return err
	}
	first.Target.Serial = r.Result.Cell.Serial
	r.Result.ReadySeconds = time.Since(began).Seconds()
	r.log.Printf("cell ready in %.1f s", r.Result.ReadySeconds)
	if first.Target.Features, err = observedFeatures(ctx, first.Target, selected); err != nil {
		return err
	}
	if slices.ContainsFunc(selected, func(spec suites.Spec) bool { return slices.Contains(spec.Labels, outcome.TimedLabel) }) {
		r.measurePlainEdit(ctx, &first.Target)
	}
	for _, spec := range selected {
		r.Result.Specs = append(r.Result.Specs, judge(spec, outcome.Spec{Outcome: outcome.NotRun, Reason: interruptedReason}, r.Result.Cell, nil))
	}
	return r.checkpoint()
}

// measurePlainEdit only reports an error, since the specs say better what is wrong with a gateway that serves no edit.
func (r *Run) measurePlainEdit(ctx context.Context, t *target.Target) {
	took, err := framework.MeasurePlainEdit(ctx, *t)
	if t.PlainEdit, r.Result.PlainEditSeconds = took, took.Round(time.Millisecond).Seconds(); err != nil {
		r.log.Printf("timing a plain edit of a route: %v", err)
	} else {
		r.log.Printf("a plain edit of a route takes %.1f s", took.Seconds())
	}
}

// checkpoint writes what a kill at this moment would leave as the result.
func (r *Run) checkpoint() error {
	soFar := r.Result
	soFar.Interrupted, soFar.Inconclusive = true, unfinishedReason
	return write(r.folder.Dir, &soFar)
}

func write(dir string, r *result.Result) error {
	r.Finished = time.Now().UTC()
	return errors.Join(result.Write(filepath.Join(dir, result.FileName), r), writeJUnit(filepath.Join(dir, "junit.xml"), r))
}

// record puts a spec's outcome in the result, which all of Ginkgo's processes write.
func (j Job) record(spec outcome.Spec) error {
	lock := flock.New(filepath.Join(j.Dir, ".writing"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	r, err := result.Read(filepath.Join(j.Dir, result.FileName))
	if err != nil {
		return err
	}
	i := slices.IndexFunc(r.Specs, func(listed outcome.Spec) bool { return listed.ID == spec.ID })
	if i < 0 {
		return fmt.Errorf("the run did not select a spec named %q: was the program replaced meanwhile?", spec.ID)
	}
	r.Specs[i] = spec
	return write(j.Dir, r)
}

// Finish completes the result, and removes the cluster unless it is to be kept. Its error has an exit status.
func (r *Run) Finish(ctx context.Context) error {
	defer func() { _ = os.RemoveAll(r.buildDir) }()
	if r.folder == nil {
		return r.err
	}
	defer r.folder.Release()
	dir := r.folder.Dir
	// The result comes first, so that a kill while the logs are collected loses no verdict.
	err := errors.Join(r.err, r.complete(ctx))
	for i, running := range r.running {
		if control := controlOf(running); r.Result.Outcome() != outcome.Pass && control != nil && (!r.Result.Interrupted || r.Result.Inconclusive != "") {
			r.cleanUp(ctx, "collecting logs", func(ctx context.Context) error { return control.CollectLogs(ctx, filepath.Join(dir, logFolder(i))) })
		}
	}
	if len(r.Result.Specs) > 0 {
		summarize(r.out, &r.Result)
	}
	r.log.Printf("attempt %s; result and any logs: %s", r.Result.Attempt(), dir)
	if kept := r.Keep && r.err == nil && r.keep(); !kept {
		for _, c := range r.clusters {
			r.cleanUp(ctx, "removing the cluster", c.Stop)
		}
	}
	return verdict(&r.Result, err)
}

func (r *Run) complete(ctx context.Context) error {
	if r.err != nil {
		r.Result.NotRun, r.Result.Specs = r.err.Error(), nil
		return write(r.folder.Dir, &r.Result)
	}
	stored, err := result.Read(filepath.Join(r.folder.Dir, result.FileName))
	if err != nil {
		return err
	}
	r.Result.Specs = stored.Specs
	var doubts []string
	for _, spec := range stored.Specs {
		r.Result.Interrupted = r.Result.Interrupted || spec.Reason == interruptedReason
		if spec.Outcome == outcome.Inconclusive && !slices.Contains(doubts, spec.Reason) {
			doubts = append(doubts, spec.Reason)
		}
	}
	r.Result.Inconclusive = strings.Join(doubts, "; ")
	for _, running := range r.running {
		if running.Type != cluster.Embedded {
			continue
		}
		for _, death := range controlOf(running).Deaths(ctx) {
			r.Result.Inconclusive = death.Cause
		}
	}
	return write(r.folder.Dir, &r.Result)
}

// cleanUp runs a step even after an interrupt. Its failure is reported but changes no verdict.
func (r *Run) cleanUp(ctx context.Context, what string, step func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	if err := step(ctx); err != nil {
		r.log.Printf("%s: %v", what, err)
	}
}

// verdict returns nil for a pass, given the result and whatever else went wrong.
func verdict(r *result.Result, err error) error {
	switch ended := r.Outcome(); {
	case ended == outcome.Fail:
		return exit.With(exit.Failed, errors.Join(fmt.Errorf("%d of %d specs failed", r.Count(outcome.Fail), len(r.Specs)), err))
	case ended == outcome.Inconclusive:
		err = errors.Join(fmt.Errorf("inconclusive, so run it again: %s", r.Inconclusive), err)
	case err != nil:
	case r.Interrupted:
		err = errors.New("interrupted")
	case ended == outcome.NotRun:
		err = errors.New("this cell can run none of the selected specs: widen the focus or choose another cell")
	}
	return exit.With(exit.CannotRun, err)
}
