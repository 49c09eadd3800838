package decide

import (
	"errors"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/utils/plugin/types"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// Progress is how far the routes are from serving what the Rollout asks for.
type Progress struct {
	// Waits is empty once they do.
	Waits []Wait
	// Doubts are what the gateways have not confirmed, though it holds no step.
	Doubts []string
}

// Holds reports whether the step has to wait.
func (p Progress) Holds() bool {
	return slices.ContainsFunc(p.Waits, func(w Wait) bool { return !w.Deferred })
}

// Judge looks at the routes together, since a parent that never served one of them is excused by any that serves.
func (c *Call) Judge(outcomes []Outcome) Progress {
	var p Progress
	now := c.facts.Now()
	reports := make([][]route.Report, len(outcomes))
	for i, o := range outcomes {
		if wait, waits := c.pending(o); waits {
			p.Waits = append(p.Waits, wait)
		}
		if o.Live != nil && !o.Skipped && o.Failed == nil {
			if wait, waits := c.drain(o, now); waits {
				p.Waits = append(p.Waits, wait)
			}
		}
		if c.asksGateway(o) {
			reports[i] = c.reports(o)
		}
	}
	// A parent that is only catching up holds the step by itself until it serves.
	served := slices.ContainsFunc(slices.Concat(reports...), func(r route.Report) bool {
		return r.Standing == route.Serving || r.Standing == route.Unprogrammed || r.Standing == route.Faulting || r.Standing == route.Behind && !r.Old
	})
	for i, o := range outcomes {
		if c.asksGateway(o) && o.Wait == nil && !o.Due() {
			c.judgeParents(&p, o, reports[i], served, now)
		}
	}
	return p
}

// pending returns what keeps a route, as an object, from being as asked.
func (c *Call) pending(o Outcome) (wait Wait, waits bool) {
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
	}
	return Wait{}, false
}

// asksGateway is false on the way back, and where the Rollout has changed nothing for a gateway to take up.
func (c *Call) asksGateway(o Outcome) bool {
	return c.Phase.Forward() && c.Config.VerifyWeight && c.Method != RemoveRules && !o.Skipped && len(o.faults()) == 0 &&
		(!o.AtRest() || o.Live.Shifted(o.Subject) || !o.history.wrote.IsZero())
}

// Verify returns the answer to VerifyWeight, and its Events. The brief waits of an ordinary step get none.
func (c *Call) Verify(p Progress) (types.RpcVerified, []route.Note, error) {
	var notes []route.Note
	if !p.Holds() {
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
