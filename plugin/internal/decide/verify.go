package decide

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/utils/plugin/types"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// How long after a change a missing answer is still waited for.
const (
	statusGrace     = 3 * time.Second
	programmedGrace = 10 * time.Second
)

// Progress is how far the routes are from serving what the Rollout asks for.
type Progress struct {
	// Waits is empty once they do.
	Waits []Wait
	// Doubts are what the gateways have not confirmed, though it holds no step.
	Doubts []string
}

// Judge looks at the routes together, since a parent that never served one of them is excused by any that serves.
func (c *Call) Judge(outcomes []Outcome) Progress {
	var p Progress
	now := c.facts.Now()
	reports := make([][]route.Report, len(outcomes))
	for i, o := range outcomes {
		if wait, waits := c.pending(o, now); waits {
			p.Waits = append(p.Waits, wait)
		}
		if c.asksGateway(o) {
			reports[i] = o.Live.Reports(o.Subject)
		}
	}
	// A parent that is only catching up holds the step by itself until it serves.
	served := slices.ContainsFunc(slices.Concat(reports...), func(r route.Report) bool {
		return r.Standing == route.Serving || r.Standing == route.Unprogrammed || r.Standing == route.Behind && !r.Old
	})
	for i, o := range outcomes {
		if c.asksGateway(o) && o.Wait == nil && !o.Due() {
			c.judgeParents(&p, o, reports[i], served, now)
		}
	}
	return p
}

// pending returns what keeps a route, as an object, from being as asked.
func (c *Call) pending(o Outcome, now time.Time) (wait Wait, waits bool) {
	for _, fault := range o.faults() {
		if c.Phase.Forward() || fault.Reason == reasonRouteUpdateFailed {
			return Wait{Cause: fault.Reason, Message: fault.Message}, true
		}
	}
	switch {
	case o.Wait != nil:
		return *o.Wait, true
	case o.Due():
		// Labels and annotations do not count: admission may strip them, and no gateway reads them.
		return Wait{
			Cause:   reasonRouteUpdateFailed,
			Message: fmt.Sprintf("%s is not as the Rollout wants it: the write failed, or something such as a GitOps sync has undone it", o.Target),
		}, true
	case o.Live == nil || o.Skipped:
		return Wait{}, false
	}
	return c.drain(o, now)
}

// asksGateway is false on the way back, and where the Rollout has changed nothing for a gateway to take up.
func (c *Call) asksGateway(o Outcome) bool {
	return c.Phase.Forward() && c.Config.VerifyWeight && c.Method != RemoveRules && !o.Skipped && len(o.faults()) == 0 &&
		(!o.AtRest() || o.Live.Shifted(o.Subject) || !o.history.wrote.IsZero())
}

func (c *Call) judgeParents(p *Progress, o Outcome, reports []route.Report, served bool, now time.Time) {
	changed, before := o.changedAt(), len(p.Waits)
	for _, r := range reports {
		p.Doubts = append(p.Doubts, r.Remarks...)
		wait := Wait{Cause: causeGateway, Message: r.Detail, Since: changed, Blocks: !c.verifyHolds()}
		switch {
		case r.Standing == route.Serving, r.Standing == route.Behind && !r.Old && c.passesThrough(o):
			continue
		case r.Standing == route.Unclear || r.Old && r.Standing == route.Silent:
			wait.Until = now
		case r.Old && served:
			wait.Message, wait.Until = r.Detail+", and did not serve the route before the canary either", now
		case r.Standing == route.Silent:
			wait.Until = changed.Add(statusGrace)
		case r.Standing == route.Unprogrammed:
			wait.Until = changed.Add(programmedGrace)
		case r.Standing == route.Behind:
			wait.Message += ": check that its controller is running, or remove the parent if it is gone"
		case r.Standing == route.Rejecting:
			wait = Wait{Cause: causeRejected, Message: r.Detail + ": correct the route"}
		case r.Standing == route.Unresolved:
			wait = Wait{Cause: causeUnresolved, Message: r.Detail + ": correct the Service or its reference"}
		}
		if wait.Until.IsZero() || now.Before(wait.Until) {
			p.Waits = append(p.Waits, wait)
		} else {
			p.Doubts = append(p.Doubts, wait.Message)
		}
	}
	if delay := c.Config.PropagationDelay; delay > 0 && len(p.Waits) == before {
		// The first sight of the answer counts, since the status is written again for every other writer of the route.
		since := changed
		if written := o.Live.StatusWrittenAt(); !written.IsZero() {
			o.history.accepted = cmp.Or(o.history.accepted, noLaterThan(now, written))
			since = slices.MaxFunc([]time.Time{changed, o.history.accepted}, time.Time.Compare)
		}
		if until := since.Add(delay); now.Before(until) {
			p.Waits = append(p.Waits, Wait{
				Cause: causeDelay, Since: since, Until: until, Blocks: !c.verifyHolds(),
				Message: fmt.Sprintf("%s: waiting for the propagationDelay of %s", o.Target, delay),
			})
		}
	}
}

// passesThrough reports whether the step's weight gives way at once to the next step's, whose wait then covers both.
// A reference into another namespace is waited for all the same: a gateway may find it forbidden only once it has weight.
func (c *Call) passesThrough(o Outcome) bool {
	steps := c.strategy().Steps[min(c.stepIndex(), len(c.strategy().Steps)):]
	return len(steps) > 1 && steps[0].SetWeight != nil && steps[0].Pause == nil && steps[1].SetWeight != nil && steps[1].Pause == nil &&
		c.verifyHolds() && !c.atMaximum() && c.Config.PropagationDelay == 0 && o.Target.Namespace == c.Rollout.Namespace
}

// Verify returns the answer to VerifyWeight, and its Events. The brief waits of an ordinary step get none.
func (c *Call) Verify(p Progress) (types.RpcVerified, []route.Note, error) {
	var notes []route.Note
	if len(p.Waits) == 0 {
		for _, doubt := range p.Doubts {
			notes = append(notes, note(reasonUnconfirmed, "%s; the Rollout goes on", doubt))
		}
		if !c.Config.VerifyWeight {
			return types.NotImplemented, notes, nil
		}
		return types.Verified, notes, nil
	}
	now := c.facts.Now()
	// A promotion and a stop have Events of their own.
	if i := slices.IndexFunc(p.Waits, func(w Wait) bool { return w.overdue(now) && w.Cause != reasonPromotionHeld && w.Cause != reasonStopped }); i >= 0 {
		notes = append(notes, note(reasonNotVerified, "weight %d is not verified: %s", c.Split.Canary, p.Waits[i].Message))
	}
	switch {
	case !c.atMaximum():
	case !c.Phase.Forward():
		return types.NotImplemented, notes, nil
	case c.facts.AbortIsDue():
		// An error beside NotVerified lets the reconcile go on, and still does not complete the step.
		return types.NotVerified, notes, errors.New("an analysis has failed, so the Rollout no longer waits for its routes: " + p.Waits[0].Message)
	}
	return types.NotVerified, notes, nil
}
