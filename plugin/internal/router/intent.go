package router

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// intent turns a call's goal into what is wanted of one route. It notes in o what the route has to wait for.
func (c *call) intent(ctx context.Context, o *outcome, g goal) (route.Intent, error) {
	t, live := o.target, o.live
	intent := route.Intent{
		Label: route.Label{Key: c.cfg.LabelKey, Value: c.cfg.LabelValue},
		Split: g.split, AllowNamedCopies: c.cfg.AllowNamedRuleCopies,
	}
	switch {
	case t.stray && !c.canary().DynamicStableScale:
		// With dynamicStableScale stable may lack the pods, so there a stray follows the canary to its end.
		c.warn(reasonRouteReleased, "%s no longer matches %sSelector, so it goes back to stable", live, t.Kind.Key())
		intent.Split = &route.Split{}
	case g.removeRules && c.canaryAbandoned(live, t) && c.stableHasPod(ctx):
		intent.Split = &route.Split{}
	case g.split != nil && g.split.Idle() && c.holdPromotion(ctx, live, t, !g.readOnly):
		intent.Split, intent.Hold, intent.Revision = nil, true, c.ro.Status.StableRS
		stable, _ := config.Services(c.ro)
		o.waiting = fmt.Sprintf("%s stays on the canary Service until the endpoints of Service %s are the promoted pods", live, stable)
		c.warn(reasonPromotionHeld, "%s, for at most %s (promotionTimeout)", o.waiting, c.cfg.PromotionTimeout)
	case g.split != nil && (c.phase.forward() || c.phase == rollingBack):
		intent.Revision = c.ro.Status.CurrentPodHash
	}

	switch c.phase {
	case atRest, firstDeploy:
		intent.Dormant = stepsFor(t, additions(c.canary().Steps))
	case aborted: // An abort resets the step index, so any step may have been reached.
		intent.Reached = stepsFor(t, additions(c.canary().Steps))
	default:
		intent.Reached = stepsFor(t, additions(c.reachedSteps()))
	}
	if c.phase == advancing && !g.removeRules && !t.stray && c.addSteps(ctx, &intent, t, live, !g.readOnly) {
		_, canary := config.Services(c.ro)
		o.waiting = fmt.Sprintf("the header and mirror rules of %s wait until Service %s has the canary's pods as endpoints", live, canary)
	}
	err := c.addServices(ctx, &intent)
	intent.Now = time.Now()
	return intent, err
}

// addServices supplies what it takes to add and remove references.
func (c *call) addServices(ctx context.Context, intent *route.Intent) error {
	var running []string
	if intent.Split != nil {
		for _, d := range intent.Split.Experiments {
			running = append(running, d.Service)
		}
	}
	running = slices.DeleteFunc(running, func(name string) bool { return name == "" })
	intent.ExperimentServices = slices.Clone(running)
	if last := c.ro.Status.Canary.Weights; last != nil {
		for _, d := range last.Additional {
			intent.ExperimentServices = append(intent.ExperimentServices, d.ServiceName)
		}
	}
	addsCanary := c.cfg.OnDemand && (len(intent.Steps) > 0 || intent.Split != nil && !intent.Split.Idle())
	if len(running) == 0 && !addsCanary {
		return nil
	}
	var err error
	if intent.Ports, err = c.servicePorts(ctx, running); c.phase.forward() {
		return err
	}
	return nil
}

// canaryAbandoned reports whether the route's weights are for a canary that was aborted, rolled back or replaced.
// With one stable pod unready the controller never sends weight 0, and RemoveManagedRoutes is all that arrives.
func (c *call) canaryAbandoned(live *route.Route, t target) bool {
	subject := c.subject(t.RuleNames)
	record, _ := live.Record(subject)
	replaced := record.Revision != "" && record.Revision != c.ro.Status.CurrentPodHash && c.phase != skipping
	return (c.phase == aborted || replaced) && !c.canary().DynamicStableScale && live.Shifted(subject)
}

// holdPromotion reports whether traffic must stay on the canary Service. The controller asks for weight 0 just
// after it has pointed the stable Service at the new pods, while the endpoints are still the old ones, or none.
func (c *call) holdPromotion(ctx context.Context, live *route.Route, t target, mayWait bool) bool {
	subject, promoted := c.subject(t.RuleNames), c.ro.Status.StableRS
	if c.phase != atRest || c.cfg.PromotionTimeout == 0 || !live.Shifted(subject) {
		return false
	}
	record, recorded := live.Record(subject)
	if last := c.ro.Status.Canary.Weights; !recorded && last != nil && last.Canary.Weight > 0 {
		record.Revision = last.Canary.PodTemplateHash // The community plugin set these weights.
	}
	if record.Revision != promoted {
		return false // This is a rollback.
	}
	switched, _ := c.facts.stableSwitched.get(ctx, briefWait+c.asideTimeout(), func(ctx context.Context) (bool, error) {
		var patience time.Duration
		if mayWait {
			patience = min(c.patience(), c.cfg.PromotionTimeout)
		}
		switched := c.awaitEndpoints(ctx, subject.Stable, promoted, patience, func(matching, others int) bool { return matching > 0 && others == 0 })
		if switched && mayWait {
			sleep(ctx, endpointsLead)
		}
		return switched, nil
	})
	if !switched && !record.HeldSince.IsZero() && time.Since(record.HeldSince) >= c.cfg.PromotionTimeout {
		c.warn(reasonPromotionTimedOut, "after %s the endpoints of Service %s are still not the promoted pods; %s goes back to it all the same",
			c.cfg.PromotionTimeout, subject.Stable, live)
		return false
	}
	return !switched
}
