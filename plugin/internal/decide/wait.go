package decide

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// briefWait bounds a wait for something that normally takes a moment.
	briefWait = 5 * time.Second
	// controllerRetry is how long the controller takes to ask again after NotVerified.
	controllerRetry = 10 * time.Second
)

// Causes of waits, for metrics. A fault that has an Event of its own goes by that Event's reason instead.
const (
	causeEndpoints  = "Endpoints"
	causeDrain      = "Drain"
	causeGateway    = "Gateway"
	causeDelay      = "PropagationDelay"
	causeRejected   = "RouteRejected"
	causeUnresolved = "BackendUnresolved"
)

// Wait is something that keeps the routes from serving what the Rollout asks for.
type Wait struct {
	Cause, Message string
	// Since is when a wait began that is expected to end. It is zero for a fault.
	Since time.Time
	// Until is when the wait ends by itself. It is zero if only a change in the cluster can end it.
	Until time.Time
	// Services are those whose endpoints can end it.
	Services []string
	// Blocks is true where NotVerified would not keep the controller from relying on the routes.
	Blocks bool
	// Lingers is true where the call had better stay for a moment, and yet may return.
	Lingers bool
	// Deferred is true where the next step waits in this one's place.
	Deferred bool
}

// overdue is true for a fault, and for a wait that is longer than those of an ordinary step.
func (w Wait) overdue(now time.Time) bool {
	return now.Sub(w.Since) >= controllerRetry || w.Until.Sub(w.Since) > controllerRetry
}

// blocksUntil is the wait's own end if that is near, and otherwise the end of a brief wait.
func (w Wait) blocksUntil() time.Time {
	if !w.Until.IsZero() && w.Until.Sub(w.Since) <= controllerRetry {
		return w.Until
	}
	return w.Since.Add(briefWait)
}

// Blocking returns a wait for which the call must not return success yet, and until when at the most. One that has
// run out during the call counts too, since its write is still to be made.
func (c *Call) Blocking(p Progress) (wait Wait, until time.Time, blocks bool) {
	for _, w := range p.Waits {
		if c.blocksFor(w) {
			return w, w.blocksUntil(), true
		}
	}
	for _, w := range p.Waits {
		if until := earliest(w.Until, w.Since.Add(readinessLead)); w.Lingers && c.began.Before(until) {
			return w, until, true
		}
	}
	return Wait{}, time.Time{}, false
}

func (c *Call) blocksFor(w Wait) bool { return w.Blocks && c.began.Before(w.blocksUntil()) }

// verifyHolds reports whether NotVerified is enough to keep the controller from relying on the routes. It holds a
// setWeight step and the promotion, but no step that completes by itself, and no scaling below the maximum weight.
func (c *Call) verifyHolds() bool {
	if c.Phase.Forward() && c.atMaximum() {
		return true
	}
	step := c.currentStep()
	return c.Method == SetWeight && c.Phase == Advancing && !c.dynamicStable() && !c.emptiesCanary() && (step == nil || step.SetCanaryScale == nil)
}

// Hold returns an error for a wait that nothing but an error makes the controller observe.
func (c *Call) Hold(p Progress) error {
	for _, w := range p.Waits {
		switch {
		case w.Cause == reasonStopped && !c.awaitsPromotion():
			// Timed pauses and analyses would complete with no traffic.
			return c.UnlessAborting(errors.New(w.Message))
		case c.releasesPods() || w.Cause == causeDrain && w.Blocks && !c.blocksFor(w):
			return c.UnlessAborting(fmt.Errorf("no pod is removed before the gateway has the new weights: %s", w.Message))
		case c.Method != SetStep || isRemoval(actions(c.Step)[0]) || c.blocksFor(w):
		case slices.Contains([]string{causeGateway, causeDelay, causeRejected, causeUnresolved}, w.Cause):
			return c.UnlessAborting(errors.New(w.Message))
		}
	}
	return nil
}

// awaitsPromotion reports whether the Rollout stands at a pause that only a person ends.
func (c *Call) awaitsPromotion() bool {
	step := c.currentStep()
	return c.Phase == Advancing && step != nil && step.Pause != nil && step.Pause.Duration == nil && len(c.Rollout.Status.PauseConditions) > 0
}

// releasesPods reports whether the controller, if this call succeeds, removes pods that the last weights relied on.
func (c *Call) releasesPods() bool {
	switch last := c.Rollout.Status.Canary.Weights; {
	case c.Method != SetWeight || !c.Phase.Forward() || c.verifyHolds():
		return false
	case c.emptiesCanary():
		canary, _ := c.replicaSet(c.Rollout.Status.CurrentPodHash)
		return canary.Ready > 0
	default:
		// It scales stable by the weight in its status.
		return c.dynamicStable() && c.Weight > 0 && (last == nil || c.Weight > last.Canary.Weight)
	}
}
