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

// survey finds the changes that this process does not know of: paused canaries by their Rollouts' status, and by the
// in-progress label the routes of a Rollout that was deleted, or lost a route, while no plugin ran. It covers the
// whole cluster if it may, and otherwise each namespace that a call shows to hold routes.
func (r *Router) survey(namespace, instance string) {
	f := r.follower
	if f == nil {
		return
	}
	const wholeCluster, forbidden = "", "(forbidden)"
	if _, narrow := f.surveyed.get(forbidden); isNew(f.surveyed, wholeCluster) {
		go func() {
			if apierrors.IsForbidden(r.surveyIn(wholeCluster, instance)) && isNew(f.surveyed, forbidden) {
				r.survey(namespace, instance)
			}
		}()
	} else if narrow && isNew(f.surveyed, namespace) {
		go func() { _ = r.surveyIn(namespace, instance) }() // Listing is an optional right.
	}
}

// surveyIn returns the error of listing HTTPRoutes. Many roles leave out the other kinds, and many clusters lack them.
func (r *Router) surveyIn(namespace, instance string) (listErr error) {
	found := map[types.NamespacedName][]*route.Route{}
	ctx, cancel := context.WithTimeout(r.ctx, r.CallTimeout)
	updating, _ := r.follower.kube.UpdatingRollouts(ctx, namespace) // The next survey tries again.
	cancel()
	for _, key := range updating {
		found[key] = nil
	}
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
	time.AfterFunc(2*queueTime, func() {
		for _, key := range updating {
			_ = r.between(r.ctx, key, func(ctx context.Context, key types.NamespacedName) error { return r.adopt(ctx, key, instance) })
		}
	})
	return listErr
}

// adopt follows a canary for which even a wake has brought no call, as while stable is short of pods. The weight in
// its status stands for the last request. A Rollout of another instance of the controller has a plugin of its own.
func (r *Router) adopt(ctx context.Context, key types.NamespacedName, instance string) error {
	m, unlock, err := r.memories.lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	if m.request.Rollout != nil {
		return nil
	}
	stored, err := r.client.Rollout(ctx, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	last := stored.Status.Canary.Weights
	if last == nil || !usesPlugin(stored) || stored.Status.Abort || stored.Status.StableRS == stored.Status.CurrentPodHash || instanceOf(stored) != instance {
		return nil
	}
	m.request = decide.Request{Method: decide.RemoveRules, Rollout: stored}
	if last.Canary.PodTemplateHash == stored.Status.CurrentPodHash {
		m.request = decide.Request{Method: decide.SetWeight, Rollout: stored, Weight: last.Canary.Weight, Experiments: last.Additional, Repeated: true}
	}
	_, err = r.settle(ctx, m, stored, nil)
	return err
}

func instanceOf(ro *v1alpha1.Rollout) string { return ro.Labels[v1alpha1.LabelKeyControllerInstanceID] }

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
	if len(m.routes) == known && m.request.Rollout != nil {
		return nil
	}
	var record route.Record
	if len(routes) > 0 {
		record = routes[0].Records()[key]
	}
	stored, err := r.client.Rollout(ctx, key.Namespace, key.Name)
	switch {
	case err == nil && stored.DeletionTimestamp == nil && usesPlugin(stored):
		if len(routes) > 0 {
			m.status.CompareAndSwap(nil, &metrics.Canary{Namespace: key.Namespace, Name: key.Name})
		} else if stored.Status.Abort {
			return nil
		}
		return r.client.Wake(ctx, stored)
	case err != nil && !kube.IsMissing(err):
		return err
	case m.request.Rollout != nil || record.Stable == "":
		return nil // The Rollout is followed already, or the record is too old to name its Services.
	default:
		// Nothing says how many pods stable has, so this takes the cautious reading.
		gone := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		gone.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{StableService: record.Stable, CanaryService: record.Canary, DynamicStableScale: true}
		if stored != nil {
			gone.UID = stored.UID
		}
		m.request = decide.Request{Method: decide.Release, Rollout: gone}
		_, err = r.settle(ctx, m, stored, err)
		return err
	}
}
