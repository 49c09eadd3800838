package decide

import (
	"cmp"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

func (p *planning) newLoad() load {
	l := load{max: maxTrafficWeight(p.Rollout), replicas: replicas(p.Rollout)}
	l.live = l.weightOf(p.Live.Share(p.Subject))
	if l.live == 0 && p.Live.Weighs(p.Subject, p.Subject.Canary) {
		l.live = 1
	}
	l.fixed, _ = p.fixedScale()
	if t := p.strategy().ReplicaProgressThreshold; t != nil && t.Value >= 0 {
		l.threshold = func(pods int64) int64 {
			if t.Type == v1alpha1.ProgressTypePercentage {
				return (pods*int64(t.Value) + 99) / 100
			}
			return int64(t.Value)
		}
	}
	return l
}

// findLoad says what the Rollout, a person and the pods each allow.
func (p *planning) findLoad() load {
	l, back := p.newLoad(), !p.Phase.InProgress() || p.released()
	// had survives a sync from Git, which must not send everything to a stable that lacks the pods.
	had := l.live
	if p.record.Canary == p.Subject.Canary && p.record.Stop == (route.Stop{}) && !p.Live.EditedByHand() && len(p.armsOnRoute()) == 0 {
		had = max(had, l.weightOf(p.record.Moved))
	}
	switch {
	case p.Phase == Gone:
		l.asked = p.unroutedWeight()
	case back && !p.dynamicStable():
	case p.Method == SetWeight:
		l.asked = max(0, min(p.standingWeight(), l.max))
	case back || !p.replaced():
		l.asked = had
	}
	l.ceiling = max(l.asked, had)
	if l.ceiling == 0 {
		return l // There is nothing to divide, so no pod need be counted.
	}

	p.fitToPods(&l, back, had)
	l.ceiling = p.ceiling(l, back, had)
	l.asked = min(l.asked, l.ceiling)
	return l
}

// fitToPods counts the pods, and asks on the way back for no more than stable leaves over.
func (p *planning) fitToPods(l *load, back bool, had int64) {
	if !p.countPods(l) {
		// With the pods unknown the controller's word stands, and a read that fails blocks no way back.
		l.stable, l.canary = l.replicas, l.replicas
		if p.Method != SetWeight && p.dynamicStable() {
			l.asked = l.live
		} else if p.Repeated {
			l.asked = min(l.asked, had)
		}
		if p.emptiesCanary() {
			l.canary = 0
		}
	} else if back && p.dynamicStable() && p.Phase != Gone {
		l.asked = min(l.asked, l.max-l.carried(l.stable))
	} else if back && !p.dynamicStable() && l.stable > 0 {
		l.stable = l.replicas // A stable that is a pod short is still better than a canary that was given up.
	}
}

// ceiling returns the most that the canary may get to relieve stable.
func (p *planning) ceiling(l load, back bool, had int64) int64 {
	switch {
	case p.stopped():
		return min(l.live, l.weightOf(p.intent.Stop.Share))
	case p.Phase == Aborted || back && p.Live.EditedByHand():
		return min(l.live, p.leastWeight(l))
	case l.stable == 0 && l.asked > 0:
		return l.max
	case back && p.Phase != Gone:
		return had
	case back || p.servesLastCanary():
		return l.ceiling
	case p.Phase == Advancing:
		return max(l.ceiling, p.stepWeight())
	}
	return l.max
}

// leastWeight returns the weight of the rule that has least, so that a write raises none that someone has lowered.
func (p *planning) leastWeight(l load) int64 { return l.weightOf(p.Live.Moved(p.Subject)) }

// unroutedWeight returns the share of its pods that the controller gives a canary which has lost its traffic routing.
func (p *planning) unroutedWeight() int64 {
	switch {
	case p.strategy().TrafficRouting != nil || p.Rollout.Status.StableRS == "" || p.atRest() || p.Rollout.Status.Abort:
		return 0
	case p.currentStep() == nil || p.Rollout.Status.PromoteFull:
		return maxTrafficWeight(p.Rollout)
	}
	return min(p.stepWeight(), maxTrafficWeight(p.Rollout))
}

// servesLastCanary reports whether the canary Service still selects a revision that has been replaced. The controller
// moves it at the new one's first pod, or at once with pingPong, or last of all when stable has to grow back.
func (p *planning) servesLastCanary() bool {
	if !p.replaced() || p.strategy().PingPong != nil && p.Phase != AtRest {
		return false
	}
	if current, err := p.replicaSet(p.Rollout.Status.CurrentPodHash); err != nil || current.Available > 0 && p.Phase != AtRest {
		return false
	}
	// It does not move back if the new one loses that pod.
	behind, err := p.facts.Endpoints(p.Subject.Canary, p.weightedRevision())
	return err != nil || behind.unknown() || behind.Matching > 0
}

// countPods fills in the pods that each Service is going to keep. It reports false if they are not known.
func (p *planning) countPods(l *load) bool {
	if p.Phase == Gone {
		// Nothing says any more which revision a Service selects.
		canary, canaryErr := p.facts.Endpoints(p.Subject.Canary, "")
		stable, stableErr := p.facts.Endpoints(p.Subject.Stable, "")
		if canaryErr != nil || stableErr != nil || canary.Hidden {
			return false
		}
		l.stable = int64(len(stable.Ready))
		l.canary = int64(len(slices.DeleteFunc(slices.Clone(canary.Ready), func(pod string) bool { return slices.Contains(stable.Ready, pod) })))
		if p.Rollout.Spec.Replicas == nil {
			l.replicas = max(1, l.stable+l.canary)
		}
	} else {
		status, revision := p.Rollout.Status, p.Rollout.Status.CurrentPodHash
		if p.servesLastCanary() {
			revision = p.weightedRevision()
		}
		stable, err := p.replicaSet(status.StableRS)
		canary, _ := p.replicaSet(revision)
		if err != nil || stable.Revision == "" {
			return false
		}
		l.stable, l.canary = stable.Ready, canary.Ready
		if pods, scales := p.nextScale(); scales && revision == status.CurrentPodHash {
			l.canary = min(l.canary, pods)
		}
		if revision == status.StableRS {
			l.canary = 0 // They are stable's pods.
		}
	}
	if p.dynamicStable() && (p.Phase.InProgress() || p.Phase == Gone) && l.asked > 0 && l.canary > 0 {
		// The controller scales stable by the weight that it asks for, whatever the route says.
		weight := l.asked
		if last := p.Rollout.Status.Canary.Weights; p.Method == RemoveRules {
			weight = int64(cmp.Or(last, &v1alpha1.TrafficWeights{}).Canary.Weight)
		}
		l.stable = min(l.stable, podsFor(p.Rollout, l.max-p.scaledFor(weight)))
	}
	return true
}
