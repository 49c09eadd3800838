package main

import (
	"context"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// mutation is one fault. The zero value is none.
type mutation struct {
	// skew is added to the weight of every step.
	skew int32
	// feign says when to report success and not call the real plugin.
	feign func(*v1alpha1.Rollout) bool
	// meddle runs before each SetWeight.
	meddle meddling
}

type meddling func(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error

func (m mutation) feigns(ro *v1alpha1.Rollout) bool { return m.feign != nil && m.feign(ro) }

func (m mutation) skewed(weight int32) int32 {
	if weight == 0 {
		return 0
	}
	return min(weight+m.skew, 100)
}

var mutations = map[string]mutation{
	"weight-off":             {skew: 4},
	"one-percent-left":       {feign: aborted, meddle: abortTo(1)},
	"abort-ignored":          {feign: aborted},
	"neighbour-route-edited": {meddle: editNeighbourRoutes},
	"neighbour-rule-deleted": {meddle: deleteNeighbourRules},
	"header-rule-leaked":     {feign: aborted, meddle: abortTo(0)},
	"brief-outage":           {meddle: briefOutage},
	"nothing-done":           {feign: func(*v1alpha1.Rollout) bool { return true }},
}

func aborted(ro *v1alpha1.Rollout) bool { return ro.Status.Abort }

// abortTo answers an abort by setting the canary's weight, and by nothing else.
func abortTo(canary int32) meddling {
	return func(ctx context.Context, r routes, ro *v1alpha1.Rollout, _ int32) error {
		if !aborted(ro) {
			return nil
		}
		return r.editOwnRules(ctx, ro, func(refs []gatewayv1.HTTPBackendRef) {
			refs[0].Weight, refs[1].Weight = new(100-canary), &canary
		})
	}
}

// editNeighbourRoutes changes the weight of a lone backend, which no request can notice.
func editNeighbourRoutes(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error {
	return r.edit(ctx, ro, func(route *gatewayv1.HTTPRoute) {
		if weight > 0 && !slices.ContainsFunc(route.Spec.Rules, ownedBy(ro)) {
			route.Spec.Rules[0].BackendRefs[0].Weight = &weight
		}
	})
}

func deleteNeighbourRules(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error {
	return r.edit(ctx, ro, func(route *gatewayv1.HTTPRoute) {
		if i := slices.IndexFunc(route.Spec.Rules, ownedBy(ro)); weight > 0 && i >= 0 {
			route.Spec.Rules = route.Spec.Rules[i : i+1]
		}
	})
}

// briefOutage points the Rollout's rule at the wrong port for half a second, on the way from one step to the next.
func briefOutage(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error {
	last := ro.Status.Canary.Weights
	if last == nil || last.Canary.Weight == 0 || weight <= last.Canary.Weight || weight == 100 {
		return nil
	}
	// A gateway that batches changes takes the first one after a quiet spell at once, and could drop a later one.
	time.Sleep(3 * time.Second)
	movePorts := func(by int32) error {
		return r.editOwnRules(ctx, ro, func(refs []gatewayv1.HTTPBackendRef) {
			for _, ref := range refs {
				*ref.Port += by
			}
		})
	}
	if err := movePorts(1000); err != nil {
		return err
	}
	time.Sleep(500 * time.Millisecond)
	return movePorts(-1000)
}
