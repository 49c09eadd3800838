package run

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/trueweight/trueweight/suites/outcome"
)

const (
	heartbeat = 100 * time.Millisecond
	// shortestStall is the longest pause that background traffic may have.
	shortestStall = 2 * time.Second
	// After a stall, the timeouts that ran out meanwhile are still to be noticed. That is given twice the stall's
	// length, up to this.
	longestRecovery = 30 * time.Second
)

// stallWatch notices when this process did not run for a while: the machine was too busy or asleep, or the process was stopped.
type stallWatch struct {
	mu     sync.Mutex
	last   time.Time
	stalls []outcome.Disturbance
}

func watchStalls(ctx context.Context) *stallWatch {
	w := &stallWatch{}
	w.beat(time.Now())
	go func() {
		for ; ctx.Err() == nil; time.Sleep(heartbeat) {
			w.beat(time.Now())
		}
	}()
	return w
}

// beat notes that the process runs, and returns the stalls so far.
func (w *stallWatch) beat(now time.Time) []outcome.Disturbance {
	w.mu.Lock()
	defer w.mu.Unlock()
	// UTC drops the monotonic clock, which stands still while a machine sleeps.
	now = now.UTC()
	if pause := now.Sub(w.last); !w.last.IsZero() && pause >= shortestStall {
		w.stalls = append(w.stalls, outcome.Disturbance{
			Cause: fmt.Sprintf("the machine stalled for %.0f s", pause.Seconds()), From: w.last, Until: now.Add(min(2*pause, longestRecovery)),
		})
	}
	if now.After(w.last) {
		w.last = now
	}
	return slices.Clone(w.stalls)
}
