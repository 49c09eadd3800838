package router

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

func failure(o outcome) error { return o.failed }

// setWeight leaves most faults to VerifyWeight, which holds a step without suspending its analysis.
func (c *call) setWeight(ctx context.Context, split *route.Split) error {
	c.idle.take(c.key())
	outcomes := c.syncAll(ctx, goal{split: split})
	c.report(outcomes)
	if !c.phase.forward() {
		busy := func(o outcome) bool { return o.Changed || o.failed != nil || o.waiting != "" }
		if c.phase == atRest && split.Idle() && !slices.ContainsFunc(outcomes, busy) {
			c.idle.add(c.key())
		}
		return c.keepCanaryPods(outcomes)
	}
	// NotVerified holds neither an experiment, nor the scaling down of stable under dynamicStableScale.
	onlyErrorHolds := len(split.Experiments) > 0 || c.canary().DynamicStableScale && !split.Idle()
	return c.unlessAborting(ctx, collect(outcomes, func(o outcome) error {
		if onlyErrorHolds {
			return errors.Join(o.Refused, o.missing, o.failed)
		}
		return o.Refused
	}))
}

// keepCanaryPods makes a failed write an error where the way back needs one. With pingPong the canary Service is
// never pointed at stable, so its pods must stay until traffic has left them. With dynamicStableScale an error
// would also keep stable from growing.
func (c *call) keepCanaryPods(outcomes []outcome) error {
	if c.canary().PingPong == nil || c.canary().DynamicStableScale || c.phase == firstDeploy {
		return nil
	}
	return collect(outcomes, failure)
}

func (c *call) removeRules(ctx context.Context) error {
	if c.healthy() {
		return nil // With all its pods ready, SetWeight follows and does the same. This halves the reads of a resync.
	}
	outcomes := c.syncAll(ctx, goal{removeRules: true})
	c.report(outcomes)
	if c.phase != aborted {
		return nil // An error would keep SetWeight from the routes that can be reached.
	}
	return c.keepCanaryPods(outcomes)
}

// setStep carries out the current header or mirror step. Nothing but an error can hold such a step.
func (c *call) setStep(ctx context.Context, step v1alpha1.CanaryStep) error {
	if c.phase != advancing {
		return nil // An abort resets the step index, and the controller then calls for step 0 again.
	}
	outcomes := c.syncAll(ctx, goal{})
	c.report(outcomes)
	action := actions(step)[0]
	err := collect(outcomes, func(o outcome) error {
		if isRemoval(action) {
			return o.failed
		}
		return errors.Join(append([]error{o.Refused, o.missing, o.failed}, o.StepErrors...)...)
	})
	if err == nil && !isRemoval(action) {
		err = c.checkEffect(ctx, action, outcomes)
	}
	return c.unlessAborting(ctx, err)
}

// checkEffect speaks up about a step that no route was given rules for.
func (c *call) checkEffect(ctx context.Context, step route.Step, outcomes []outcome) error {
	if !step.IsMirror() {
		// The community plugin passes such a step, so this one must too.
		if !slices.ContainsFunc(c.cfg.Routes, func(r config.Route) bool { return r.HeaderRoutes }) {
			c.warn(reasonStepSkipped, "%s applies to no route: set useHeaderRoutes: true on an entry of httpRoutes or grpcRoutes", step)
		}
		return nil
	}
	mirrorsNothing := slices.ContainsFunc(c.stepsInForce(ctx), func(s route.Step) bool { return s.Name == step.Name && s.Percent == 0 })
	if mirrorsNothing || slices.ContainsFunc(outcomes, func(o outcome) bool { return slices.Contains(o.Mirrored, step.Name) }) {
		return nil
	}
	err := fmt.Errorf("%s matches no request of the Rollout's HTTPRoute rules, and other kinds of route are not mirrored: correct its match", step)
	c.warn(reasonStepRefused, "%v", err)
	return err
}
