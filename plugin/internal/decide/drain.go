package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// drainLead lets any gateway stop using a Service before its pods go. Istio sends both changes in one push if they
// come together, the endpoints first.
const drainLead = time.Second + endpointsLead

// drain keeps the controller from removing pods that the route has left, until the gateway's proxies have left them
// too. It is bounded, so that a gateway which is down keeps no pods for ever.
func (c *Call) drain(o Outcome, now time.Time) (wait Wait, waits bool) {
	since := cmp.Or(o.changedAt(), noLaterThan(now, o.Live.WrittenAt()))
	until := since.Add(c.lag(o) + briefWait)
	if o.changedAt().IsZero() && o.Live.WrittenAt().IsZero() || !now.Before(until) {
		return Wait{}, false
	}
	if !o.anyParentIs(route.Behind) && !o.anyParentIs(route.Unprogrammed) {
		until = earliest(until, latest(since.Add(drainLead), o.acceptedAt(since, now).Add(c.lag(o))))
	}
	if !now.Before(until) {
		return Wait{}, false
	}
	service, removes := c.removesPods(o, now)
	return Wait{
		Cause: causeDrain, Since: since, Until: until, Blocks: !c.Phase.Forward() || !c.atMaximum(),
		Message: fmt.Sprintf("%s waits for the gateway to leave the pods of Service %s before they go", o.Target, service),
	}, removes
}

// removesPods returns the Service whose last pods of some revision the controller removes if this call succeeds.
func (c *Call) removesPods(o Outcome, now time.Time) (service string, removes bool) {
	canary, weighs := o.Subject.Canary, func(service string) bool { return o.Live.Weighs(o.Subject, service) }
	switch {
	case c.Method == SetWeight && c.emptiesCanary():
		return canary, !weighs(canary)
	case c.Method == SetWeight && c.Phase.InProgress() && c.dynamicStable() && !c.Split.Idle() && !weighs(o.Subject.Stable):
		return o.Subject.Stable, true
	case c.Method == SetStep || c.Phase == Gone || !c.Phase.InProgress() && weighs(canary):
		return "", false
	}
	status := c.Rollout.Status
	sets, _ := c.facts.ReplicaSets() // Without them there is nothing to wait for.
	current, _ := c.replicaSet(status.CurrentPodHash)
	if stable, _ := c.replicaSet(status.StableRS); c.dynamicStable() && stable.Ready < replicas(c.Rollout) && !weighs(canary) {
		return "", false // The wait would also keep stable from growing.
	}
	return canary, slices.ContainsFunc(sets, func(rs ReplicaSet) bool {
		switch {
		case rs.Ready == 0 || rs.Revision == status.StableRS || rs.Revision == status.CurrentPodHash && c.Phase != Aborted:
			return false
		case !rs.Deadline.IsZero():
			return !c.Phase.InProgress() && rs.Deadline.Sub(now) < endpointsLead
		case rs.Revision == status.CurrentPodHash:
			return c.dynamicStable() && c.strategy().AbortScaleDownDelaySeconds == nil
		case c.Phase == AtRest:
			return c.dynamicStable()
		}
		return current.Available > 0 // A replaced canary goes as soon as its Service has moved on.
	})
}

// lag is how long the proxies take to use a change that the route's status has confirmed.
func (c *Call) lag(o Outcome) time.Duration {
	return ptr.Deref(c.Config.PropagationDelay, o.Profile.Lag)
}

// acceptedAt returns when the gateways confirmed a change, which they must have. The first sight of their answer
// counts, since the status is written again for every other writer of the route.
func (o Outcome) acceptedAt(changed, now time.Time) time.Time {
	if written := o.Live.StatusWrittenAt(); !written.IsZero() {
		o.history.accepted = cmp.Or(o.history.accepted, noLaterThan(now, written))
	}
	return latest(changed, o.history.accepted)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
