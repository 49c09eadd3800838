package router

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// lookupTimeout bounds a request beside the routes' own, so that those keep most of the call's time.
func (r *Router) lookupTimeout() time.Duration { return r.CallTimeout / 6 }

// facts implements decide.Facts for one pass, whose context it holds. Each is read once, however many routes ask.
type facts struct {
	*Router
	ctx  context.Context
	kube *kube.Client
	ro   *v1alpha1.Rollout
	read sync.Map

	// objects holds the version of each object that a decision has rested on, for the follower to watch.
	mu      sync.Mutex
	objects map[kube.Object]string
}

func lookUp[T any](f *facts, key string, read func(context.Context) (T, error)) (T, error) {
	once, _ := f.read.LoadOrStore(key, sync.OnceValues(func() (T, error) {
		ctx, cancel := context.WithTimeout(f.ctx, f.lookupTimeout())
		defer cancel()
		return read(ctx)
	}))
	return once.(func() (T, error))()
}

func (*facts) Now() time.Time { return time.Now() }

func (f *facts) ReplicaSets() ([]decide.ReplicaSet, error) {
	return lookUp(f, "replica sets", func(ctx context.Context) ([]decide.ReplicaSet, error) {
		sets, err := f.kube.ReplicaSets(ctx, f.ro)
		// The current one may be yet to come.
		f.dependOn(kube.ReplicaSets, f.ro.Name+"-"+f.ro.Status.CurrentPodHash, kube.ReplicaSetVersion(decide.ReplicaSet{}))
		for _, rs := range sets {
			if rs.Ready > 0 || rs.Revision == f.ro.Status.StableRS || rs.Revision == f.ro.Status.CurrentPodHash {
				f.dependOn(kube.ReplicaSets, rs.Name, kube.ReplicaSetVersion(rs))
			}
		}
		return sets, err
	})
}

func (f *facts) RunningArms() ([]string, error) {
	return lookUp(f, "arms", func(ctx context.Context) ([]string, error) {
		f.dependOn(kube.Experiments, f.ro.Status.Canary.CurrentExperiment, "")
		return f.kube.RunningArms(ctx, f.ro)
	})
}

func (f *facts) dependOn(resource, name, version string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if name != "" {
		f.objects[kube.Object{Resource: resource, Namespace: f.ro.Namespace, Name: name}] = version
	}
}

func (f *facts) Endpoints(service, revision string) (decide.Endpoints, error) {
	return lookUp(f, "endpoints "+service+" "+revision, func(ctx context.Context) (decide.Endpoints, error) {
		f.dependOn(kube.EndpointSlices, service, "")
		return f.kube.Endpoints(ctx, f.ro, service, revision)
	})
}

func (f *facts) Ports(service string) ([]corev1.ServicePort, error) {
	return lookUp(f, "ports "+service, func(ctx context.Context) ([]corev1.ServicePort, error) {
		return f.kube.ServicePorts(ctx, f.ro.Namespace, service)
	})
}

func (f *facts) StoredSteps() ([]v1alpha1.CanaryStep, error) {
	return lookUp(f, "steps", func(ctx context.Context) ([]v1alpha1.CanaryStep, error) {
		stored, err := f.kube.Rollout(ctx, f.ro.Namespace, f.ro.Name)
		if err != nil || stored.Spec.Strategy.Canary == nil {
			return nil, err
		}
		return stored.Spec.Strategy.Canary.Steps, nil
	})
}

func (f *facts) Neighbours(kind config.Kind, namespace string) ([]*route.Route, error) {
	return lookUp(f, "neighbours "+string(kind), func(ctx context.Context) ([]*route.Route, error) {
		routes, err := f.kube.Neighbours(ctx, kind, namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("cannot list the neighbouring routes: %w", err)
		}
		return routes, nil
	})
}

func (f *facts) RequireFeatures(gateway route.Parent, features ...string) error {
	_, err := lookUp(f, fmt.Sprint("features ", gateway, features), func(ctx context.Context) (struct{}, error) {
		return struct{}{}, f.kube.RequireFeatures(ctx, gateway, features)
	})
	return err
}

func (f *facts) Gateway(parent route.Parent) route.Gateway {
	key := "gateway " + parent.Namespace + "/" + parent.Name
	if gateway, fresh := f.gateways.get(key); fresh {
		return gateway
	}
	gateway, err := lookUpIfAllowed(f, key, func(ctx context.Context) (route.Gateway, error) { return f.kube.Gateway(ctx, parent) })
	if gateway.Missing = apierrors.IsNotFound(err); err == nil {
		f.gateways.add(key, gateway)
	}
	return gateway
}

func (f *facts) TrafficPolicies(namespace string) []route.TrafficPolicy {
	policies, _ := lookUpIfAllowed(f, "policies "+namespace, func(ctx context.Context) ([]route.TrafficPolicy, error) {
		return f.kube.TrafficPolicies(ctx, namespace)
	})
	return policies
}

// lookUpIfAllowed is for what takes an optional right, and does not ask again soon for what it has been refused.
func lookUpIfAllowed[T any](f *facts, key string, read func(context.Context) (T, error)) (found T, err error) {
	if _, refused := f.forbidden.get(key); refused {
		return found, nil
	}
	if found, err = lookUp(f, key, read); apierrors.IsForbidden(err) {
		f.forbidden.set(key, struct{}{})
	}
	return found, err
}

func (f *facts) Attempt() (route.Attempt, error) {
	return lookUp(f, "attempt", func(ctx context.Context) (route.Attempt, error) { return f.kube.Attempt(ctx, f.ro) })
}

// checkLag is long enough for the controller's cache to catch up with a read from the API server.
const checkLag = 250 * time.Millisecond

// AbortIsDue allows for the controller having read the analyses before it called. A failure counts only in a
// reconcile that began after the controller must have seen it, since an earlier one would advance.
func (f *facts) AbortIsDue() bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(f.ctx), f.lookupTimeout())
	defer cancel()
	check, failed := f.kube.FailedCheck(ctx, f.ro)
	if !failed {
		return false
	}
	failedAt := time.Now()
	if at := check.Status.CompletedAt; at != nil && time.Since(at.Time) > time.Second {
		failedAt = at.Add(time.Second) // It is in whole seconds.
	}
	failedAt, _ = f.failedChecks.add(string(check.UID), failedAt)
	const callsPerReconcile = 4
	// Saying no fails this reconcile, so the next call belongs to a later one.
	return time.Since(failedAt) > callsPerReconcile*f.CallTimeout || time.Since(failedAt) > checkLag && !isNew(f.reconcileFailed, string(check.UID))
}
