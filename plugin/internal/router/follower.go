package router

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/follow"
	"github.com/trueweight/trueweight/plugin/internal/kube"
)

// follower is the work between calls. Rollouts and routes are followed apart, so that no abort queues behind a look.
type follower struct {
	rollouts, routes *follow.Follower
	// kube has a rate limit of its own, so that polls take nothing from the calls.
	kube *kube.Client
	// surveyed holds the namespaces that were surveyed lately. The empty one is the whole cluster.
	surveyed *recent[struct{}]
}

func (r *Router) startFollower(cfg *rest.Config) (*follower, error) {
	client, err := kube.New(cfg, r.Limit)
	if err != nil {
		return nil, err
	}
	start := func(look follow.Look) *follow.Follower {
		return follow.Start(r.ctx, client.Watch, func(ctx context.Context, key types.NamespacedName) error { return r.between(ctx, key, look) })
	}
	return &follower{
		rollouts: start(r.checkRollout), routes: start(r.checkRoutes), kube: client,
		surveyed: newRecent[struct{}](surveyEvery),
	}, nil
}

// between is serve for the follower's work.
func (r *Router) between(ctx context.Context, key types.NamespacedName, look follow.Look) error {
	ctx, cancel := context.WithTimeout(ctx, r.CallTimeout)
	defer cancel()
	err := r.guard(func() error { return look(ctx, key) })
	if err != nil && !errors.Is(err, follow.ErrBusy) && isNew(r.warned, key.String()+err.Error()) {
		r.Log.Warn("cannot follow the Rollout", "rollout", key.String(), "error", oneLine(err.Error()))
	}
	return err
}

// follow tells the follower what could change the outcome of this pass.
func (p *pass) follow() {
	if p.follower == nil {
		return
	}
	ro, task := p.call.Rollout, follow.Task{Objects: maps.Clone(p.facts.objects), Read: p.began}
	for _, o := range p.outcomes {
		if object := routeObject(o.Target); o.Live != nil {
			task.Objects[object] = o.Live.GetResourceVersion()
		} else if object.Name != "" {
			task.Objects[object] = ""
		}
	}
	for _, wait := range p.progress.Waits {
		for _, service := range wait.Services {
			task.Objects[kube.Object{Resource: kube.EndpointSlices, Namespace: ro.Namespace, Name: service}] = ""
		}
		if !wait.Until.IsZero() && (task.Due.IsZero() || wait.Until.Before(task.Due)) {
			task.Due = wait.Until
		}
		if wait.Since.After(task.WaitingSince) {
			task.WaitingSince = wait.Since
		}
	}
	p.memory.due = task.Due
	if last := p.memory.request; last.Method != p.call.Method && last.Weight > 0 {
		task.Due = time.Now().Add(nextCall) // If no SetWeight follows, the last one is repeated.
	}
	if p.call.Phase == decide.Gone {
		task.Due = cmp.Or(task.Due, time.Now().Add(releaseRetry)) // No controller repeats this one if it fails.
		task.Objects[rolloutObject(ro)] = ""
		p.follower.rollouts.Forget(keyOf(ro))
	} else {
		p.follower.followRollout(ro, time.Time{})
	}
	p.follower.routes.Follow(keyOf(ro), task)
}

const releaseRetry, nextCall = 10 * time.Second, 250 * time.Millisecond

// followRollout takes no time for the controller's copy of a Rollout, which comes from its cache.
func (f *follower) followRollout(ro *v1alpha1.Rollout, read time.Time) {
	f.rollouts.Follow(keyOf(ro), follow.Task{Objects: map[kube.Object]string{rolloutObject(ro): kube.RolloutVersion(ro)}, Read: read})
}

func rolloutObject(ro *v1alpha1.Rollout) kube.Object {
	return kube.Object{Resource: kube.Rollouts, Namespace: ro.Namespace, Name: ro.Name}
}

func routeObject(t decide.Target) kube.Object {
	return kube.Object{Resource: t.Kind.Resource(), Namespace: t.Namespace, Name: t.Name}
}

func (r *Router) forget(key types.NamespacedName) {
	if r.follower != nil {
		r.follower.rollouts.Forget(key)
		r.follower.routes.Forget(key)
	}
}

// checkRoutes repeats the last request, and wakes the controller if that no longer has to wait.
func (r *Router) checkRoutes(ctx context.Context, key types.NamespacedName) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	m, unlock := r.memories.tryLock(key, stop)
	if m == nil {
		return follow.ErrBusy
	}
	ro, err := r.lookAgain(ctx, reading, m, unlock)
	if ro == nil {
		return err
	}
	r.Metrics.Wakes.Inc()
	return r.follower.kube.Wake(ctx, ro)
}

// lookAgain returns the Rollout if it needs a reconcile. It unlocks first, so that the call finds the way clear.
func (r *Router) lookAgain(ctx, reading context.Context, m *memory, unlock func()) (*v1alpha1.Rollout, error) {
	defer unlock()
	if m.request.Rollout == nil {
		return nil, nil
	}
	p := &pass{Router: r, kube: r.follower.kube, memory: m, readOnly: true}
	// A wait that has run out is most often one for a write.
	writes := m.request.Method == decide.Release || !m.due.IsZero() && !time.Now().Before(m.due)
	if !writes {
		if p.run(reading, m.request); reading.Err() != nil {
			return nil, cmp.Or(ctx.Err(), follow.ErrBusy)
		}
		if writes = slices.ContainsFunc(p.outcomes, decide.Outcome.Pressing); writes && !r.follower.mayAct(m, p.call.Rollout) {
			return nil, nil
		}
	}
	if writes {
		stored, err := r.client.Rollout(ctx, m.request.Rollout.Namespace, m.request.Rollout.Name)
		if p, err = r.settle(ctx, m, stored, err); err != nil {
			return nil, err
		}
	}
	// In a pause no call comes to tell of a writer that the plugin has backed off from.
	for _, o := range p.outcomes {
		if o.Drifted && !writes {
			p.sendEvents(ctx, p.call.Rollout, o.Notes...)
		}
	}
	if !m.held || p.progress.Holds() || p.invalid != nil || p.call.Phase == decide.Gone {
		return nil, nil
	}
	return r.follower.wake(m, p.call.Rollout), nil
}

// mayAct has a Rollout whose routes or pods never settle looked at once a second.
func (f *follower) mayAct(m *memory, ro *v1alpha1.Rollout) bool {
	allowed := m.actions.Allow()
	if !allowed {
		f.routes.LookAt(keyOf(ro), time.Now().Add(time.Second))
	}
	return allowed
}

// queueTime is how long a reconcile that the controller has queued is given to make its call.
const queueTime = 5 * time.Second

// wake returns the Rollout to wake. If that has changed since the last call, as when the controller has recorded a
// weight, it is in the controller's queue already, and a wake would only add to the load that keeps it there.
func (f *follower) wake(m *memory, ro *v1alpha1.Rollout) *v1alpha1.Rollout {
	if at, queued := f.rollouts.ChangedAfter(rolloutObject(ro), ro.ResourceVersion); queued && time.Since(at) < queueTime {
		f.routes.LookAt(keyOf(ro), at.Add(queueTime))
		return nil
	}
	if !f.mayAct(m, ro) {
		return nil
	}
	m.held = false
	return ro
}
