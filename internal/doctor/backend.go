package doctor

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/plugin/config"
)

// backends are the ready addresses of a Rollout's Services. A set is nil if its Service is missing or unreadable.
type backends struct{ stable, canary sets.Set[string] }

func (e *exam) readBackends(ctx context.Context, c canary) backends {
	stable, next := config.Services(c.Rollout)
	return backends{e.addresses(ctx, c, stable), e.addresses(ctx, c, next)}
}

func (e *exam) addresses(ctx context.Context, c canary, service string) sets.Set[string] {
	key := client.ObjectKey{Namespace: c.Namespace, Name: service}
	err := e.client.Get(ctx, key, &corev1.Service{})
	if apierrors.IsNotFound(err) {
		e.add(Error, "service-missing", c.object(), fmt.Sprintf("Service %s does not exist", key), "create it, with a selector for the Rollout's pods")
		return nil
	}
	var list discoveryv1.EndpointSliceList
	if !e.readable("Service "+key.String(), err) || !e.readable("EndpointSlices in "+c.Namespace,
		e.client.List(ctx, &list, client.InNamespace(c.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service})) {
		return nil
	}
	ready := sets.New[string]()
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				ready.Insert(endpoint.Addresses...)
			}
		}
	}
	return ready
}

// canaryWeight returns the highest weight of the canary Service in the Rollout's rules, and whether they name it at all.
func (r *route) canaryWeight(c canary) (weight int32, named bool) {
	_, service := config.Services(c.Rollout)
	for _, source := range r.sources {
		for _, ref := range r.Spec.Rules[source.Index].BackendRefs {
			if string(ref.Name) == service && (ref.Namespace == nil && r.Metadata.Namespace == c.Namespace || string(ptr.Deref(ref.Namespace, "")) == c.Namespace) {
				weight, named = max(weight, ptr.Deref(ref.Weight, 1)), true
			}
		}
	}
	return weight, named
}

func (e *exam) checkIdleBackend(c canary, r *route, b backends, gateways []*gateway) {
	weight, named := r.canaryWeight(c)
	if idle := c.Status.Abort || c.Status.StableRS == c.Status.CurrentPodHash; !idle || !named || b.canary == nil {
		return
	}
	stable, next := config.Services(c.Rollout)
	remedy := fmt.Sprintf("set canaryBackend: onDemand in the plugin's settings and remove %s from the route, so that it is there only during a canary", next)
	if c.strategy.PingPong != nil {
		remedy = "use a gateway release that tolerates it, or replace pingPong with canaryBackend: onDemand"
	}
	empty := fmt.Sprintf("no canary is running, and its backend %s has no ready endpoints", next)
	duplicate := fmt.Sprintf("no canary is running, and its backends %s and %s lead to the same pods", stable, next)
	switch {
	case b.canary.Len() == 0 && weight > 0:
		e.add(Error, "idle-canary-empty", r.object(), fmt.Sprintf("%s, but has weight %d, so requests fail", empty, weight), "give it weight: 0, and check that the plugin runs")
	case b.canary.Len() == 0 && slices.ContainsFunc(gateways, func(g *gateway) bool { return g.provider == traefik && older(g.version, "3.0") }):
		e.add(Error, "idle-canary-empty", r.object(), empty+": Traefik 2 then answers 404 for this route and for its neighbours", remedy)
	case b.canary.Len() == 0:
		e.add(Warning, "idle-canary-empty", r.object(), empty+": some gateways then fail the whole route, even at weight 0", remedy)
	case b.canary.Intersection(b.stable).Len() == 0:
	case slices.ContainsFunc(gateways, (*gateway).freezesOnDuplicates):
		e.add(Error, "idle-canary-duplicate", r.object(), duplicate+": this Kong then rejects every update, to every route", remedy)
	default:
		e.add(Note, "idle-canary-duplicate", r.object(), duplicate+": that is usual, and known to harm only Kong's controller before "+kongMergesTargets, "none is needed; to avoid it, "+remedy)
	}
}
