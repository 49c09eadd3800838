package framework

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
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

// record files a version in order, once, and returns a copy.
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

// history is what a route's versions show.
type history struct {
	// written holds the rules that the spec wrote, and labels its labels.
	written []gatewayv1.HTTPRouteRule
	labels  map[string]string
	// writes counts the versions in which somebody else changed more than the status.
	writes int
	// harm describes the first of those that changed what no Rollout owns.
	harm string
}

func (r *Route) history() history {
	r.mu.Lock()
	defer r.mu.Unlock()
	var h history
	before := new(gatewayv1.HTTPRoute)
	for _, after := range r.versions {
		if before.UID != after.UID {
			before, h.written, h.labels = new(gatewayv1.HTTPRoute), nil, map[string]string{}
		}
		switch {
		case r.own[after.ResourceVersion]:
			old, now := r.bare(before.Spec.Rules), r.bare(after.Spec.Rules)
			h.written = append(without(h.written, without(old, now)), without(now, old)...)
			maps.DeleteFunc(h.labels, func(key, _ string) bool { return after.Labels[key] == "" })
			for key, value := range after.Labels {
				if before.Labels[key] != value {
					h.labels[key] = value
				}
			}
		case before.Generation != after.Generation || !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations):
			h.writes++
			if h.harm == "" {
				h.harm = r.harm(h.written, before, after)
			}
		}
		before = after
	}
	return h
}

func (r *Route) harm(written []gatewayv1.HTTPRouteRule, before, after *gatewayv1.HTTPRoute) string {
	if len(r.apps) == 0 {
		return fmt.Sprintf("wanted no write to route %s; saw generation %d, labels %v, annotations %v and rules %s",
			r.Name, after.Generation, after.Labels, after.Annotations, compact(after.Spec.Rules))
	}
	others := slices.DeleteFunc(slices.Clone(written), r.owned)
	if lost := without(others, after.Spec.Rules); len(lost) > 0 {
		return fmt.Sprintf("wanted route %s to keep the rule %s; saw %s", r.Name, compact(lost[0]), compact(after.Spec.Rules))
	}
	if !slices.Equal(before.Spec.Hostnames, after.Spec.Hostnames) || !equality.Semantic.DeepEqual(before.Spec.ParentRefs, after.Spec.ParentRefs) {
		return fmt.Sprintf("wanted route %s to keep its hostnames and parents; saw %s", r.Name, compact(after.Spec))
	}
	return ""
}

// owned reports whether a rule's weights are some Rollout's to set.
func (r *Route) owned(rule gatewayv1.HTTPRouteRule) bool {
	if rule.Name != nil && slices.Contains(r.Fixed, *rule.Name) {
		return false
	}
	return slices.ContainsFunc(r.apps, func(a *App) bool {
		return r.find(rule, a.StableService) >= 0 && (a.onDemand || r.find(rule, a.CanaryService) >= 0)
	})
}

// find returns the index of a rule's reference to a Service in the spec's namespace, or -1.
func (r *Route) find(rule gatewayv1.HTTPRouteRule, service string) int {
	return slices.IndexFunc(rule.BackendRefs, func(ref gatewayv1.HTTPBackendRef) bool {
		namespace := r.Namespace
		if ref.Namespace != nil {
			namespace = string(*ref.Namespace)
		}
		return string(ref.Name) == service && namespace == r.env.Namespace
	})
}

// bare returns the rules without the weights that a Rollout may set.
func (r *Route) bare(rules []gatewayv1.HTTPRouteRule) []gatewayv1.HTTPRouteRule {
	bare := make([]gatewayv1.HTTPRouteRule, len(rules))
	for i, rule := range rules {
		bare[i] = *rule.DeepCopy()
		if !r.owned(rule) {
			continue
		}
		for _, app := range r.apps {
			for _, service := range []string{app.StableService, app.CanaryService} {
				if at := r.find(rule, service); at >= 0 {
					bare[i].BackendRefs[at].Weight = nil
				}
			}
		}
	}
	return bare
}

// Writes returns how often anybody but the spec has changed more of the route than its status.
func (r *Route) Writes() int {
	r.Live()
	return r.history().writes
}

func (r *Route) judge(ctx context.Context) {
	if r.exists {
		if _, err := r.get(ctx); err != nil {
			r.env.report(NeighbourObjects, fmt.Sprintf("wanted route %s to be there at the end; saw: %v", r.Name, err))
		}
	}
	if harm := r.history().harm; harm != "" {
		r.env.report(NeighbourObjects, harm)
	}
}

// without takes each rule of b out of a, once.
func without(a, b []gatewayv1.HTTPRouteRule) []gatewayv1.HTTPRouteRule {
	a = slices.Clone(a)
	for _, rule := range b {
		if i := slices.IndexFunc(a, func(other gatewayv1.HTTPRouteRule) bool { return equality.Semantic.DeepEqual(rule, other) }); i >= 0 {
			a = slices.Delete(a, i, i+1)
		}
	}
	return a
}

func compact(value any) string {
	data, _ := json.Marshal(value) // API objects always encode.
	return string(data)
}
