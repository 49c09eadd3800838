package framework

import (
	"context"
	"fmt"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/result"
)

// Check is the stable name of something that a spec can find wrong. Known issues in matrix.yaml refer to it.
type Check string

// The checks that the fixture makes. A spec may name more of its own.
const (
	// Setup is the spec's own work on the cluster.
	Setup Check = "setup"
	// RouteServes is that a route answers at all.
	RouteServes Check = "route-serves"
	// RolloutState is that the Rollout gets to where it should.
	RolloutState Check = "rollout-state"
	// SplitCheck is that the requested split appears, and that a sample bears it out.
	SplitCheck Check = "split"
	// SampleSize is that enough answers come to judge a split that has appeared.
	SampleSize Check = "sample-size"
	// FailedRequests and NeighbourRequests are that no background request fails.
	FailedRequests    Check = "failed-requests"
	NeighbourRequests Check = "neighbour-requests"
	// HeaderRequests stands for FailedRequests where the requests carry a header to be routed by, so that a known
	// issue with header routes excuses no ordinary request.
	HeaderRequests Check = "header-requests"
	// WrongBackend is that no background request is answered by an app or a revision that should not get it.
	// It stands apart so that a gateway which is known to drop requests hides no plugin that misroutes them.
	WrongBackend Check = "wrong-backend"
	// NeighbourObjects is that no other route is written to, and no other rule changed.
	NeighbourObjects Check = "neighbour-objects"
	// NeighbourUpdate is that a change to a neighbour takes effect.
	NeighbourUpdate Check = "neighbour-update"
	// Coverage is that background requests ran all through every transition.
	Coverage Check = "coverage"
	// Leftovers is that a route at rest holds nothing of the canary.
	Leftovers Check = "leftovers"
	// RouteWrites is that a Rollout at rest causes no write.
	RouteWrites Check = "route-writes"
)

const (
	// ClusterBound bounds a wait for controllers and pods.
	ClusterBound = 2 * time.Minute
	// GatewayBound bounds a wait for the gateway to follow them.
	GatewayBound = 45 * time.Second

	pollInterval = 400 * time.Millisecond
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
	message := fmt.Sprintf(format, args...)
	e.report(check, message)
	ginkgo.Fail(message, 1)
}

// Must ends the spec if its own work on the cluster failed.
func (e *Env) Must(err error) {
	if err != nil {
		e.Failf(Setup, "%v", err)
	}
}

// Await polls until seen returns nil. Its error says what it sees instead of what is wanted.
func (e *Env) Await(check Check, wanted string, bound time.Duration, seen func() error) {
	ctx, cancel := context.WithTimeout(e.Ctx, bound)
	defer cancel()
	for err := seen(); err != nil; err = seen() {
		select {
		case <-ctx.Done():
			e.Failf(check, "wanted %s within %s; saw: %v", wanted, bound, err)
		case <-time.After(pollInterval):
		}
	}
}

// Hold lets background traffic run for a while, to show that nothing goes wrong in a state.
func (e *Env) Hold(duration time.Duration) {
	select {
	case <-e.Ctx.Done():
		e.Must(e.Ctx.Err())
	case <-time.After(duration):
	}
}

// Notef records a measurement, as a sentence.
func (e *Env) Notef(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.result.Notes = append(e.result.Notes, fmt.Sprintf(format, args...))
}

// report records a failure and lets the spec go on.
func (e *Env) report(check Check, message string) { e.reportRequests(check, 0, message) }

// reportRequests is report for a number of failed background requests.
func (e *Env) reportRequests(check Check, requests int, message string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.result.Failures = append(e.result.Failures, result.Failure{Check: string(check), Message: message, Requests: requests})
}
