package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// freezeGrace is more than two of Kong's pushes.
const freezeGrace = 7 * time.Second

// chooseParking takes references that have no weight out of their rules, where they would harm the gateway.
func (p *planning) chooseParking() {
	if p.Config.Declared {
		return
	}
	var why string
	p.intent.Parking.Freezes = p.Profile.MayFreezeOnSharedPods && p.freezes()
	switch {
	case p.intent.Parking.Freezes && (p.Wait == nil || p.Wait.Cause != causeGateway):
		why = "has stopped taking updates while both Services selected the same pods. Upgrade it"
	case slices.Contains(p.Profile.RejectsZero, p.Target.Kind):
		why = "rejects a weight of 0"
	case p.Profile.FailsOnEmptyService && !p.canaryServesStable():
		why = "fails on a Service with no endpoints"
	default:
		return
	}
	// Only the annotation can bring stable back, so that stays until the route is seen to keep one.
	_, recorded := p.Live.Record(p.Subject)
	p.intent.Parking = route.Parking{Canary: true, Stable: recorded, Freezes: p.intent.Parking.Freezes, Forget: p.released() && !p.Live.Shifted(p.Subject)}
	if !p.Subject.OnDemand && !p.Phase.InProgress() && !p.released() {
		p.warn(reasonReferenceRemoved, "%s lists Service %s only while that has weight, so it differs from its manifest unless you remove the reference there too: "+
			"the gateway seems to be %s, and %s", p.Target, p.Subject.Canary, p.Profile.Name, why)
	}
}

// canaryServesStable reports whether the canary Service has stable's pods, and is going to keep them.
func (p *planning) canaryServesStable() bool {
	if p.Phase == Aborted {
		// The controller points the Service back at the canary for as long as that has a pod.
		if canary, err := p.replicaSet(p.Rollout.Status.CurrentPodHash); err != nil || canary.Available > 0 {
			return false
		}
	} else if p.Phase != AtRest {
		return false
	}
	found, err := p.facts.Endpoints(p.Subject.Canary, p.Rollout.Status.StableRS)
	return err == nil && p.strategy().PingPong == nil && (found.unknown() || found.Matching > 0)
}

// freezes reports whether the gateway has failed to program the route while its two Services shared a pod. Nothing
// else tells the releases that do so from those that do not. The finding stands until the route is programmed with
// both Services in it again, as after an upgrade and a sync from Git.
func (p *planning) freezes() bool {
	parked, known := p.Live.Parked(p.Subject)
	if parked || p.Subject.OnDemand || p.Phase.InProgress() || p.Phase == Gone || p.Live.Shifted(p.Subject) {
		return known
	}
	asking := p.Live.Provisional(p.Subject)
	if asking {
		p.intent.Split = &route.Split{}
	}
	if !known && p.awaitsFirstPods() {
		p.askGateway()
		return false
	}
	pending := p.anyParentIs(route.Unprogrammed)
	if !pending && !p.anyParentIs(route.Behind) {
		return known && !p.sharesPods()
	}
	since := noLaterThan(p.now, latest(p.Live.WrittenAt(), p.Live.StatusWrittenAt()))
	since = p.history.since(fmt.Sprint("unprogrammed ", pending, p.Live.GetGeneration()), since)
	switch until := since.Add(freezeGrace); {
	case p.now.Before(until):
		p.Wait = &Wait{Cause: causeGateway, Since: since, Until: until, Message: fmt.Sprintf("%s waits to be programmed", p.Target)}
		p.intent.Provisional = asking
	case known || !pending || !p.sharesPods():
	case p.Live.RulesManager() == route.FieldManager:
		return true
	default:
		p.askGateway() // Another writer's edit may have changed nothing that the gateway would program.
	}
	return known
}

// askGateway makes a change that moves no traffic, and that a gateway which takes updates must program.
func (p *planning) askGateway() {
	p.intent.Split, p.intent.Provisional, p.provisional = &route.Split{}, true, true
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
