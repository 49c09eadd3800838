package decide

import (
	"cmp"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

func maxTrafficWeight(ro *v1alpha1.Rollout) int64 {
	if routing := ro.Spec.Strategy.Canary.TrafficRouting; routing != nil && ptr.Deref(routing.MaxTrafficWeight, 0) > 0 {
		return int64(*routing.MaxTrafficWeight)
	}
	return 100
}

func replicas(ro *v1alpha1.Rollout) int64 { return max(1, int64(ptr.Deref(ro.Spec.Replicas, 1))) }

// atMaximum is true where NotVerified fails the whole reconcile, before any scaling or abort.
func (c *Call) atMaximum() bool { return c.Method == SetWeight && int64(c.Weight) == c.Split.Max }

// splitAt uses all the room that the limit leaves where the gateway rounds each pod's weight.
func (p *planning) splitAt(weight int32) route.Split {
	split := route.Split{Max: maxTrafficWeight(p.Rollout), Canary: int64(weight), Scale: p.Config.WeightScale, Limit: cmp.Or(p.Config.MaxWeight, p.Profile.Limit())}
	if split.Scale == 0 && p.Profile.RoundsPerPod {
		split.Scale = split.Limit / split.Max
	}
	return split
}

// podsFor returns the pods that the controller gives a weight.
func podsFor(ro *v1alpha1.Rollout, weight int64) int64 {
	highest := maxTrafficWeight(ro)
	return (weight*replicas(ro) + highest - 1) / highest
}

// stepWeight returns the weight of the last setWeight step that has been reached.
func (c *Call) stepWeight() int64 { return lastWeight(c.reachedSteps()) }

// standingWeight returns the request's weight, unless that repeats a step's which the Rollout has since lowered. While
// stable is short of pods, the controller passes such a step with no call.
func (c *Call) standingWeight() int64 {
	reached := c.reachedSteps()
	repeatsStep := c.Repeated && slices.ContainsFunc(reached, func(step v1alpha1.CanaryStep) bool { return ptr.Deref(step.SetWeight, 0) == c.Weight })
	if !repeatsStep || c.Phase != Advancing || c.currentStep() == nil {
		return int64(c.Weight)
	}
	// Within a step, the controller asks first for the previous weight.
	return min(int64(c.Weight), max(lastWeight(reached), lastWeight(reached[:len(reached)-1])))
}

func lastWeight(steps []v1alpha1.CanaryStep) int64 {
	for _, step := range slices.Backward(steps) {
		if setsWeight(step) {
			return int64(ptr.Deref(step.SetWeight, 0))
		}
	}
	return 0
}

// fixedScale returns the canary's pods where a setCanaryScale step has set them apart from its weight.
func (c *Call) fixedScale() (pods int64, fixed bool) {
	if c.Phase != Advancing || c.currentStep() == nil {
		return 0, false
	}
	for _, step := range slices.Backward(c.reachedSteps()) {
		// Over RPC a zero arrives as nil, so a field that is absent counts as zero.
		switch scale := step.SetCanaryScale; {
		case scale == nil:
		case scale.Replicas != nil:
			return int64(*scale.Replicas), !scale.MatchTrafficWeight
		default:
			return podsFor(c.Rollout, int64(ptr.Deref(scale.Weight, 0))), !scale.MatchTrafficWeight
		}
	}
	return 0, false
}

// nextScale returns the pods that the current step gives the canary, if it is a step that scales. The controller
// goes on asking for the previous weight until the canary has just those.
func (c *Call) nextScale() (pods int64, scales bool) {
	step := c.currentStep()
	if c.Phase != Advancing || step == nil || step.SetCanaryScale == nil && !setsWeight(*step) {
		return 0, false
	}
	if pods, fixed := c.fixedScale(); fixed {
		return pods, true
	}
	return podsFor(c.Rollout, c.stepWeight()), true
}

// scaledFor returns the weight that is asked for, or that of a step down to which the controller is already scaling.
func (c *Call) scaledFor(asked int64) int64 {
	if _, scales := c.nextScale(); scales {
		return min(asked, c.stepWeight())
	}
	return asked
}

func (c *Call) emptiesCanary() bool {
	pods, scales := c.nextScale()
	return scales && pods == 0
}

func setsWeight(step v1alpha1.CanaryStep) bool {
	return step.SetWeight != nil || step == v1alpha1.CanaryStep{}
}
