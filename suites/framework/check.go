package framework

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites/framework/internal/verdict"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Check is the stable name of something that a spec can find wrong. Known issues in matrix.yaml refer to it.
type Check string

// The checks that the framework makes. A spec may name more of its own.
const (
	// Setup is the spec's own work on the cluster.
	Setup Check = "setup"
	// RouteServes is that a route answers at all.
	RouteServes Check = "route-serves"
	// RolloutState is that the Rollout gets to where it should.
	RolloutState Check = "rollout-state"
	// SplitCheck is that the requested split appears, and that a sample confirms it.
	SplitCheck Check = "split"
	// TransitionWeights and TransitionTraffic are that, between two splits, every version of a route and the background
	// traffic stay on the way that the controller asked for.
	TransitionWeights Check = "transition-weights"
	TransitionTraffic Check = "transition-traffic"
	// SampleSize is that enough answers come to judge a split that has appeared.
	SampleSize Check = "sample-size"
	// FailedRequests and NeighbourRequests are that no background request fails.
	FailedRequests    Check = verdict.FailedRequests
	NeighbourRequests Check = verdict.NeighbourRequests
	// HeaderRequests replaces FailedRequests where the requests carry a header to be routed by, so that a known
	// issue with header routes excuses no ordinary request.
	HeaderRequests Check = verdict.HeaderRequests
	// WrongBackend is that no background request is answered by an app or a revision that should not get it.
	// It is a check of its own, so that a known issue about dropped requests cannot excuse misrouted ones.
	WrongBackend Check = verdict.WrongBackend
	// NeighbourObjects is that no other route is written to, and no other rule changed.
	NeighbourObjects Check = "neighbour-objects"
	// NeighbourUpdate is that a change to a neighbour takes effect.
	NeighbourUpdate Check = "neighbour-update"
	// Coverage is that background requests ran all through every transition.
	Coverage Check = verdict.Coverage
	// Leftovers is that nothing of a canary stays on the route after it has ended.
	Leftovers Check = "leftovers"
	// RouteWrites is that an idle Rollout causes no write.
	RouteWrites Check = "route-writes"
)

// Check returns a Gomega whose failures end the spec under the check's name.
func (e *Env) Check(check Check) gomega.Gomega {
	g := gomega.NewGomega(func(message string, _ ...int) { e.Failf(check, "%s", message) })
	g.SetDefaultEventuallyTimeout(ClusterBound)
	g.SetDefaultEventuallyPollingInterval(pollInterval)
	g.SetDefaultConsistentlyPollingInterval(pollInterval)
	return g
}

// Failf ends the spec with a failure.
func (e *Env) Failf(check Check, format string, args ...any) {
	e.end(timed(check, fmt.Sprintf(format, args...)))
}

// timed returns a failure that is seen now, and that a stalled machine or a dead component may therefore explain.
func timed(check Check, message string) outcome.Failure {
	now := time.Now().UTC()
	return outcome.Failure{Check: string(check), Message: message, From: now, Until: now}
}

func (e *Env) end(failure outcome.Failure) {
	e.record(failure)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failedAt = callerInSpec()
	panic(failed{})
}

// failed unwinds a spec whose failure has been recorded. Ginkgo is not told yet, since a known issue may excuse it.
type failed struct{}

// GinkgoRecoverShouldIgnoreThisPanic lets a goroutine that defers GinkgoRecover fail in the same way.
func (failed) GinkgoRecoverShouldIgnoreThisPanic() {}

// Run runs a spec's body until it returns or a check ends it. Finish returns the failures.
func (e *Env) Run(body func(*Env)) {
	defer func() {
		if cause := recover(); cause != nil && cause != (failed{}) {
			panic(cause)
		}
	}()
	body(e)
}

// FailedAt returns the file and line at which a check ended the spec, if one did.
func (e *Env) FailedAt() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.failedAt
}

// callerInSpec returns the innermost caller that is neither the framework, the suite's runner nor a library of theirs.
func callerInSpec() string {
	plumbing := []string{"/suites/framework.", "/trueweight/internal/", "github.com/onsi/", "k8s.io/", "reflect.", "runtime."}
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !slices.ContainsFunc(plumbing, func(part string) bool { return strings.Contains(frame.Function, part) }) {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
	return ""
}

// Must ends the spec if its own work on the cluster failed.
func (e *Env) Must(err error) {
	if err != nil {
		e.Failf(Setup, "%v", err)
	}
}

// Notef records a measurement, as a sentence.
func (e *Env) Notef(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.result.Notes = append(e.result.Notes, fmt.Sprintf(format, args...))
}

// report records a failure that counts whatever disturbed the cell, such as a wrong write, and lets the spec go on.
func (e *Env) report(check Check, message string) {
	e.record(outcome.Failure{Check: string(check), Message: message})
}

func (e *Env) record(failure outcome.Failure) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.result.Failures = append(e.result.Failures, failure)
}
