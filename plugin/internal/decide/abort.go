package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// EndsAttempt reports whether the Rollout's abort must be counted, so that a retry begins with other clients.
func (c *Call) EndsAttempt() bool {
	return c.Config.Sticky != nil && c.Phase == Aborted && c.Method == SetWeight && c.Rollout.Status.AbortedAt != nil
}

// Loop is the state of an aborted Rollout whose canary Service the controller points back and forth, which it does
// in every reconcile for as long as the canary has a pod. Each of those writes queues the next reconcile.
type Loop struct {
	// State differs from one reconcile to the next only if the controller has something new to act on.
	State string
	// Canary is the aborted revision.
	Canary ReplicaSet
}

// Loop reports whether the call comes from that loop.
func (c *Call) Loop() (Loop, bool) {
	status := c.Rollout.Status
	// Under dynamicStableScale it begins at weight 0.
	stepwise := c.dynamicStable() && status.Canary.Weights != nil && status.Canary.Weights.Canary.Weight > 0
	if c.Phase != Aborted || c.Method != RemoveRules || c.strategy().CanaryService == "" || stepwise {
		return Loop{}, false
	}
	stable, _ := c.replicaSet(status.StableRS)
	canary, _ := c.replicaSet(status.CurrentPodHash)
	state := fmt.Sprint(c.Rollout.ResourceVersion, stable.Available, canary.Available, canary.Deadline.Unix(), c.began.Before(canary.Deadline))
	return Loop{State: state, Canary: canary}, canary.Available > 0
}

// Refusable reports whether the controller's next retry, after so many errors in a row, comes soon enough: before the
// canary's pods are due to go, and within a time that grows with the number of loops that share the cluster.
//
// The controller waits 1 ms after an error, and twice as long for each time that the Rollout has been queued since its
// last success, up to 10 s. A reconcile of the loop queues it three times.
func (l Loop) Refusable(refused, loops int, now time.Time) bool {
	// A reconcile that was let through may have failed after all, so none is refused for ever.
	const patience, most = 600 * time.Millisecond, 9
	retry := min(time.Millisecond<<(3*min(refused, 5)), controllerRetry)
	left := l.Canary.Deadline.Sub(now)
	return refused < most && retry <= time.Duration(loops)*patience && (left <= 0 || left > retry)
}

// ScalesCanaryAway reports whether the plugin must do the scale-down that this reconcile would. After its own, the
// controller points the canary Service once more at pods that are stopping, and a user's rule for that Service gets 503.
// During a call the Service selects stable.
func (c *Call) ScalesCanaryAway(l Loop, outcomes []Outcome) bool {
	halted := c.Rollout.Spec.Paused || slices.ContainsFunc(c.Rollout.Status.PauseConditions, func(p v1alpha1.PauseCondition) bool {
		return p.Reason == v1alpha1.PauseReasonInconclusiveAnalysis
	})
	if halted || l.Canary.Deadline.IsZero() || c.facts.Now().Before(l.Canary.Deadline) {
		return false
	}
	return slices.ContainsFunc(outcomes, func(o Outcome) bool {
		if o.Live == nil {
			return false
		}
		neighbours, _ := c.facts.Neighbours(o.Target.Kind, o.Target.Namespace) // Without them, the Rollout's own routes decide.
		return slices.ContainsFunc(append([]*route.Route{o.Live}, neighbours...), func(r *route.Route) bool { return r.Reaches(o.Subject, o.Subject.Canary) })
	})
}

// AbortStallsAt returns the weight at which the controller leaves an abort of a canary with so many pods for ever, or 0.
//
// With dynamicStableScale it undoes the steps in reverse, each when the canary has shrunk to that step's pods. With
// abortScaleDownDelaySeconds it does not shrink the canary until stable has all its pods, and with
// minPodsPerReplicaSet never below those. A weight at which stable has all its pods is no matter: the plugin writes 0.
func AbortStallsAt(ro *v1alpha1.Rollout, canaryPods int32) int32 {
	strategy := ro.Spec.Strategy.Canary
	if !strategy.DynamicStableScale {
		return 0
	}
	pods := int64(canaryPods)
	if ptr.Deref(strategy.AbortScaleDownDelaySeconds, 0) == 0 {
		pods = min(pods, int64(ptr.Deref(strategy.MinPodsPerReplicaSet, 0)))
	}
	for _, step := range slices.Backward(strategy.Steps) {
		if weight := int64(ptr.Deref(step.SetWeight, 0)); step.SetWeight != nil && podsFor(ro, weight) < pods {
			if podsFor(ro, maxTrafficWeight(ro)-weight) == replicas(ro) {
				return 0
			}
			return *step.SetWeight
		}
	}
	return 0
}

// StallingKey names the setting that AbortStallsAt has found to stall an abort.
func StallingKey(ro *v1alpha1.Rollout) string {
	if ptr.Deref(ro.Spec.Strategy.Canary.AbortScaleDownDelaySeconds, 0) > 0 {
		return "abortScaleDownDelaySeconds"
	}
	return "minPodsPerReplicaSet"
}

func (c *Call) noteStalledAbort() {
	if c.Phase == Aborted && c.Weight > 0 && c.Weight == AbortStallsAt(c.Rollout, c.Rollout.Status.UpdatedReplicas) {
		c.Notes = append(c.Notes, note(reasonAbortStalls, "the abort stays at weight %d: with both dynamicStableScale and %s, "+
			"the controller waits for stable to grow, and stable for the canary to shrink. Remove %[2]s", c.Weight, StallingKey(c.Rollout)))
	}
}
