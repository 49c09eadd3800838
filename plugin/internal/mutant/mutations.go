package main

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// mutation is one fault. The zero value is none.
type mutation struct {
	// skew is added to the weight of every step.
	skew int32
	// feign says when to report success and not call the real plugin.
	feign func(*v1alpha1.Rollout) bool
	// slow says which call is the first to be held up, once, before it is carried out.
	slow func(*v1alpha1.Rollout) bool
	// unverified skips the real plugin's verification, which would find what was done after its write and hold the step.
	unverified bool
	// config replaces the Rollout's plugin config.
	config string
	// before runs before each SetWeight, and after once the real plugin has done that or a header step.
	before, after meddling
}

type (
	meddling  func(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error
	condition func(ro *v1alpha1.Rollout, weight int32) bool
)

func (m mutation) feigns(ro *v1alpha1.Rollout) bool { return m.feign != nil && m.feign(ro) }

func (m mutation) skewed(weight int32) int32 {
	if weight == 0 {
		return 0
	}
	return min(weight+m.skew, 100)
}

// shown returns the Rollout as the real plugin is to see it.
func (m mutation) shown(ro *v1alpha1.Rollout) *v1alpha1.Rollout {
	if m.config != "" {
		ro = ro.DeepCopy()
		ro.Spec.Strategy.Canary.TrafficRouting.Plugins["argoproj-labs/gatewayAPI"] = json.RawMessage(m.config)
	}
	return ro
}

var mutations = map[string]mutation{
	"weight-off":             {skew: 4},
	"one-percent-left":       {feign: aborted, before: abortTo(1)},
	"abort-ignored":          {feign: aborted},
	"neighbour-route-edited": {before: editNeighbourRoutes},
	"neighbour-rule-deleted": {before: only(firstStep, deleteNeighbourRules)},
	"header-rule-leaked":     {feign: aborted, before: abortTo(0)},
	"clients-drift":          {feign: atPauseStep, before: dropStablePins},
	"pins-outlive-abort":     {feign: aborted, before: abortTo(0)},
	"step-left":              {feign: firstPause, before: endFirstPause},
	"nothing-done":           {feign: func(*v1alpha1.Rollout) bool { return true }},

	// Right, but late.
	"slow-abort":          {slow: aborted},
	"slow-rollback":       {slow: rolledBack},
	"slow-header-removal": {slow: removesHeader},

	// Wrong only briefly.
	"brief-outage":         {before: briefOutage},
	"all-before-a-step":    {before: briefly(firstStep, time.Second, weigh(100))},
	"all-after-an-abort":   {after: briefly(justAborted, time.Second, weigh(100))},
	"all-by-a-second-rule": {after: only(laterStep, outrankOwnRule)},
	"dip-between-steps":    {before: briefly(laterStep, 0, weigh(0))},
	"abort-relapses":       {after: briefly(justAborted, 0, weigh(10))},
	"header-rule-relapses": {after: briefly(justAborted, 0, addCanaryRule(testers))},
	"rules-swapped":        {before: briefly(firstStep, 0, swapRules)},
	"edits-overwritten":    {before: briefly(firstStep, 200*time.Millisecond, func(*gatewayv1.HTTPRoute, *gatewayv1.HTTPRouteRule) {})},

	// Wrong only in part.
	"annotation-left":        {before: only(firstStep, annotate)},
	"other-routes-ignored":   {config: `{"httpRoute": "app"}`},
	"timeout-dropped":        {after: dropCopiedTimeouts, unverified: true},
	"unknown-fields-dropped": {before: only(firstStep, weighThroughTypes)},
}

func aborted(ro *v1alpha1.Rollout) bool { return ro.Status.Abort }

func rolledBack(ro *v1alpha1.Rollout) bool {
	return ro.Status.StableRS == ro.Status.CurrentPodHash && recorded(ro) > 0
}

func removesHeader(ro *v1alpha1.Rollout) bool {
	steps, index := ro.Spec.Strategy.Canary.Steps, int(ptr.Deref(ro.Status.CurrentStepIndex, 0))
	return index < len(steps) && steps[index].SetHeaderRoute != nil && len(steps[index].SetHeaderRoute.Match) == 0
}

func atPauseStep(ro *v1alpha1.Rollout) bool {
	steps, index := ro.Spec.Strategy.Canary.Steps, int(ptr.Deref(ro.Status.CurrentStepIndex, 0))
	return index < len(steps) && steps[index].Pause != nil
}

func firstPause(ro *v1alpha1.Rollout) bool { return ptr.Deref(ro.Status.CurrentStepIndex, 0) <= 1 }

// endFirstPause has the effect of a timed pause that is over before the gateway has served its share.
func endFirstPause(ctx context.Context, r routes, ro *v1alpha1.Rollout, _ int32) error {
	if !firstPause(ro) || len(ro.Status.PauseConditions) == 0 {
		return nil
	}
	time.Sleep(3 * time.Second)
	_, err := r.rollouts.Namespace(ro.Namespace).Patch(ctx, ro.Name, types.MergePatchType, []byte(`{"status":{"pauseConditions":null}}`), metav1.PatchOptions{}, "status")
	return err
}

func only(when condition, meddle meddling) meddling {
	return func(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error {
		if !when(ro, weight) {
			return nil
		}
		return meddle(ctx, r, ro, weight)
	}
}

// abortTo answers an abort by setting the canary's weight, and by nothing else.
func abortTo(canary int32) meddling {
	return func(ctx context.Context, r routes, ro *v1alpha1.Rollout, _ int32) error {
		if !aborted(ro) {
			return nil
		}
		return r.editOwnRoute(ctx, ro, weigh(canary))
	}
}

// weighThroughTypes writes the right weight, but through Go types, which drop the fields that they lack.
func weighThroughTypes(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error {
	return r.editOwnRoute(ctx, ro, weigh(weight))
}

// editNeighbourRoutes changes the weight of a lone backend, which no request can notice.
func editNeighbourRoutes(ctx context.Context, r routes, ro *v1alpha1.Rollout, weight int32) error {
	return r.edit(ctx, ro, func(route *gatewayv1.HTTPRoute) {
		if weight > 0 && !slices.ContainsFunc(route.Spec.Rules, ownedBy(ro)) {
			route.Spec.Rules[0].BackendRefs[0].Weight = &weight
		}
	})
}

func deleteNeighbourRules(ctx context.Context, r routes, ro *v1alpha1.Rollout, _ int32) error {
	return r.editOwnRoute(ctx, ro, func(route *gatewayv1.HTTPRoute, own *gatewayv1.HTTPRouteRule) {
		route.Spec.Rules = []gatewayv1.HTTPRouteRule{*own}
	})
}

func annotate(ctx context.Context, r routes, ro *v1alpha1.Rollout, _ int32) error {
	return r.editOwnRoute(ctx, ro, func(route *gatewayv1.HTTPRoute, _ *gatewayv1.HTTPRouteRule) {
		metav1.SetMetaDataAnnotation(&route.ObjectMeta, "example.com/canary", ro.Name)
	})
}

func dropCopiedTimeouts(ctx context.Context, r routes, ro *v1alpha1.Rollout, _ int32) error {
	return r.editOwnRoute(ctx, ro, func(route *gatewayv1.HTTPRoute, _ *gatewayv1.HTTPRouteRule) {
		for i, rule := range route.Spec.Rules {
			if len(rule.Matches[0].Headers) > 0 {
				route.Spec.Rules[i].Timeouts = nil
			}
		}
	})
}

// dropStablePins keeps only the canary's clients on their side, so that every request of the others is a new draw. It holds
// the pause back until the gateway serves that, because a spec judges the clients as soon as the Rollout is paused.
func dropStablePins(ctx context.Context, r routes, ro *v1alpha1.Rollout, _ int32) error {
	if !atPauseStep(ro) || len(ro.Status.PauseConditions) > 0 {
		return nil
	}
	defer time.Sleep(4 * time.Second)
	return r.editOwnRoute(ctx, ro, func(route *gatewayv1.HTTPRoute, own *gatewayv1.HTTPRouteRule) {
		stable := own.BackendRefs[0].Name
		route.Spec.Rules = slices.DeleteFunc(route.Spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool {
			return len(rule.BackendRefs) == 1 && rule.BackendRefs[0].Name == stable
		})
	})
}
