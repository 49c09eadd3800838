package router

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// routesAtOnce keeps a route that hangs, on a webhook for instance, from using up the others' time.
const routesAtOnce = 16

// syncAll works on every route. One that fails does not stop the others.
func (p *pass) syncAll(ctx context.Context) []decide.Outcome {
	found := p.findTargets(ctx)
	outcomes := make([]decide.Outcome, len(found.list))
	var workers errgroup.Group
	workers.SetLimit(routesAtOnce)
	for i, t := range found.list {
		remembered := p.memory.route(t)
		remembered.target = t
		workers.Go(func() error {
			err := p.guard(func() error {
				outcomes[i] = p.sync(ctx, t, found.listed[routeKey{t.Kind, t.Namespace, t.Name}], &remembered.history)
				return nil
			})
			if err != nil {
				outcomes[i] = decide.Outcome{Target: t, Failed: err}
			}
			return nil
		})
	}
	_ = workers.Wait() // Workers report through their outcomes.
	return p.call.Complete(append(outcomes, found.failures...))
}

// sync reads, plans and writes one route, again after each conflict until the call's deadline.
func (p *pass) sync(ctx context.Context, t decide.Target, live *route.Route, history *decide.History) decide.Outcome {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		var err error
		if live == nil {
			live, err = p.kube.Route(ctx, t.Kind, t.Namespace, t.Name)
		}
		switch {
		case kube.IsMissing(err):
			return decide.Outcome{Target: t, Skipped: t.Stray, Missing: fmt.Errorf("%s does not exist: create it, or take it out of the plugin config (%w)", t, err)}
		case err != nil:
			return decide.Outcome{Target: t, Failed: fmt.Errorf("cannot read %s: %w%s", t, err, remedy(err))}
		}
		o, err := p.apply(ctx, t, live, history)
		// A write finds nothing if the route, or its API version, has just gone. The next read tells which.
		if (apierrors.IsConflict(err) || apierrors.IsNotFound(err)) && sleep(ctx, rand.N(pause)) {
			live = nil
			continue
		}
		if err != nil {
			o.Failed = fmt.Errorf("cannot update %s: %w%s", t, err, remedy(err))
		}
		return o
	}
}

func remedy(err error) string {
	if apierrors.IsForbidden(err) && !kube.Rejected(err) {
		return "; the controller needs get and update on routes (deploy/rbac.yaml)"
	}
	return ""
}

// apply plans the route and writes it if it differs. A step that the server will not store is left out,
// so that the weights and the other steps still go through.
func (p *pass) apply(ctx context.Context, t decide.Target, live *route.Route, history *decide.History) (decide.Outcome, error) {
	for denied := map[string]error{}; ; {
		o := p.call.Plan(t, live, history, denied)
		if !o.Write {
			return o, nil
		}
		if len(o.PartlyMirrored) > 0 && !live.HasMirrorPercent() {
			stored, err := p.kube.Update(ctx, o.Route, true)
			if err == nil && !stored.HasMirrorPercent() {
				for _, step := range o.PartlyMirrored {
					denied[step] = errPercentDropped
				}
				continue
			}
			if err != nil && !kube.Rejected(err) {
				return o, err
			}
		}
		if p.readOnly {
			return o, nil
		}
		p.wrote.Store(true)
		stored, err := p.kube.Update(ctx, o.Route, false)
		if kube.Rejected(err) && len(o.NewSteps) > 0 {
			denied[o.NewSteps[len(o.NewSteps)-1]] = fmt.Errorf("the API server rejects its rules: %w", err)
			continue
		}
		if err == nil {
			o.Stored(stored, time.Now())
			p.noteWrite(o)
		}
		return o, err
	}
}

var errPercentDropped = errors.New("this cluster's HTTPRoute CRD has no requestMirror.percent, so every request would be mirrored: " +
	"install Gateway API v1.3 or later, or leave percentage out")

func (p *pass) noteWrite(o decide.Outcome) {
	args := []any{"rollout", keyOf(p.call.Rollout).String(), "route", o.Target.String(), "canaryShare", o.Live.Share(o.Subject)}
	if len(o.NewSteps) > 0 {
		args = append(args, "added", o.NewSteps)
	}
	p.Log.Info("updated route", args...)
	if p.call.Phase == decide.Aborted && o.SpecChanged {
		p.noise.add(true)
	}
	if o.Drifted {
		p.Metrics.DriftRepairs.Inc()
	}
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
