package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// How long after a change a missing answer is still waited for.
const (
	statusGrace     = 3 * time.Second
	programmedGrace = 10 * time.Second
)

// reports returns what the route's parents say, corrected by their Gateways where those may be read. Some gateways
// accept a route although its Gateway does not exist, or has stopped taking changes.
func (c *Call) reports(o Outcome) []route.Report {
	reports := o.Live.Reports(o.Subject)
	for i, r := range reports {
		if !r.Parent.IsGateway() || c.asksLater(o, r) {
			continue
		}
		gateway := c.facts.Gateway(r.Parent)
		if fault := gateway.Unprogrammed(); gateway.Missing {
			reports[i] = route.Report{Standing: route.Rejecting, Old: true, Detail: fmt.Sprintf("%s: %s does not exist", o.Target, r.Parent)}
		} else if fault != nil && !r.Old {
			reports[i].Standing = route.Rejecting
			reports[i].Detail = fmt.Sprintf("%s: %s is not programmed (%s: %.300s)", o.Target, r.Parent, fault.Reason, fault.Message)
		}
	}
	return reports
}

// asksLater saves a read of the Gateway where a later pass makes it: the next step's, or one after the route's status has come.
func (c *Call) asksLater(o Outcome, r route.Report) bool {
	changed, now := o.changedAt(), c.facts.Now()
	if r.Standing == route.Serving {
		return c.passesThrough(o)
	}
	return r.Standing == route.Behind && !r.Old && (c.passesThrough(o) || now.Sub(changed) < statusGrace)
}

func (c *Call) judgeParents(p *Progress, o Outcome, reports []route.Report, served bool, now time.Time) {
	changed, before, passes := o.changedAt(), len(p.Waits), c.passesThrough(o)
	confirmed := true
	for _, r := range reports {
		p.Doubts = append(p.Doubts, r.Remarks...)
		wait := Wait{Cause: causeGateway, Message: r.Detail, Since: changed, Blocks: !c.verifyHolds()}
		switch {
		case r.Standing == route.Serving, r.Standing == route.Faulting && o.history.served:
			continue
		case passes && (r.Standing == route.Behind && !r.Old || r.Standing == route.Unprogrammed):
			confirmed = false
			continue
		case r.Standing == route.Unclear || r.Old && r.Standing == route.Silent:
			wait.Until = now
		case r.Old && served:
			wait.Message, wait.Until = r.Detail+", and did not serve the route before the canary either", now
		case r.Standing == route.Silent:
			wait.Until = changed.Add(statusGrace)
		case r.Standing == route.Unprogrammed && o.mustBeProgrammed(r):
			wait.Message += ": its controller's log says why the proxies take no changes"
		case r.Standing == route.Unprogrammed:
			wait.Until = changed.Add(programmedGrace)
		case r.Standing == route.Behind:
			wait.Message += ": check that its controller is running, or remove the parent if it is gone"
		case r.Standing == route.Rejecting:
			wait = Wait{Cause: causeRejected, Message: r.Detail + ": correct the route or its Gateway"}
		default:
			wait = Wait{Cause: causeUnresolved, Message: r.Detail + ": correct the Service or its reference"}
		}
		if wait.Until.IsZero() || now.Before(wait.Until) {
			p.Waits = append(p.Waits, wait)
		} else {
			p.Doubts = append(p.Doubts, wait.Message)
		}
	}
	if len(p.Waits) > before || !confirmed {
		return
	}
	o.history.served = true
	if since, lag := o.acceptedAt(changed, now), c.lag(o); lag > 0 && !passes && now.Before(since.Add(lag)) {
		p.Waits = append(p.Waits, Wait{
			Cause: causeDelay, Since: since, Until: since.Add(lag), Blocks: !c.verifyHolds(),
			Message: fmt.Sprintf("%s: waiting %s for the gateway's proxies (propagationDelay)", o.Target, lag),
		})
	}
}

// anyParentIs passes over parents that did not serve the route before the canary either.
func (o Outcome) anyParentIs(standing route.Standing) bool {
	return slices.ContainsFunc(o.Live.Reports(o.Subject), func(r route.Report) bool { return r.Standing == standing && !r.Old })
}

// mustBeProgrammed reports whether the change is one that the gateway would report. It says nothing of a repair or
// another writer's edit that leaves its proxies as they are.
func (o Outcome) mustBeProgrammed(r route.Report) bool {
	return o.Live.ProfileOf(r.Parent).ReportsProgrammed && r.Latest && !o.history.repaired && !o.history.served && o.Live.Weighs(o.Subject, o.Subject.Canary)
}

// passesThrough reports whether the step's weight gives way at once to the next step's, whose wait then covers both.
// A reference into another namespace is waited for all the same: a gateway may find it forbidden only once it has weight.
func (c *Call) passesThrough(o Outcome) bool {
	steps := c.strategy().Steps[min(c.stepIndex(), len(c.strategy().Steps)):]
	return len(steps) > 1 && steps[0].SetWeight != nil && steps[0].Pause == nil && steps[1].SetWeight != nil && steps[1].Pause == nil &&
		c.verifyHolds() && !c.atMaximum() && c.Config.PropagationDelay == nil && o.Target.Namespace == c.Rollout.Namespace
}
