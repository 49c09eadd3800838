package router

import (
	"context"
	"errors"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/kube"
)

// checkRollout acts on an abort or a new revision before the controller gets to it, and on a Rollout that is gone.
func (r *Router) checkRollout(ctx context.Context, key types.NamespacedName) error {
	m, unlock, err := r.memories.lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	if m.request.Rollout == nil || m.request.Method == decide.Release {
		return nil
	}
	// This read does not queue behind the follower's polls.
	read := time.Now()
	stored, err := r.client.Rollout(ctx, key.Namespace, key.Name)
	if err == nil && m.sameCourse(stored) && m.drives(stored) {
		r.follower.followRollout(stored, read)
		return nil
	}
	_, err = r.settle(ctx, m, stored, err)
	return err
}

// drives reports whether a stored Rollout is the remembered one, and still the plugin's.
func (m *memory) drives(stored *v1alpha1.Rollout) bool {
	return stored.UID == m.request.Rollout.UID && stored.DeletionTimestamp == nil && usesPlugin(stored)
}

func usesPlugin(ro *v1alpha1.Rollout) bool {
	strategy := ro.Spec.Strategy.Canary
	return strategy != nil && strategy.TrafficRouting != nil && strategy.TrafficRouting.Plugins[config.PluginName] != nil
}

// settle is the follower's only write: the pass that a call would make. It takes the result of reading the Rollout
// under its lock, which is no older than any call so far.
func (r *Router) settle(ctx context.Context, m *memory, stored *v1alpha1.Rollout, readErr error) (*pass, error) {
	req := m.request
	switch known := req.Rollout; {
	case readErr != nil && !kube.IsMissing(readErr):
		return nil, readErr
	case readErr != nil || stored.UID != known.UID || stored.DeletionTimestamp != nil:
		r.turned.set(string(known.UID), forEver)
		req = decide.Request{Method: decide.Release, Rollout: known}
	case !usesPlugin(stored):
		r.turned.set(string(known.UID), stored.ResourceVersion)
		req = decide.Request{Method: decide.Release, Rollout: unrouted(known, stored)}
	case !m.sameCourse(stored) || req.Method == decide.Release:
		r.turned.set(string(known.UID), stored.ResourceVersion)
		req = decide.Request{Method: decide.RemoveRules, Rollout: stored}
	default:
		req.Rollout = stored
	}
	p := &pass{Router: r, kube: r.client, memory: m}
	p.run(ctx, req)
	_ = p.answer(ctx) // That error is for the controller, which a failed write is not left to.
	var failures []error
	for _, o := range p.outcomes {
		failures = append(failures, o.Failed)
	}
	return p, errors.Join(failures...)
}

// unrouted returns a Rollout that has dropped the plugin as it is now, with the Services that its routes still name.
func unrouted(known, stored *v1alpha1.Rollout) *v1alpha1.Rollout {
	if stored.Spec.Strategy.Canary == nil {
		return known
	}
	ro := stored.DeepCopy()
	strategy := ro.Spec.Strategy.Canary
	strategy.StableService, strategy.CanaryService = config.Services(known)
	return ro
}

// forEver stands for the resource version of a Rollout that has been deleted.
const forEver = "deleted"

var errOvertaken = errors.New("the Rollout has been aborted, changed or removed since the controller read it, and the controller will read it again")

// overtaken reports whether a call carries a Rollout from before a change of course that the follower has acted on.
func (r *Router) overtaken(ro *v1alpha1.Rollout) bool {
	version, ok := r.turned.get(string(ro.UID))
	if !ok || version == forEver {
		return ok
	}
	order, err := resourceversion.CompareResourceVersion(ro.ResourceVersion, version)
	// An abort is never refused. If the versions cannot be compared, neither is the retry that follows it.
	return err == nil && order < 0 && !ro.Status.Abort
}
