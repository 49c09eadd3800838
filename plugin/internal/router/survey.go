package router

import (
	"context"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/metrics"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// surveyEvery is the controller's own resync period.
const surveyEvery = 15 * time.Minute

// survey finds, by the in-progress label, the changes that this process does not know of: those of a Rollout that
// is paused, or that was deleted or lost a route while no plugin ran. It covers the whole cluster if it may, and
// otherwise each namespace that a call shows to hold routes.
func (r *Router) survey(namespace string) {
	f := r.follower
	if f == nil {
		return
	}
	const wholeCluster, forbidden = "", "(forbidden)"
	if _, narrow := f.surveyed.get(forbidden); isNew(f.surveyed, wholeCluster) {
		go func() {
			if apierrors.IsForbidden(r.surveyIn(wholeCluster)) && isNew(f.surveyed, forbidden) {
				r.survey(namespace)
			}
		}()
	} else if narrow && isNew(f.surveyed, namespace) {
		go func() { _ = r.surveyIn(namespace) }() // Listing is an optional right.
	}
}

// surveyIn returns the error of listing HTTPRoutes. Many roles leave out the other kinds, and many clusters lack them.
func (r *Router) surveyIn(namespace string) (listErr error) {
	found := map[types.NamespacedName][]*route.Route{}
	for _, kind := range config.Kinds() {
		ctx, cancel := context.WithTimeout(r.ctx, r.CallTimeout)
		routes, err := r.follower.kube.LabelledRoutes(ctx, kind, namespace, config.DefaultLabelKey)
		if cancel(); kind == config.HTTPRoute {
			listErr = err
		}
		for _, labelled := range routes {
			for key := range labelled.Records() {
				found[key] = append(found[key], labelled)
			}
		}
	}
	for key, routes := range found {
		// It has logged its error, and the next survey tries again.
		_ = r.between(r.ctx, key, func(ctx context.Context, key types.NamespacedName) error { return r.resume(ctx, key, routes) })
	}
	return listErr
}

// resume adds routes to a Rollout's memory, and sees to it that a pass is made over them.
func (r *Router) resume(ctx context.Context, key types.NamespacedName, routes []*route.Route) error {
	m, unlock, err := r.memories.lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	known := len(m.routes)
	for _, labelled := range routes {
		m.route(decide.Target{Route: config.Route{Kind: labelled.Kind, Name: labelled.GetName()}, Namespace: labelled.GetNamespace()}).changed = true
	}
	if len(m.routes) == known {
		return nil
	}
	stored, err := r.client.Rollout(ctx, key.Namespace, key.Name)
	switch record := routes[0].Records()[key]; {
	case err == nil && stored.DeletionTimestamp == nil && usesPlugin(stored):
		m.status.CompareAndSwap(nil, &metrics.Canary{Namespace: key.Namespace, Name: key.Name})
		return r.client.Wake(ctx, stored)
	case err != nil && !kube.IsMissing(err):
		return err
	case m.request.Rollout != nil || record.Stable == "":
		return nil // The Rollout is followed already, or the record is too old to name its Services.
	default:
		// Nothing says how many pods stable has, so this takes the cautious reading.
		gone := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		gone.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{StableService: record.Stable, CanaryService: record.Canary, DynamicStableScale: true}
		return r.takeBack(ctx, m, decide.Request{Method: decide.Release, Rollout: gone})
	}
}
