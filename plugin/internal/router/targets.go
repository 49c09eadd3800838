package router

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// targets is the routes of one pass, each once.
type targets struct {
	list []decide.Target
	// listed holds the routes that a selector's list has read already.
	listed map[routeKey]*route.Route
	// failures are the outcomes of selectors that found nothing, or failed.
	failures []decide.Outcome
	// unlisted holds the kinds whose selector failed. A route of such a kind may still be selected.
	unlisted []config.Kind
}

func (t *targets) add(target decide.Target, live *route.Route) {
	key := routeKey{target.Kind, target.Namespace, target.Name}
	if _, added := t.listed[key]; !added {
		t.list, t.listed[key] = append(t.list, target), live
	}
}

// findTargets returns the routes that the config names or selects, and the strays: those that it once did.
func (p *pass) findTargets(ctx context.Context) targets {
	t, cfg := targets{listed: map[routeKey]*route.Route{}}, p.call.Config
	if p.call.Phase != decide.Gone {
		for _, named := range cfg.Routes {
			t.add(decide.Target{Route: named, Namespace: cfg.Namespace}, nil)
		}
		for _, selector := range cfg.Selectors {
			p.addSelected(ctx, &t, selector)
		}
	}
	var strays []decide.Target
	for _, remembered := range p.memory.routes {
		if remembered.changed {
			strays = append(strays, remembered.target)
		}
	}
	slices.SortFunc(strays, func(a, b decide.Target) int { return cmp.Compare(a.String(), b.String()) })
	for _, stray := range strays {
		stray.Selected = stray.Namespace == cfg.Namespace && slices.Contains(t.unlisted, stray.Kind)
		stray.Stray = !stray.Selected
		t.add(stray, nil)
	}
	return t
}

func (p *pass) addSelected(ctx context.Context, t *targets, s config.Selector) {
	cfg := p.call.Config
	routes, err := p.kube.Routes(ctx, s.Kind, cfg.Namespace, s.Labels.String())
	for _, r := range routes {
		t.add(decide.SelectedTarget(cfg, r), r)
	}
	// A route may have left the selector before this process knew the Rollout. Then only the label leads to it.
	if err == nil && p.memory.request.Rollout == nil && cfg.LabelKey != "" {
		var labelled []*route.Route
		labelled, err = p.kube.LabelledRoutes(ctx, s.Kind, cfg.Namespace, cfg.LabelKey)
		for _, r := range labelled {
			if _, recorded := r.Records()[keyOf(p.call.Rollout)]; recorded {
				p.memory.route(decide.SelectedTarget(cfg, r)).changed = true
			}
		}
	}
	switch {
	case err == nil && len(routes) == 0:
		t.failures = append(t.failures, decide.NothingSelected(fmt.Errorf("nothing selected: no %s in %s matches %sSelector %q", s.Kind, cfg.Namespace, s.Kind.Key(), s.Labels)))
	case err != nil:
		err = fmt.Errorf("cannot list the %ss in %s for %sSelector: %w", s.Kind, cfg.Namespace, s.Kind.Key(), err)
		failure := decide.Outcome{Failed: err}
		if kube.IsMissing(err) {
			failure = decide.NothingSelected(err)
		}
		t.failures, t.unlisted = append(t.failures, failure), append(t.unlisted, s.Kind)
	}
}
