package router

import (
	"context"
	"sync"
	"time"
)

const (
	// quiet is how long nothing may change for a gateway that batches changes to send the batch. Istio needs 100 ms
	// after the endpoints' change, which follows the controller's.
	quiet = 200 * time.Millisecond
	// bearable is how long the loops may keep that from happening, and longestHush how long a call waits for it.
	bearable, longestHush = 400 * time.Millisecond, time.Second
)

// noise is the current run of writes by aborted Rollouts. They all share it, or they would fill each other's gaps.
type noise struct {
	mu          sync.Mutex
	since, last time.Time
}

// add notes a write. After an urgent one, the run is due to end at once.
func (n *noise) add(urgent bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	now := time.Now()
	switch {
	case urgent:
		n.since = now.Add(-bearable)
	case now.Sub(n.last) >= quiet:
		n.since = now
	}
	n.last = now
}

// hush waits for a quiet moment, if one is due.
func (n *noise) hush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestHush)
	defer cancel()
	for {
		n.mu.Lock()
		due, left := n.last.Sub(n.since) >= bearable, quiet-time.Since(n.last)
		n.mu.Unlock()
		if !due || left <= 0 || !sleep(ctx, left) {
			return
		}
	}
}
