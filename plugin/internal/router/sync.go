package router

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// routesAtOnce keeps a route that hangs, on a webhook for instance, from using up the others' time.
const routesAtOnce = 16

// goal is what a call asks of every route.
type goal struct {
	// split is nil to leave the weights as they are.
	split *route.Split
	// removeRules drops the header and mirror rules, whatever the steps say.
	removeRules bool
	// readOnly plans without writing.
	readOnly bool
}

// outcome is what became of one route.
type outcome struct {
	route.Result
	target target
	// live is the route as it was last read.
	live *route.Route
	// missing says that the route does not exist, and failed that it could not be read or written.
	missing, failed error
	// waiting says why the route is left short of the goal for now.
	waiting string
	// skipped is true if the Rollout's traffic does not depend on this outcome.
	skipped bool
}

// syncAll works on every route. One that fails does not stop the others.
func (c *call) syncAll(ctx context.Context, g goal) []outcome {
	var workers errgroup.Group
	workers.SetLimit(routesAtOnce)
	var results []*outcome
	begin := func(t target) {
		result := &outcome{}
		results = append(results, result)
		workers.Go(func() error {
			if err := c.guard(func() error { *result = c.sync(ctx, t, g); return nil }); err != nil {
				result.failed = err
			}
			return nil
		})
	}
	for _, named := range c.cfg.Routes {
		begin(target{Route: named})
	}
	for _, selector := range c.cfg.Selectors {
		targets, err := c.selected(ctx, selector)
		for _, t := range targets {
			begin(t)
		}
		if err != nil {
			results = append(results, new(c.listOutcome(err)))
		}
	}
	_ = workers.Wait() // Workers report through their outcomes.

	outcomes := make([]outcome, len(results))
	for i, result := range results {
		outcomes[i] = *result
	}
	if !slices.ContainsFunc(outcomes, func(o outcome) bool { return !o.skipped }) {
		outcomes = append(outcomes, outcome{missing: errors.New("no selected route refers to the Rollout's Services: check the selector and the routes' labels")})
	}
	return outcomes
}

// sync reads, plans and writes one route, again after each conflict until the call's deadline.
func (c *call) sync(ctx context.Context, t target, g goal) outcome {
	name := route.Describe(t.Kind, c.cfg.Namespace, t.Name)
	live := t.listed
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		var err error
		if live == nil {
			live, err = c.kube.Route(ctx, t.Kind, c.cfg.Namespace, t.Name)
		}
		switch {
		case kube.IsMissing(err):
			return outcome{target: t, missing: fmt.Errorf("%s does not exist: create it, or take it out of the plugin config (%w)", name, err)}
		case err != nil:
			return outcome{target: t, failed: fmt.Errorf("cannot read %s: %w%s", name, err, remedy(err))}
		}
		o, err := c.apply(ctx, t, live, g)
		// A write finds nothing if the route, or its API version, has just gone. The next read tells which.
		if (apierrors.IsConflict(err) || apierrors.IsNotFound(err)) && sleep(ctx, rand.N(pause)) {
			live = nil
			continue
		}
		if err != nil {
			o.failed = fmt.Errorf("cannot update %s: %w%s", name, err, remedy(err))
		}
		return o
	}
}

func remedy(err error) string {
	if apierrors.IsForbidden(err) && !rejected(err) {
		return "; the controller needs get and update on routes (deploy/rbac.yaml)"
	}
	return ""
}

// apply plans the route and writes it if it differs. A step that the server will not store is left out,
// so that the weights and the other steps still go through.
func (c *call) apply(ctx context.Context, t target, live *route.Route, g goal) (outcome, error) {
	o := outcome{target: t, live: live}
	intent, err := c.intent(ctx, &o, g)
	if err != nil {
		return o, err
	}
	for {
		o.Result = route.Plan(live, c.subject(t.RuleNames), intent)
		o.skipped = t.stray || t.listed != nil && errors.Is(o.Refused, route.ErrUnrelated)
		if o.skipped {
			o.Refused = nil
		}
		// A route that cannot carry the canary gets no part of it, but can always be brought back.
		adds := len(o.NewSteps) > 0 || intent.Split != nil && !intent.Split.Idle()
		if !o.Changed || o.Refused != nil && adds && c.phase.forward() {
			return o, nil
		}
		if o.Route.HasMirrorPercent() && !live.HasMirrorPercent() {
			stored, err := c.kube.Update(ctx, o.Route, true)
			if err == nil && !stored.HasMirrorPercent() {
				deny(&intent, errPercentDropped, func(s route.Step) bool { return s.IsMirror() && s.Percent < 100 })
				continue
			}
			if err != nil && !rejected(err) {
				return o, err
			}
		}
		if g.readOnly {
			return o, nil
		}
		c.awaitNewcomers(ctx, o, intent.Split)
		_, err := c.kube.Update(ctx, o.Route, false)
		if rejected(err) && len(o.NewSteps) > 0 {
			last := o.NewSteps[len(o.NewSteps)-1]
			deny(&intent, fmt.Errorf("the API server rejects its rules: %w", err), func(s route.Step) bool { return s.Name == last })
			continue
		}
		if err == nil {
			c.logWrite(o, intent)
			c.awaitDrain(ctx, o)
		}
		return o, err
	}
}

var errPercentDropped = errors.New("this cluster's HTTPRoute CRD has no requestMirror.percent, so every request would be mirrored: " +
	"install Gateway API v1.3 or later, or leave percentage out")

// rejected reports whether validation or an admission webhook turned down the content of a write.
func rejected(err error) bool {
	// Admission may answer 403 too, and only its wording tells it from RBAC.
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " denied ")
}

func deny(intent *route.Intent, why error, which func(route.Step) bool) {
	for i, step := range intent.Steps {
		if which(step) {
			intent.Steps[i].Denied = why
		}
	}
}

func (c *call) logWrite(o outcome, intent route.Intent) {
	args := []any{"rollout", c.key(), "route", o.Route.String()}
	if intent.Split != nil {
		args = append(args, "canaryWeight", intent.Split.Canary)
	}
	if len(o.NewSteps) > 0 {
		args = append(args, "added", o.NewSteps)
	}
	c.log.Info("updated route", args...)
}

// report turns outcomes into Events.
func (c *call) report(outcomes []outcome) {
	for _, o := range outcomes {
		c.addNotes(o.Notes...)
		for reason, err := range map[string]error{reasonRouteNotFound: o.missing, reasonRouteUpdateFailed: o.failed, reasonRouteNotUsable: o.Refused} {
			if err != nil {
				c.warn(reason, "%v", err)
			}
		}
		for _, err := range o.StepErrors {
			c.warn(reasonStepRefused, "%v", err)
		}
	}
}

// collect joins one kind of error over all outcomes.
func collect(outcomes []outcome, pick func(outcome) error) error {
	var errs []error
	for _, o := range outcomes {
		errs = append(errs, pick(o))
	}
	return errors.Join(errs...)
}
