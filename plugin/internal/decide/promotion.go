package decide

import (
	"cmp"
	"fmt"

	"k8s.io/utils/ptr"
)

// weightedRevision returns the revision that the route's weights were set for, if that is known.
func (p *planning) weightedRevision() string {
	if last := p.Rollout.Status.Canary.Weights; p.record.Revision == "" && last != nil && last.Canary.Weight > 0 {
		return last.Canary.PodTemplateHash // The community plugin set these weights, or the record was dropped.
	}
	return p.record.Revision
}

// promoted reports whether the route's weights are for the revision that has since become the stable one.
func (p *planning) promoted() bool {
	stable := p.Rollout.Status.StableRS
	_, held := p.history.firstSeen["promotion of "+stable]
	return p.Config.PromotionTimeout > 0 && (p.weightedRevision() == stable || held) && p.Live.Shifted(p.Subject)
}

// holdsPromotion reports whether traffic must stay on the canary Service. The controller asks for weight 0 just
// after it has pointed the stable Service at the new pods, while the endpoints are still the old ones, or none.
func (p *planning) holdsPromotion() bool {
	if p.Phase != AtRest || !p.promoted() {
		return false
	}
	stable := endpointQuery{service: p.Subject.Stable, revision: p.Rollout.Status.StableRS, only: true}
	heldSince := cmp.Or(p.record.HeldSince, p.history.since("promotion of "+stable.revision, p.now))
	// Once the call has returned, a next revision can get the canary Service while that still has all the weight.
	wait := Wait{Services: []string{stable.service}, Lingers: true}
	if status := p.checkEndpoints(stable); status.ready {
		lead := endpointsLead
		switch {
		case status.unknown:
			lead = 0
		case p.dynamicStable():
			lead = readinessLead // The Service was empty.
		}
		wait.Cause, wait.Since, wait.Until = causeDelay, status.since, status.since.Add(max(lead, ptr.Deref(p.Config.PropagationDelay, p.Profile.EndpointLag)))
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
