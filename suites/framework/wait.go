package framework

import (
	"fmt"
	"time"

	"github.com/onsi/gomega"
)

const (
	// ClusterBound bounds a wait for controllers and pods.
	ClusterBound = 2 * time.Minute
	// GatewayBound bounds a wait for the gateway to follow them.
	GatewayBound = 45 * time.Second

	pollInterval = 400 * time.Millisecond
)

// Await polls until seen returns nil. The error from seen says what it sees instead of what is wanted.
func (e *Env) Await(check Check, wanted string, bound time.Duration, seen func() error) {
	e.AwaitEvery(pollInterval, check, wanted, bound, seen)
}

// AwaitEvery is Await with a polling interval of the spec's choosing.
func (e *Env) AwaitEvery(interval time.Duration, check Check, wanted string, bound time.Duration, seen func() error) {
	defer e.waitFor(wanted)()
	var last error
	g := gomega.NewGomega(func(string, ...int) { e.Failf(check, "wanted %s within %s; saw: %v", wanted, bound, last) })
	g.Eventually(e.Ctx, func() error { last = seen(); return last }).WithTimeout(bound).WithPolling(interval).Should(gomega.Succeed())
}

// Throughout polls for a length of time, and fails as soon as seen returns an error.
func (e *Env) Throughout(check Check, wanted string, length time.Duration, seen func() error) {
	defer e.waitFor(fmt.Sprintf("%s to pass with %s", length, wanted))()
	var last error
	g := gomega.NewGomega(func(string, ...int) {
		e.Must(e.Ctx.Err())
		e.Failf(check, "wanted %s for %s; saw: %v", wanted, length, last)
	})
	g.Consistently(e.Ctx, func() error { last = seen(); return last }).WithTimeout(length).WithPolling(pollInterval).Should(gomega.Succeed())
}

// Hold lets background traffic run for a while, to show that nothing goes wrong in a state.
func (e *Env) Hold(length time.Duration) {
	e.Throughout(Setup, "background traffic", max(length, 0), e.Ctx.Err)
}

// wait is something that the spec is waiting for.
type wait struct {
	what  string
	since time.Time
}

// waitFor tells Progress of a wait, until the returned function is called.
func (e *Env) waitFor(what string) (done func()) {
	outer := e.waiting.Swap(&wait{what, time.Now()})
	return func() { e.waiting.Store(outer) }
}

// Progress says what the spec is waiting for, or nothing if it is not waiting. Any goroutine may call it.
func (e *Env) Progress() string {
	w := e.waiting.Load()
	if w == nil {
		return ""
	}
	return fmt.Sprintf("waiting for %s (%.0f s so far)", w.what, time.Since(w.since).Seconds())
}
