package router

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// target is a route to work on.
type target struct {
	config.Route
	// listed is the route as a selector's list returned it. It is nil for a route given by name.
	listed *route.Route
	// stray is true for a route that has the Rollout's changes, but no longer matches its selector.
	stray bool
}

// configured reports whether the config names or selects the route.
func (c *call) configured(r *route.Route) bool {
	return slices.ContainsFunc(c.cfg.Routes, func(named config.Route) bool { return named.Kind == r.Kind && named.Name == r.GetName() }) ||
		slices.ContainsFunc(c.cfg.Selectors, func(s config.Selector) bool {
			return s.Kind == r.Kind && s.Labels.Matches(labels.Set(r.GetLabels()))
		})
}

// selected lists the routes that a selector adds to those given by name.
func (c *call) selected(ctx context.Context, s config.Selector) ([]target, error) {
	var targets []target
	matched := false
	for _, query := range c.queries(s) {
		routes, err := c.kube.Routes(ctx, s.Kind, c.cfg.Namespace, query, func(r *route.Route) bool {
			_, recorded := r.Record(c.subject(nil))
			return recorded || s.Labels.Matches(labels.Set(r.GetLabels()))
		})
		if err != nil {
			return targets, fmt.Errorf("cannot list the %ss in %s for %sSelector: %w", s.Kind, c.cfg.Namespace, s.Kind.Key(), err)
		}
		for _, r := range routes {
			stray := !s.Labels.Matches(labels.Set(r.GetLabels()))
			matched = matched || !stray
			same := func(other config.Route) bool { return other.Kind == s.Kind && other.Name == r.GetName() }
			if !slices.ContainsFunc(c.cfg.Routes, same) && !slices.ContainsFunc(targets, func(t target) bool { return same(t.Route) }) {
				targets = append(targets, target{Route: config.Route{Kind: s.Kind, Name: r.GetName(), RuleNames: c.cfg.RuleNames}, listed: r, stray: stray})
			}
		}
	}
	if !matched {
		return targets, fmt.Errorf("%w: no %s in %s matches %sSelector %q", errNoMatch, s.Kind, c.cfg.Namespace, s.Kind.Key(), s.Labels)
	}
	return targets, nil
}

var errNoMatch = errors.New("nothing selected")

// queries returns label selectors that find the selected routes and the strays. Only the annotation marks a stray
// for certain, and that takes a list of the whole namespace. For an idle Rollout the in-progress label is enough.
func (c *call) queries(s config.Selector) []string {
	if c.healthy() && c.cfg.LabelKey != "" {
		return []string{s.Labels.String(), c.cfg.LabelKey}
	}
	return []string{""}
}

// listOutcome turns a selector's failure into an outcome. One that finds nothing holds no step by itself,
// since other keys may name routes.
func (c *call) listOutcome(err error) outcome {
	if errors.Is(err, errNoMatch) || kube.IsMissing(err) {
		return outcome{skipped: true, Result: route.Result{Notes: []route.Note{{Reason: reasonRouteNotFound, Message: err.Error()}}}}
	}
	return outcome{failed: err}
}
