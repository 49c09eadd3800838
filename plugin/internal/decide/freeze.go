package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

const (
	// freezeGrace is well over the 3 s between Kong's pushes.
	freezeGrace = 5 * time.Second
	// provenFreezes is more than one, since a controller or a proxy that restarts also leaves a change unprogrammed.
	provenFreezes = 2
)

// freezes reports whether the idle reference must be out of the route, because the gateway has left a change unprogrammed
// while the two Services shared a pod. Nothing else tells the releases that do so from those that do not. The finding
// stands until the route is programmed with both Services in it again, as after an upgrade and a sync from Git.
func (p *planning) freezes() bool {
	parked, count := p.Live.Parked(p.Subject)
	p.intent.Parking.Freezes = count
	if p.Subject.OnDemand || p.Phase.InProgress() || p.Phase == Gone || p.Live.Shifted(p.Subject) {
		return count > 0
	}
	pending := p.anyParentIs(route.Unprogrammed)
	programmed := !pending && !p.anyParentIs(route.Behind)
	if parked {
		if count < provenFreezes && programmed {
			p.askGateway()
			return false
		}
		return true
	}
	asking := p.Live.Provisional(p.Subject)
	if asking {
		p.intent.Split = &route.Split{}
	}
	if p.history.unasked = count == 0 && (p.history.unasked || p.awaitsFirstPods()); p.history.unasked {
		if p.watched = true; !p.sharesPods() {
			return false
		}
		p.askGateway()
	}
	if programmed {
		if count > 0 && p.sharesPods() {
			p.intent.Parking.Freezes = 0
		}
		return p.intent.Parking.Freezes > 0
	}
	// With no pods there was nothing to program.
	pods, _ := p.facts.Endpoints(p.Subject.Canary, "")
	since := noLaterThan(p.now, latest(p.Live.WrittenAt(), p.Live.StatusWrittenAt(), pods.Written))
	since = p.history.since(fmt.Sprint("unprogrammed ", pending, p.Live.GetGeneration()), since)
	switch until := since.Add(freezeGrace); {
	case p.now.Before(until):
		p.Wait = &Wait{Cause: causeGateway, Since: since, Until: until, Message: fmt.Sprintf("%s waits to be programmed", p.Target)}
		p.intent.Provisional = p.intent.Provisional || asking
		return false
	case count == provenFreezes || !pending || !p.sharesPods():
	case p.Live.RulesManager() == route.FieldManager:
		p.intent.Parking.Freezes++
	default:
		p.askGateway() // Another writer's edit may have changed nothing that the gateway would program.
		return false
	}
	return p.intent.Parking.Freezes > 0
}

// askGateway makes a change that moves no traffic, and that a gateway which takes updates must program.
func (p *planning) askGateway() {
	p.intent.Split, p.intent.Provisional, p.watched = &route.Split{}, true, true
}

func (p *planning) sharesPods() bool {
	stable, _ := p.facts.Endpoints(p.Subject.Stable, "") // A read that fails shows no pod.
	canary, _ := p.facts.Endpoints(p.Subject.Canary, "")
	return slices.ContainsFunc(canary.Ready, func(pod string) bool { return slices.Contains(stable.Ready, pod) })
}

// awaitsFirstPods reports whether a new Rollout's Services are about to share its pods. That takes no change to the
// route, and so brings no word from the gateway.
func (p *planning) awaitsFirstPods() bool {
	if p.Rollout.Status.Phase == v1alpha1.RolloutPhaseHealthy || p.strategy().PingPong != nil || ptr.Deref(p.Rollout.Spec.Replicas, 1) == 0 {
		return false
	}
	if sets, err := p.facts.ReplicaSets(); err != nil || len(sets) > 1 {
		return false
	}
	found, err := p.facts.Endpoints(p.Subject.Canary, "")
	return err == nil && !found.unknown() && found.Matching == 0
}
