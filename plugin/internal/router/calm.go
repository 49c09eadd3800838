package router

import (
	"context"
	"errors"
	"time"

	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

const (
	// requeueLag is how long the controller takes to queue a Rollout for a change to its Service.
	requeueLag = 50 * time.Millisecond
	// loopLifetime is longer than the controller's longest back-off.
	loopLifetime = 15 * time.Second
)

var errLoop = errors.New("the abort has reached the routes. Until the canary's pods go, the controller switches the canary Service's selector " +
	"in a loop, which keeps gateways from applying other changes. The plugin slows the loop with this error, which needs no action")

// loop is how far the controller's loop over an aborted Rollout has been slowed.
type loop struct {
	// passed is the state at the last reconcile that was let through, and refused counts the errors since.
	passed  string
	refused int
}

// calmLoop slows the loop that decide.Loop describes. It keeps one of the controller's workers for a second at the most.
//
// A reconcile with nothing new to do gets an error, and a few of those in a row lengthen the delay with which the
// controller queues the Rollout. The next one is let through once its own writes have been queued with that delay. Its
// success resets the delay, so the loop rests for seconds, and yet the scale-down is not delayed.
func (p *pass) calmLoop(ctx context.Context) error {
	state, loops := p.call.Loop()
	if !loops {
		return nil
	}
	p.noise.add(false)
	defer p.noise.hush(ctx)
	key := keyOf(p.call.Rollout).String()
	last, _ := p.loops.get(key)
	if last.passed == state.State && state.Refusable(last.refused, p.loops.count(), time.Now()) {
		p.loops.set(key, loop{last.passed, last.refused + 1})
		p.sendEvents(ctx, p.call.Rollout, route.Note{Reason: decide.ReasonLoopSlowed, Message: errLoop.Error()})
		return explained{errLoop}
	}
	p.loops.set(key, loop{passed: state.State})
	sleep(ctx, requeueLag)
	if p.call.ScalesCanaryAway(state, p.outcomes) {
		p.scaleAway(ctx, state.Canary.Name)
	}
	return nil
}

// scaleAway only logs a failure, since the controller then scales the canary down itself.
func (p *pass) scaleAway(ctx context.Context, replicaSet string) {
	ctx, cancel := context.WithTimeout(ctx, p.lookupTimeout())
	defer cancel()
	ro := p.call.Rollout
	err := p.kube.ScaleAway(ctx, ro.Namespace, replicaSet)
	p.Log.Info("scaling the aborted canary down, since a rule still uses its Service", "rollout", keyOf(ro).String(), "error", err)
	sleep(ctx, requeueLag) // The controller's cache must have the status too.
}
