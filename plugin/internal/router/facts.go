package router

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

const (
	// briefWait is how long a call waits for something that normally takes a moment. Giving up costs the
	// controller's retry, 10 s later.
	briefWait = 5 * time.Second
	pollEvery = 100 * time.Millisecond
)

// asideTimeout bounds a request beside the routes' own, so that those keep most of the call's time.
func (c *call) asideTimeout() time.Duration { return c.timeout / 6 }

// patience is how long a call waits for endpoints before it writes.
func (c *call) patience() time.Duration { return min(briefWait, c.timeout/4) }

// fact is read at most once in a call, however many routes ask.
type fact[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (f *fact[T]) get(ctx context.Context, timeout time.Duration, read func(context.Context) (T, error)) (T, error) {
	f.once.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		f.value, f.err = read(ctx)
	})
	return f.value, f.err
}

type facts struct {
	stableHasPod, stableSwitched fact[bool]
	ports                        fact[map[string][]corev1.ServicePort]
	steps                        fact[[]route.Step]
	neighbours                   fact[[]*route.Route]

	mu        sync.Mutex
	sightings map[lookout]*fact[sighting]
}

func (f *facts) sighting(l lookout) *fact[sighting] {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sightings == nil {
		f.sightings = map[lookout]*fact[sighting]{}
	}
	if f.sightings[l] == nil {
		f.sightings[l] = new(fact[sighting])
	}
	return f.sightings[l]
}

func (c *call) hasAvailablePod(ctx context.Context, revision string) (bool, error) {
	sets, err := c.kube.ReplicaSets(ctx, c.ro, revision)
	return len(sets) > 0 && sets[0].Status.Available > 0, err
}

// stableHasPod says yes when it cannot tell, since a failed check must not block the way back.
func (c *call) stableHasPod(ctx context.Context) bool {
	has, err := c.facts.stableHasPod.get(ctx, c.asideTimeout(), func(ctx context.Context) (bool, error) {
		return c.hasAvailablePod(ctx, c.ro.Status.StableRS)
	})
	return has || err != nil
}

// servicePorts reads the ports that it takes to add references. A missing Service has none.
func (c *call) servicePorts(ctx context.Context, experiments []string) (map[string][]corev1.ServicePort, error) {
	return c.facts.ports.get(ctx, c.asideTimeout(), func(ctx context.Context) (map[string][]corev1.ServicePort, error) {
		stable, canary := config.Services(c.ro)
		ports := map[string][]corev1.ServicePort{}
		for _, name := range append([]string{stable, canary}, experiments...) {
			found, err := c.kube.ServicePorts(ctx, c.ro.Namespace, name)
			if err != nil && !kube.IsMissing(err) {
				return nil, fmt.Errorf("cannot read Service %s: %w", name, err)
			}
			ports[name] = found
		}
		return ports, nil
	})
}

// neighbours lists the namespace's HTTPRoutes. Listing is an optional right, so there may be none to see.
func (c *call) neighbours(ctx context.Context) ([]*route.Route, error) {
	return c.facts.neighbours.get(ctx, c.asideTimeout(), func(ctx context.Context) ([]*route.Route, error) {
		routes, err := c.kube.Routes(ctx, config.HTTPRoute, c.cfg.Namespace, "", func(r *route.Route) bool {
			r.SetManagedFields(nil)
			return true
		})
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("cannot list the neighbouring routes: %w", err)
		}
		return routes, nil
	})
}
