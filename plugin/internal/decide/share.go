package decide

import (
	"fmt"
)

// chooseSplit decides a route's weights, for a call and for the follower alike.
func (p *planning) chooseSplit() {
	if p.Method == SetStep || p.Method == RemoveRules && p.Phase == AtRest && p.promoted() {
		return // A SetWeight follows.
	}
	l := p.findLoad()
	split := p.splitAt(int32(l.weight()))
	arms, armsLeave := p.chooseArms()
	if split.Experiments = arms; armsLeave || split.Canary < l.live {
		p.retreat = p.retreatFrom(split, l.live)
	}
	switch {
	case p.Target.Stray && split.Idle():
		p.warn(reasonRouteReleased, "%s goes back to stable, because %s", p.Target, p.whyStray())
	case p.Phase == Gone:
		message := fmt.Sprintf("%s goes on dividing traffic although %s, until Service %s has the pods to take it all: "+
			"let it select the pods of Service %s too, or remove those", p.Target, p.whyStray(), p.Subject.Stable, p.Subject.Canary)
		p.Wait = &Wait{Cause: reasonRouteNotReleased, Message: message, Services: []string{p.Subject.Stable, p.Subject.Canary}}
		p.warn(reasonRouteNotReleased, "%s", message)
	case split.Idle() && p.holdsPromotion():
		p.intent.Hold, p.intent.Revision = true, p.Rollout.Status.StableRS
		return
	case p.Phase != Advancing || p.stopped() || p.emptiesCanary():
	case split.Canary > l.asked:
		p.warn(reasonWeightAdjusted, "%s gives the canary more than weight %d, until stable has the ready pods for the rest", p.Target, l.asked)
	case split.Canary < p.scaledFor(l.asked):
		p.warn(reasonWeightAdjusted, "%s gives the canary less than weight %d, until it has the ready pods for that", p.Target, p.scaledFor(l.asked))
	}
	unchanged := split.Canary == l.live && !armsLeave
	if ends := split.Idle() && p.Live.Shifted(p.Subject); unchanged && (p.stopped() || p.Method != SetWeight && !ends) {
		return
	}
	if p.intent.Split = &split; p.stopped() {
		split.Canary = min(split.Canary, p.leastWeight(l))
	}
	if p.Method == SetWeight && p.Phase.InProgress() && !p.servesLastCanary() {
		p.intent.Revision = p.Rollout.Status.CurrentPodHash
	}
}

func (p *planning) whyStray() string {
	if p.Phase == Gone {
		return "the Rollout is deleted or no longer uses the plugin"
	}
	return "the plugin config no longer names or selects it"
}

// released reports whether the route no longer follows the Rollout. Where stable is going to shrink, one that has
// left the config follows it to the end.
func (p *planning) released() bool { return p.Phase == Gone || p.Target.Stray && !p.dynamicStable() }

// replaced reports whether the route's weights are for a canary whose place another revision has taken.
func (p *planning) replaced() bool {
	revision := p.weightedRevision()
	return revision != "" && revision != p.Rollout.Status.CurrentPodHash
}
