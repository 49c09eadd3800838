package main

import (
	"context"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// This file holds the faults that are over before any sample is taken.

func recorded(ro *v1alpha1.Rollout) int32 {
	if ro.Status.Canary.Weights == nil {
		return 0
	}
	return ro.Status.Canary.Weights.Canary.Weight
}

func firstStep(ro *v1alpha1.Rollout, weight int32) bool { return recorded(ro) == 0 && weight > 0 }

func laterStep(ro *v1alpha1.Rollout, weight int32) bool {
	return recorded(ro) > 0 && weight > recorded(ro)
}

func justAborted(ro *v1alpha1.Rollout, _ int32) bool { return aborted(ro) && recorded(ro) > 0 }

// briefly changes the Rollout's route for a while, and then puts its rules back.
func briefly(when condition, length time.Duration, change func(route *gatewayv1.HTTPRoute, own *gatewayv1.HTTPRouteRule)) meddling {
	return only(when, func(ctx context.Context, r routes, ro *v1alpha1.Rollout, _ int32) error {
		var rules []gatewayv1.HTTPRouteRule
		err := r.editOwnRoute(ctx, ro, func(route *gatewayv1.HTTPRoute, own *gatewayv1.HTTPRouteRule) {
			rules = route.DeepCopy().Spec.Rules
			change(route, own)
		})
		if err != nil {
			return err
		}
		time.Sleep(length)
		return r.editOwnRoute(ctx, ro, func(route *gatewayv1.HTTPRoute, _ *gatewayv1.HTTPRouteRule) { route.Spec.Rules = rules })
	})
}

func weigh(canary int32) func(*gatewayv1.HTTPRoute, *gatewayv1.HTTPRouteRule) {
	return func(_ *gatewayv1.HTTPRoute, own *gatewayv1.HTTPRouteRule) {
		own.BackendRefs[0].Weight, own.BackendRefs[1].Weight = new(100-canary), &canary
	}
}

// addCanaryRule adds a rule that sends whatever it matches to the canary.
func addCanaryRule(match gatewayv1.HTTPRouteMatch) func(*gatewayv1.HTTPRoute, *gatewayv1.HTTPRouteRule) {
	return func(route *gatewayv1.HTTPRoute, own *gatewayv1.HTTPRouteRule) {
		canary := own.BackendRefs[1]
		canary.Weight = nil
		route.Spec.Rules = append(route.Spec.Rules, gatewayv1.HTTPRouteRule{
			Matches: []gatewayv1.HTTPRouteMatch{match}, BackendRefs: []gatewayv1.HTTPBackendRef{canary},
		})
	}
}

var (
	// homePage outranks the Rollout's own rule for the background requests.
	homePage = gatewayv1.HTTPRouteMatch{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchExact), Value: new("/")}}
	testers  = gatewayv1.HTTPRouteMatch{Headers: []gatewayv1.HTTPHeaderMatch{{Name: "X-Tester", Value: "yes"}}}
)

// outrankOwnRule sends everyone to the canary for a while, with every weight right. It then lets the gateway catch up,
// so that the sample is right too.
func outrankOwnRule(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error {
	if weight == 100 {
		return nil
	}
	defer time.Sleep(4 * time.Second)
	return briefly(laterStep, 6*time.Second, addCanaryRule(homePage))(ctx, r, ro, weight)
}

func swapRules(route *gatewayv1.HTTPRoute, _ *gatewayv1.HTTPRouteRule) {
	slices.Reverse(route.Spec.Rules)
}

// briefOutage points the Rollout's rule at the wrong port for half a second, on the way from one step to the next.
func briefOutage(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error {
	if !laterStep(ro, weight) || weight == 100 {
		return nil
	}
	// A gateway that batches changes takes the first one after a quiet spell at once, and could drop a later one.
	time.Sleep(3 * time.Second)
	return briefly(laterStep, 500*time.Millisecond, func(_ *gatewayv1.HTTPRoute, own *gatewayv1.HTTPRouteRule) {
		for _, ref := range own.BackendRefs {
			*ref.Port += 1000
		}
	})(ctx, r, ro, weight)
}
