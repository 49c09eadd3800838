package framework

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/traffic/history"
)

// watch records every version of the route, so that a change which is soon undone is seen too.
func (r *Route) watch(created *unstructured.Unstructured) error {
	ctx, cancel := context.WithCancel(r.env.background)
	r.unwatch = cancel
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, created.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = "metadata.name=" + created.GetName()
			return r.resource.Watch(ctx, options)
		},
	})
	if err != nil {
		return fmt.Errorf("watch route %s: %w", r.Name, err)
	}
	r.env.running.Go(func() {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type == watch.Modified {
				if _, err := r.record(object); err != nil {
					r.env.report(NeighbourObjects, err.Error())
				}
			}
		}
		if ctx.Err() == nil {
			r.env.report(Coverage, "wanted to see every version of route "+r.Name+"; the watch ended early")
		}
	})
	return nil
}

// record adds a version to the history, unless it is there already, and returns a copy.
func (r *Route) record(object *unstructured.Unstructured) (*gatewayv1.HTTPRoute, error) {
	route, err := decode(object)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	i, found := slices.BinarySearchFunc(r.versions, route, func(a, b *gatewayv1.HTTPRoute) int {
		order, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
		return order
	})
	if !found {
		r.versions = slices.Insert(r.versions, i, route)
	}
	return route.DeepCopy(), nil
}

// history returns the versions so far, ready to be judged.
func (r *Route) history() history.Route {
	h := history.Route{Name: r.Name, Namespace: r.Namespace, ServiceNamespace: r.env.Namespace, Fixed: r.Fixed}
	for _, app := range r.apps {
		h.Owners = append(h.Owners, history.Owner{Stable: app.StableService, Canary: app.CanaryService, OnDemand: app.onDemand})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, version := range r.versions {
		h.Versions = append(h.Versions, history.Version{HTTPRoute: version, BySpec: r.bySpec[version.ResourceVersion]})
	}
	return h
}

// Share returns the percentage of the live route's first rule that goes to a Service. Use it where traffic cannot
// show the split, such as while the gateway's controller is stopped.
func (r *Route) Share(service string) float64 {
	return r.history().Share(r.Live().Spec.Rules[0], service)
}

// ExpectLabelled expects a label on every version of the route so far that sent anything to a canary.
func (r *Route) ExpectLabelled(check Check, key string) {
	r.Live()
	if err := r.history().Unlabelled(key); err != nil {
		r.env.Failf(check, "%v", err)
	}
}

// Writes returns how often anybody but the spec has changed more of the route than its status.
func (r *Route) Writes() int {
	r.Live()
	return r.history().Writes()
}

func (r *Route) judge(ctx context.Context) {
	if r.exists {
		if _, err := r.get(ctx); err != nil {
			r.env.record(timed(NeighbourObjects, fmt.Sprintf("wanted route %s to be there at the end; saw: %v", r.Name, err)))
		}
	}
	if harm := r.history().Harm(); harm != nil {
		r.env.report(NeighbourObjects, harm.Error())
	}
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // API objects always encode.
	return string(data)
}
