package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/trueweight/trueweight/internal/cluster/remote"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	// cleanupTime bounds all that happens after a spec's body has ended.
	cleanupTime      = 3 * time.Minute
	progressInterval = 20 * time.Second
)

// timeLimit only catches a spec that hangs: each of its waits has a bound of its own.
func timeLimit(spec suites.Spec) time.Duration {
	return 8*time.Minute + 3*time.Duration(spec.Seconds)*time.Second
}

// specRun is one spec as it runs in a process of Ginkgo.
type specRun struct {
	spec suites.Spec
	run  *remote.Client
	job  Job
	// quiet leaves progress to Ginkgo's --poll-progress-after.
	quiet bool

	stalls *stallWatch
	faults *remote.Faults
	env    *framework.Env

	once     sync.Once
	observed result.Spec
	details  string
}

func (r *specRun) dir() string { return filepath.Join(r.job.Dir, r.spec.ID) }

func (r *specRun) ending() Ending {
	return Ending{Observed: r.observed, Stalls: r.stalls.beat(time.Now()), Details: r.details}
}

// body is the It. The run decides the outcome and Ginkgo is told of it, so that the two always agree.
func (r *specRun) body(ctx ginkgo.SpecContext) {
	skipped, err := remote.Call[result.Spec](ctx, r.run, "Begin", r.spec.ID)
	must(err)
	if skipped.Outcome != "" {
		r.tellGinkgo(skipped)
	}
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	r.stalls = watchStalls(watching)
	ginkgo.DeferCleanup(stopWatching)
	ginkgo.DeferCleanup(r.cleanUp, ginkgo.NodeTimeout(cleanupTime))
	must(r.prepare(ctx))
	defer ctx.AttachProgressReporter(r.env.Progress)()
	if !r.quiet {
		go r.reportProgress(ctx)
	}

	r.env.Run(r.spec.Run)
	if ctx.Err() != nil {
		return
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	r.once.Do(func() { r.observe(finishing) })
	judged, err := remote.Call[result.Spec](finishing, r.run, "Judge", r.ending())
	must(err)
	r.tellGinkgo(judged)
}

func (r *specRun) prepare(ctx context.Context) (err error) {
	if err := os.MkdirAll(r.dir(), 0o755); err != nil {
		return err
	}
	var faults target.Faults
	if r.job.FaultsSocket != "" {
		client, err := remote.Dial(ctx, r.job.FaultsSocket)
		if err != nil {
			return err
		}
		r.faults = &remote.Faults{Client: client}
		faults = r.faults
	}
	r.env, err = framework.New(ctx, r.spec.ID, r.job.Target, faults)
	return err
}

func (r *specRun) reportProgress(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(progressInterval):
		}
		if text := r.env.Progress(); text != "" {
			_ = remote.Tell(ctx, r.run, "Progress", Message{r.spec.ID, text})
		}
	}
}

// observe ends the background traffic and gathers what the spec saw, with all that explains a failure.
func (r *specRun) observe(ctx context.Context) {
	report := ginkgo.CurrentSpecReport()
	var restoreErr error
	if r.faults != nil {
		restoreErr = r.faults.RestoreAll(ctx)
	}
	if r.env != nil {
		r.observed = r.env.Finish(ctx)
	}
	r.observed = addGinkgoState(r.observed, report, time.Since(report.StartTime) >= timeLimit(r.spec))
	r.observed.ID = r.spec.ID
	r.failCleanup(restoreErr)
	if len(r.observed.Failures) == 0 || r.env == nil || r.observed.Reason == interruptedReason && len(r.observed.Failures) == 1 {
		return
	}
	failedAt := r.env.FailedAt()
	if report.Failed() {
		failedAt = cmp.Or(failedAt, report.Failure.Location.String())
	}
	r.details = describe(failedAt, stepsOf(report), r.env.State(ctx), r.dir())
	if err := r.env.Dump(ctx, r.dir()); err != nil {
		r.details += fmt.Sprintf("The folder is incomplete: %v\n", err)
	}
}

// addGinkgoState adds what only Ginkgo saw: a bare assertion, a Skip, a panic, a timeout or an interrupt.
func addGinkgoState(observed result.Spec, report types.SpecReport, overTimeLimit bool) result.Spec {
	at := report.Failure.TimelineLocation.Time.UTC()
	fail := func(check, message string) {
		observed.Failures = append(observed.Failures, result.Failure{Check: check, Message: message, From: at, Until: at})
	}
	switch state := report.State; {
	case state == types.SpecStateInterrupted, state == types.SpecStateTimedout && !overTimeLimit:
		// The second is the whole suite's time limit, which says nothing about this spec.
		// Being cut short makes waits fail, so only what was seen before that is kept.
		cut := result.Death(interruptedReason, at)
		observed.Failures = slices.DeleteFunc(observed.Failures, func(f result.Failure) bool { return f.From.After(cut.From) })
		observed.Outcome, observed.Reason = result.NotRun, interruptedReason
		fail(matrix.CheckWorker, "wanted the spec to finish; it was cut short")
	case state == types.SpecStateSkipped:
		observed.Outcome, observed.Reason = result.NotRun, "the spec skipped itself: "+report.Failure.Message
	case state == types.SpecStateFailed:
		fail(matrix.CheckAssertion, report.Failure.Message)
	case report.Failed():
		fail(matrix.CheckWorker, strings.TrimSpace(fmt.Sprintf("wanted the spec to finish; it %s: %s %s", state, report.Failure.Message, report.Failure.ForwardedPanic)))
	}
	return observed
}

func (r *specRun) failCleanup(err error) {
	if err != nil && r.observed.Reason != interruptedReason {
		now := time.Now().UTC()
		r.observed.Failures = append(r.observed.Failures, result.Failure{Check: matrix.CheckSetup, Message: "clean up: " + err.Error(), From: now, Until: now})
	}
}

func (r *specRun) cleanUp(ctx ginkgo.SpecContext) {
	r.once.Do(func() {
		// The body did not get to its end, so Ginkgo's own failure lacks the details.
		r.observe(ctx)
		ginkgo.GinkgoWriter.Print(r.details)
	})
	if r.faults != nil {
		r.faults.Close()
	}
	// If the run has died this fails, and the namespaces must go all the same.
	judged, judgeErr := remote.Call[result.Spec](ctx, r.run, "Judge", r.ending())
	switch {
	case r.env == nil:
	case r.job.Keep && judged.Outcome == result.Fail:
		r.observed.Notes = append(r.observed.Notes, fmt.Sprintf("Its namespace %s is kept.", r.env.Namespace))
	default:
		r.failCleanup(r.env.Remove(ctx))
	}
	log := strings.Join(append(stepsOf(ginkgo.CurrentSpecReport()), explain(r.observed, r.details)), "\n")
	r.failCleanup(os.WriteFile(filepath.Join(r.dir(), "spec.log"), []byte(log+"\n"), 0o644))

	judged, err := remote.Call[result.Spec](ctx, r.run, "End", r.ending())
	must(errors.Join(judgeErr, err))
	if judged.Outcome == result.Fail && !ginkgo.CurrentSpecReport().Failed() {
		r.tellGinkgo(judged)
	}
}

// tellGinkgo returns only for a pass. It shows every outcome but a failure as skipped. After an inconclusive
// spec, the run's own verdict fails the suite.
func (r *specRun) tellGinkgo(judged result.Spec) {
	switch judged.Outcome {
	case result.Pass:
	case result.Fail:
		ginkgo.Fail(explain(judged, r.details))
	default:
		ginkgo.Skip(fmt.Sprintf("%s: %s", judged.Outcome, judged.Reason))
	}
}
