package framework

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/traffic/history"
)

// watch records every version of the route until unwatch is called.
func (r *Route) watch(created *unstructured.Unstructured) error {
	ctx, cancel := context.WithCancel(r.env.background)
	r.unwatch = cancel
	return r.env.watch(ctx, r.resource, created, func(object *unstructured.Unstructured) error {
		_, err := r.record(object)
		return err
	})
}

// record adds a version to the history, unless it is there already, and returns a copy.
func (r *Route) record(object *unstructured.Unstructured) (*gatewayv1.HTTPRoute, error) {
	route, err := decode(object)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.versions = insertVersion(r.versions, route, (*gatewayv1.HTTPRoute).GetResourceVersion)
	if _, again := r.seen[route.ResourceVersion]; !again {
		r.seen[route.ResourceVersion] = time.Now()
	}
	return route.DeepCopy(), nil
}

// history returns the versions so far, ready to be judged.
func (r *Route) history() history.Route {
	h := history.Route{Name: r.Name, Namespace: r.Namespace, ServiceNamespace: r.env.Namespace, Fixed: r.Fixed}
	for _, app := range r.apps {
		h.Owners = append(h.Owners, app.owner())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, version := range r.versions {
		at, bySpec := r.bySpec[version.ResourceVersion]
		if r.tool != "" && i > 0 && wrote(r.tool, r.versions[i-1], version) {
			at, bySpec = r.seen[version.ResourceVersion], true
		}
		h.Versions = append(h.Versions, history.Version{HTTPRoute: version, BySpec: bySpec, At: at})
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
