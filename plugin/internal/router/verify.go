package router

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/argoproj/argo-rollouts/utils/plugin/types"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// controllerRetry is how long the controller takes to ask again after NotVerified.
const controllerRetry = 10 * time.Second

func (c *call) verify(ctx context.Context, split *route.Split) (types.RpcVerified, error) {
	confirmed := types.Verified
	if !c.cfg.VerifyWeight {
		confirmed = types.NotImplemented
	}
	if c.idle.take(c.key()) && c.phase == atRest && split.Idle() {
		return confirmed, nil // SetWeight has read the routes a moment ago.
	}
	pending := c.awaitRoutes(ctx, split)
	if pending == "" {
		return confirmed, nil
	}
	c.warn(reasonNotVerified, "weight %d is not verified: %s", split.Canary, pending)
	// At the maximum, NotVerified fails the whole reconcile, before any scaling or abort.
	switch {
	case split.Canary != split.Max:
		return types.NotVerified, nil
	case !c.phase.forward():
		return types.NotImplemented, nil
	case c.abortIsDue(ctx):
		// An error beside NotVerified lets the reconcile go on, and still does not complete the step.
		return types.NotVerified, errors.New("an analysis has failed, so the Rollout no longer waits for its routes: " + pending)
	}
	return types.NotVerified, nil
}

// awaitRoutes returns what the weights still wait for, if anything. It waits only while an answer is likely to
// come soon, so that a gateway that is down ties up none of the controller's workers.
func (c *call) awaitRoutes(ctx context.Context, split *route.Split) string {
	limit := time.Now().Add(min(controllerRetry, c.timeout*2/3))
	for pause := pollEvery / 4; ; pause = min(2*pause, 2*pollEvery) {
		var first route.Verdict
		var notes []route.Note
		for _, o := range c.syncAll(ctx, goal{split: split, readOnly: true}) {
			v := c.judge(o, limit)
			notes = append(notes, v.Notes...)
			if v.Pending != "" && (first.Pending == "" || v.Until.Before(first.Until)) {
				first = v
			}
		}
		if first.Pending == "" {
			c.addNotes(notes...)
			return ""
		}
		// The controller cannot act on an abort or a rollback until this call returns.
		if time.Now().After(first.Until) || c.kube.Superseded(ctx, c.ro) || !sleep(ctx, pause) {
			return first.Pending
		}
	}
}

// judge returns a verdict whose Until is how long it is worth waiting in this call.
func (c *call) judge(o outcome, limit time.Time) route.Verdict {
	fault := o.failed
	if c.phase.forward() {
		fault = errors.Join(append([]error{o.failed, o.missing, o.Refused}, o.StepErrors...)...)
	}
	switch {
	case fault != nil:
		return route.Verdict{Pending: fault.Error()}
	case o.waiting != "":
		return route.Verdict{Pending: o.waiting}
	case o.Changed:
		return route.Verdict{Pending: fmt.Sprintf("%s is not as the Rollout wants it: the write failed, or something such as a GitOps sync has undone it", o.live)}
	case o.skipped || !c.phase.forward() || !c.cfg.VerifyWeight:
		return route.Verdict{}
	}
	subject := c.subject(o.target.RuleNames)
	v := o.live.Verify(subject, c.cfg.PropagationDelay, time.Now())
	if v.Until.IsZero() || v.Until.After(limit) {
		v.Until = o.live.ChangedAt(subject).Add(briefWait)
	} else {
		v.Until = v.Until.Add(pollEvery) // The look that ends the wait comes after it has run out.
	}
	if v.Until.After(limit) {
		v.Until = limit
	}
	return v
}
