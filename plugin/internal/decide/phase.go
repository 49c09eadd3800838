package decide

import (
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

// Phase is where a Rollout stands.
type Phase int

// The phases.
const (
	// Advancing is a canary that goes through its steps.
	Advancing Phase = iota
	// Skipping is a full promotion, which leaves out the remaining steps.
	Skipping
	// RollingBack is a return to an earlier revision inside the rollback window.
	RollingBack
	Aborted
	FirstDeploy
	// AtRest includes the moments after a promotion, and a rollback to the stable revision.
	AtRest
	// Gone is a Rollout that has been deleted, or no longer uses the plugin.
	Gone
)

// Forward is false on the way back, which nothing may block.
func (p Phase) Forward() bool { return p == Advancing || p == Skipping }

// InProgress is true while traffic is on its way to the current revision.
func (p Phase) InProgress() bool { return p.Forward() || p == RollingBack }

// Redundant reports whether SetWeight is sure to follow and do the same, as it does for a Rollout at rest with all its
// pods ready. This halves the work of a resync.
func (r Request) Redundant() bool {
	return r.Method == RemoveRules && r.atRest() && r.Rollout.Status.Phase == v1alpha1.RolloutPhaseHealthy
}

func (r Request) atRest() bool {
	status := r.Rollout.Status
	return status.StableRS != "" && status.StableRS == status.CurrentPodHash
}

// Needless reports whether a step is no longer due. An abort resets the step index, and the controller then calls for
// step 0 again.
func (c *Call) Needless() bool { return c.Method == SetStep && c.Phase != Advancing }

func (c *Call) findPhase() Phase {
	switch status := c.Rollout.Status; {
	case c.Method == Release:
		return Gone
	case status.StableRS == "":
		return FirstDeploy
	case c.atRest():
		return AtRest
	case status.Abort:
		return Aborted
	case c.insideRollbackWindow():
		return RollingBack
	case status.PromoteFull:
		return Skipping
	}
	return Advancing
}

// insideRollbackWindow repeats the controller's own test, whose result the status does not show.
func (c *Call) insideRollbackWindow() bool {
	window := c.Rollout.Spec.RollbackWindow
	if window == nil || window.Revisions <= 0 {
		return false
	}
	sets, _ := c.facts.ReplicaSets() // Without them this is an ordinary canary.
	created := map[string]time.Time{}
	for _, rs := range sets {
		created[rs.Revision] = rs.Created
	}
	target, stable := created[c.Rollout.Status.CurrentPodHash], created[c.Rollout.Status.StableRS]
	between := slices.DeleteFunc(slices.Clone(sets), func(rs ReplicaSet) bool { return !rs.Created.After(target) || !stable.After(rs.Created) })
	return !target.IsZero() && target.Before(stable) && len(between) < int(window.Revisions)
}
