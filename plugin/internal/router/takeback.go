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

// checkRollout takes a Rollout's traffic back if it has been aborted, before the controller gets to it, or is gone.
func (r *Router) checkRollout(ctx context.Context, key types.NamespacedName) error {
	m, unlock, err := r.memories.lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	known := m.request.Rollout
	if known == nil || m.request.Method == decide.Release {
		return nil
	}
	// Read under the lock, this is no older than any call so far. It does not queue behind the follower's polls.
	read := time.Now()
	stored, err := r.client.Rollout(ctx, key.Namespace, key.Name)
	switch {
	case kube.IsMissing(err) || err == nil && (stored.UID != known.UID || stored.DeletionTimestamp != nil):
		r.takenBack.set(string(known.UID), forEver)
		return r.takeBack(ctx, m, decide.Request{Method: decide.Release, Rollout: known})
	case err != nil:
		return err
	case !usesPlugin(stored):
		r.takenBack.set(string(known.UID), stored.ResourceVersion)
		return r.takeBack(ctx, m, decide.Request{Method: decide.Release, Rollout: known})
	case stored.Status.Abort && !known.Status.Abort:
		r.takenBack.set(string(known.UID), stored.ResourceVersion)
		return r.takeBack(ctx, m, decide.Request{Method: decide.RemoveRules, Rollout: stored})
	}
	r.follower.followRollout(stored, read)
	return nil
}

func usesPlugin(ro *v1alpha1.Rollout) bool {
	strategy := ro.Spec.Strategy.Canary
	return strategy != nil && strategy.TrafficRouting != nil && strategy.TrafficRouting.Plugins[config.PluginName] != nil
}

// takeBack is the follower's only write. It is the pass that a call would make.
func (r *Router) takeBack(ctx context.Context, m *memory, req decide.Request) error {
	p := &pass{Router: r, kube: r.client, memory: m}
	p.run(ctx, req)
	return p.answer(ctx)
}

// forEver stands for the resource version of a Rollout that has been deleted.
const forEver = "deleted"

var errOvertaken = errors.New("the Rollout has been aborted or removed since the controller read it")

// overtaken reports whether a call carries a Rollout from before the follower took its traffic back.
func (r *Router) overtaken(ro *v1alpha1.Rollout) bool {
	version, ok := r.takenBack.get(string(ro.UID))
	if !ok || version == forEver {
		return ok
	}
	order, err := resourceversion.CompareResourceVersion(ro.ResourceVersion, version)
	// An abort is never refused. If the versions cannot be compared, neither is the retry that follows it.
	return err == nil && order < 0 && !ro.Status.Abort
}
