package router

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/metrics"
)

// memoryLifetime is several of the controller's resyncs. A Rollout that has had no call for so long is not ours.
const memoryLifetime = time.Hour

// memory is what the plugin keeps of a Rollout that is mid-change. An idle one has none.
// Its lock makes the calls and the follower take turns, and guards all but status.
type memory struct {
	lock chan struct{}
	// request is what the follower repeats. Its Rollout is nil until there has been a call.
	request decide.Request
	routes  map[routeKey]*routeMemory
	// held is true if the controller was last told that the weight is not verified.
	held bool
	// due is when the first of its waits runs out, if one does.
	due time.Time
	// actions keeps a route that never settles from keeping the follower and the controller busy.
	actions *rate.Limiter
	// status is nil once there is nothing to remember.
	status atomic.Pointer[metrics.Canary]

	// The memories' mutex guards these.
	users    int
	used     time.Time
	stopLook context.CancelFunc
}

type routeKey struct {
	kind            config.Kind
	namespace, name string
}

type routeMemory struct {
	target  decide.Target
	history decide.History
	// changed is true if the route was last known to hold something of the Rollout's.
	changed bool
}

// sameCourse reports whether a Rollout is still heading where it was at the last request.
func (m *memory) sameCourse(ro *v1alpha1.Rollout) bool {
	last := m.request.Rollout
	return last != nil && last.Status.Abort == ro.Status.Abort &&
		last.Status.CurrentPodHash == ro.Status.CurrentPodHash && last.Status.StableRS == ro.Status.StableRS
}

// route returns the memory of a target, which may be new.
func (m *memory) route(t decide.Target) *routeMemory {
	key := routeKey{t.Kind, t.Namespace, t.Name}
	if m.routes[key] == nil {
		m.routes[key] = &routeMemory{target: t}
	}
	return m.routes[key]
}

type memories struct {
	mu    sync.Mutex
	all   map[types.NamespacedName]*memory
	swept time.Time
	// forgotten is told of each memory that is dropped.
	forgotten func(types.NamespacedName)
}

// lock waits for a Rollout's memory. A look that only reads has to make way.
func (s *memories) lock(ctx context.Context, key types.NamespacedName) (m *memory, unlock func(), err error) {
	s.mu.Lock()
	if m = s.all[key]; m == nil {
		m = &memory{lock: make(chan struct{}, 1), routes: map[routeKey]*routeMemory{}, actions: rate.NewLimiter(1, 10)}
		s.all[key] = m
	}
	if m.users, m.used = m.users+1, time.Now(); m.stopLook != nil {
		m.stopLook()
	}
	s.mu.Unlock()
	select {
	case m.lock <- struct{}{}:
		return m, func() { <-m.lock; s.leave(key, m) }, nil
	case <-ctx.Done():
		s.leave(key, m)
		return nil, nil, fmt.Errorf("wait for the plugin's other work on this Rollout: %w", ctx.Err())
	}
}

// tryLock is for a look, which stop ends if anyone else needs the memory. It returns nil if that is in use, or gone.
func (s *memories) tryLock(key types.NamespacedName, stop context.CancelFunc) (m *memory, unlock func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m = s.all[key]; m == nil || m.users > 0 {
		return nil, nil
	}
	m.users, m.stopLook = 1, stop
	m.lock <- struct{}{}
	return m, func() { <-m.lock; s.leave(key, m) }
}

func (s *memories) leave(key types.NamespacedName, m *memory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.users, m.stopLook = m.users-1, nil; m.users == 0 && m.status.Load() == nil {
		delete(s.all, key)
		s.forgotten(key)
	}
	if time.Since(s.swept) < memoryLifetime/10 {
		return
	}
	s.swept = time.Now()
	maps.DeleteFunc(s.all, func(key types.NamespacedName, m *memory) bool {
		expired := m.users == 0 && time.Since(m.used) > memoryLifetime
		if expired {
			s.forgotten(key)
		}
		return expired
	})
}

func (s *memories) canaries() []metrics.Canary {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []metrics.Canary
	for _, m := range s.all {
		if status := m.status.Load(); status != nil {
			all = append(all, *status)
		}
	}
	return all
}
