package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// chooseSplit decides a route's weights. They are the requested ones, except around the way back to stable.
func (p *planning) chooseSplit() {
	p.intent.Split = p.Split
	switch {
	case p.Target.Stray && p.stableCanTakeAll():
		p.intent.Split = &route.Split{}
		p.warn(reasonRouteReleased, "%s goes back to stable, because %s", p.Target, p.whyStray())
	case p.Phase == Gone:
		message := fmt.Sprintf("%s keeps its weights although %s, because Service %s lacks the pods to take all traffic: "+
			"let it select the pods of Service %s too, or remove those", p.Target, p.whyStray(), p.Subject.Stable, p.Subject.Canary)
		p.Wait = &Wait{Cause: reasonRouteNotReleased, Message: message, Services: []string{p.Subject.Stable, p.Subject.Canary}}
		p.warn(reasonRouteNotReleased, "%s", message)
	case p.Method == RemoveRules && p.canaryAbandoned() && p.stableCanTakeAll():
		p.intent.Split = &route.Split{}
	case p.Split != nil && p.Split.Idle() && p.holdsPromotion():
		p.intent.Split, p.intent.Hold, p.intent.Revision = nil, true, p.Rollout.Status.StableRS
	case p.Split != nil && p.Phase.InProgress():
		p.intent.Revision = p.Rollout.Status.CurrentPodHash
	}
}

func (p *planning) whyStray() string {
	if p.Phase == Gone {
		return "the Rollout is deleted or no longer uses the plugin"
	}
	return "the plugin config no longer names or selects it"
}

// stableCanTakeAll reports whether traffic may go back to stable although the controller has not asked for that.
// Under dynamicStableScale stable may have too few pods, so there a route keeps following the canary.
func (p *planning) stableCanTakeAll() bool {
	if !p.Live.Shifted(p.Subject) {
		return true
	}
	if !p.dynamicStable() {
		// A check that fails must not block the way back.
		if pods, err := p.availablePods(p.Rollout.Status.StableRS); pods > 0 || err != nil {
			return true
		}
	}
	if p.Phase != Gone {
		return false
	}
	// No controller will ask again. It is safe once no pod is lost: the canary's are gone, or stable selects them too.
	canary, canaryErr := p.facts.Endpoints(p.Subject.Canary, "")
	stable, stableErr := p.facts.Endpoints(p.Subject.Stable, "")
	return canaryErr == nil && stableErr == nil && !canary.Hidden &&
		!slices.ContainsFunc(canary.Ready, func(pod string) bool { return !slices.Contains(stable.Ready, pod) })
}

// canaryAbandoned reports whether the route's weights are for a canary that was aborted, rolled back or replaced.
// With one stable pod unready the controller never sends weight 0, and RemoveManagedRoutes is all that arrives.
func (p *planning) canaryAbandoned() bool {
	replaced := p.record.Revision != "" && p.record.Revision != p.Rollout.Status.CurrentPodHash && p.Phase != Skipping
	return (p.Phase == Aborted || replaced) && p.Live.Shifted(p.Subject)
}

// promoted reports whether the route's weights are for the revision that has since become the stable one.
func (p *planning) promoted() bool {
	revision, stable := p.record.Revision, p.Rollout.Status.StableRS
	if last := p.Rollout.Status.Canary.Weights; revision == "" && last != nil && last.Canary.Weight > 0 {
		revision = last.Canary.PodTemplateHash // The community plugin set these weights, or the record was dropped.
	}
	_, held := p.history.firstSeen["promotion of "+stable]
	return p.Config.PromotionTimeout > 0 && (revision == stable || held) && p.Live.Shifted(p.Subject)
}

// holdsPromotion reports whether traffic must stay on the canary Service. The controller asks for weight 0 just
// after it has pointed the stable Service at the new pods, while the endpoints are still the old ones, or none.
func (p *planning) holdsPromotion() bool {
	if p.Phase != AtRest || !p.promoted() {
		return false
	}
	stable := endpointQuery{service: p.Subject.Stable, revision: p.Rollout.Status.StableRS, only: true}
	heldSince := cmp.Or(p.record.HeldSince, p.history.since("promotion of "+stable.revision, p.now))
	wait := Wait{Services: []string{stable.service}}
	if status := p.checkEndpoints(stable); status.ready {
		lead := endpointsLead
		switch {
		case status.unknown:
			lead = 0
		case p.dynamicStable():
			lead = readinessLead // The Service was empty.
		}
		wait.Cause, wait.Since, wait.Until = causeDelay, status.since, status.since.Add(max(lead, p.Config.PropagationDelay))
		wait.Message = fmt.Sprintf("%s stays on the canary Service for %s (propagationDelay) after Service %s has the promoted pods",
			p.Target, wait.Until.Sub(wait.Since), stable.service)
	} else {
		timeout := p.Config.PromotionTimeout
		if p.now.Sub(heldSince) >= timeout {
			p.warn(reasonPromotionTimedOut, "after %s the endpoints of Service %s are still not the promoted pods; %s goes back to it all the same",
				timeout, stable.service, p.Target)
			return false
		}
		wait.Cause, wait.Since, wait.Until = reasonPromotionHeld, heldSince, heldSince.Add(timeout)
		wait.Message = fmt.Sprintf("%s stays on the canary Service until the endpoints of Service %s are the promoted pods", p.Target, stable.service)
		if p.now.Sub(heldSince) >= briefWait {
			p.warn(reasonPromotionHeld, "%s, for at most %s (promotionTimeout)", wait.Message, timeout)
		}
	}
	if p.now.Before(wait.Until) {
		p.Wait = &wait
	}
	return p.Wait != nil
}
