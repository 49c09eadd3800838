package decide

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

func maxTrafficWeight(ro *v1alpha1.Rollout) int64 {
	if highest := ro.Spec.Strategy.Canary.TrafficRouting.MaxTrafficWeight; highest != nil && *highest > 0 {
		return int64(*highest)
	}
	return 100
}

func replicas(ro *v1alpha1.Rollout) int64 { return max(1, int64(ptr.Deref(ro.Spec.Replicas, 1))) }

// atMaximum is true where NotVerified fails the whole reconcile, before any scaling or abort.
func (c *Call) atMaximum() bool { return c.Method == SetWeight && int64(c.Weight) == c.Split.Max }

func (c *Call) splitAt(weight int32) route.Split {
	return route.Split{Max: maxTrafficWeight(c.Rollout), Canary: int64(weight), Scale: c.Config.WeightScale, Limit: c.Config.MaxWeight}
}

// findSplit gives the canary the weight that is asked for, unless it lacks the pods for that.
func (c *Call) findSplit() *route.Split {
	split := new(c.splitAt(c.Weight))
	split.Experiments = c.destinations(c.Experiments)
	switch {
	case c.dynamicStable():
		// The controller scales stable by the weight that it asked for, so stable could not take the rest.
	case c.Phase == RollingBack:
		// The steps are skipped, so the controller asks for the last one's weight at the first ready pod.
		if pods, err := c.availablePods(c.Rollout.Status.CurrentPodHash); err == nil {
			split.Canary = min(split.Canary, split.Max*pods/replicas(c.Rollout))
		}
	case c.emptiesCanary():
		// The controller asks for the previous weight until the pods are gone.
		split.Canary = 0
	}
	return split
}

// emptiesCanary reports whether the current step scales the canary to nothing.
func (c *Call) emptiesCanary() bool {
	step := c.currentStep()
	if c.Phase != Advancing || step == nil || step.SetCanaryScale == nil && !setsWeight(*step) {
		return false
	}
	// Over RPC a zero arrives as nil, so a field that is absent counts as zero.
	var weight, pods int32
	for _, step := range c.reachedSteps() {
		if setsWeight(step) {
			weight = ptr.Deref(step.SetWeight, 0)
		}
		if scale := step.SetCanaryScale; scale != nil {
			pods = ptr.Deref(scale.Replicas, ptr.Deref(scale.Weight, 0))
		}
	}
	return weight == 0 && pods == 0
}

func setsWeight(step v1alpha1.CanaryStep) bool {
	return step.SetWeight != nil || step == v1alpha1.CanaryStep{}
}

// AbortStallsAt returns the weight at which an abort of a canary with so many pods stays for ever, or 0.
//
// With dynamicStableScale the controller undoes the steps in reverse, each when the canary has shrunk. With
// abortScaleDownDelaySeconds as well, it does not shrink the canary until stable has all its pods.
func AbortStallsAt(ro *v1alpha1.Rollout, canaryPods int32) int32 {
	strategy := ro.Spec.Strategy.Canary
	if !strategy.DynamicStableScale || ptr.Deref(strategy.AbortScaleDownDelaySeconds, 0) == 0 {
		return 0
	}
	highest := maxTrafficWeight(ro)
	for _, step := range slices.Backward(strategy.Steps) {
		if step.SetWeight != nil && (int64(*step.SetWeight)*replicas(ro)+highest-1)/highest < int64(canaryPods) {
			return *step.SetWeight
		}
	}
	return 0
}

func (c *Call) noteStalledAbort() {
	if c.Phase == Aborted && c.Weight > 0 && c.Weight == AbortStallsAt(c.Rollout, c.Rollout.Status.UpdatedReplicas) {
		c.Notes = append(c.Notes, note(reasonAbortStalls, "the abort stays at weight %d: with both dynamicStableScale and abortScaleDownDelaySeconds, "+
			"the controller waits for stable to grow, and stable for the canary to shrink. Remove abortScaleDownDelaySeconds", c.Weight))
	}
}
