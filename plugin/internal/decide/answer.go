package decide

import (
	"errors"
	"fmt"
	"slices"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// NothingSelected is the outcome of a selector that finds no route. It holds no step by itself, since other keys
// may name routes.
func NothingSelected(why error) Outcome {
	return Outcome{Skipped: true, Result: route.Result{Notes: []route.Note{note(reasonRouteNotFound, "%v", why)}}}
}

// Complete adds a missing route to outcomes among which the Rollout has none that could carry its traffic.
func (c *Call) Complete(outcomes []Outcome) []Outcome {
	if c.Phase == Gone || slices.ContainsFunc(outcomes, func(o Outcome) bool { return !o.Skipped }) {
		return outcomes
	}
	return append(outcomes, Outcome{Missing: errors.New("no selected route refers to the Rollout's Services: check the selector and the routes' labels")})
}

// faults returns what is wrong with a route, as Events.
func (o Outcome) faults() []route.Note {
	var notes []route.Note
	add := func(reason string, err error) {
		if err != nil {
			notes = append(notes, note(reason, "%v", err))
		}
	}
	add(reasonRouteUpdateFailed, o.Failed)
	if !o.Skipped {
		add(reasonRouteNotFound, o.Missing)
	}
	add(reasonRouteNotUsable, o.Refused)
	for _, err := range o.StepErrors {
		add(reasonStepRefused, err)
	}
	return notes
}

// Answer returns the Events and the error of a call that has written its routes. Most faults are left to
// VerifyWeight, which holds a step without suspending its analysis.
func (c *Call) Answer(outcomes []Outcome) ([]route.Note, error) {
	var notes []route.Note
	var errs []error
	for _, o := range outcomes {
		notes = slices.Concat(notes, o.Notes, o.faults())
		errs = append(errs, c.errorFor(o))
	}
	err := errors.Join(errs...)
	if err == nil && c.Method == SetStep && !c.Needless() {
		var effect []route.Note
		effect, err = c.checkEffect(actions(c.Step)[0], outcomes)
		notes = append(notes, effect...)
	}
	return notes, c.UnlessAborting(err)
}

func (c *Call) errorFor(o Outcome) error {
	if o.Skipped {
		o.Missing = nil
	}
	var unresolved error
	if w := o.Wait; w != nil && w.Cause == causeUnresolved && w.Blocks {
		unresolved = errors.New(w.Message)
	}
	switch {
	case c.Method == SetStep && isRemoval(actions(c.Step)[0]):
		return o.Failed
	case c.Method == SetStep:
		// Nothing but an error can hold such a step.
		return errors.Join(append([]error{o.Refused, o.Missing, o.Failed, unresolved}, o.StepErrors...)...)
	case c.Method == RemoveRules && c.Phase == Advancing && !c.dynamicStable() && o.lowersCanary():
		// While stable is short of pods, this is the only call for a new revision.
		return o.Failed
	case c.Method == RemoveRules && c.Phase != Aborted:
		return nil // An error would keep SetWeight from the routes that can be reached.
	case !c.Phase.Forward():
		// With pingPong the canary Service is never pointed at stable, so its pods must stay until traffic has left
		// them. With dynamicStableScale an error would also keep stable from growing.
		if c.strategy().PingPong != nil && !c.dynamicStable() && c.Phase != FirstDeploy {
			return o.Failed
		}
		return nil
	case len(c.Split.Experiments) > 0 || c.dynamicStable() && !c.Split.Idle():
		// NotVerified holds neither an experiment, nor the scaling down of stable.
		return errors.Join(o.Refused, o.Missing, o.Failed, unresolved)
	case c.leavesCanaryTooMuch(o):
		// Nor does it keep the canary Service from being pointed at a new revision's first pod.
		return errors.Join(o.Refused, o.Failed)
	}
	return o.Refused
}

// leavesCanaryTooMuch goes by the controller's last weight where the route could not be read.
func (c *Call) leavesCanaryTooMuch(o Outcome) bool {
	if last := c.Rollout.Status.Canary.Weights; o.Route == nil {
		return last != nil && last.Canary.Weight > c.Weight
	}
	return o.lowersCanary()
}

// UnlessAborting drops an error that would keep the controller from acting on a failed analysis.
func (c *Call) UnlessAborting(err error) error {
	if err != nil && c.Phase.Forward() && c.facts.AbortIsDue() {
		return nil
	}
	return err
}

// checkEffect speaks up about a step that no route was given rules for.
func (c *Call) checkEffect(step route.Step, outcomes []Outcome) ([]route.Note, error) {
	switch {
	case isRemoval(step):
		return nil, nil
	case !step.IsMirror():
		if slices.ContainsFunc(c.Config.Routes, func(r config.Route) bool { return r.HeaderRoutes }) {
			return nil, nil
		}
		err := fmt.Errorf("%s applies to no route: set useHeaderRoutes: true on an entry of httpRoutes or grpcRoutes", step)
		if c.othersMayRouteHeaders() {
			return []route.Note{note(route.ReasonStepSkipped, "%v", err)}, nil
		}
		return []route.Note{note(reasonStepRefused, "%v", err)}, err
	case !slices.ContainsFunc(c.steps, func(s route.Step) bool { return s.Name == step.Name && s.Percent != 0 }),
		slices.ContainsFunc(outcomes, func(o Outcome) bool { return slices.Contains(o.Mirrored, step.Name) }):
		return nil, nil
	case c.othersMayMirror():
		return []route.Note{note(route.ReasonStepSkipped, "%s is mirrored on no HTTPRoute, and is left to the Rollout's other traffic router", step)}, nil
	}
	err := fmt.Errorf("%s matches no request of the Rollout's HTTPRoute rules, and other kinds of route are not mirrored: correct its match", step)
	return []route.Note{note(reasonStepRefused, "%v", err)}, err
}
