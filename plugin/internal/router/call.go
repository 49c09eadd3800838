package router

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// phase is where a Rollout stands.
type phase int

const (
	// advancing is a canary that goes through its steps.
	advancing phase = iota
	// skipping is a full promotion, which leaves out the remaining steps.
	skipping
	// rollingBack is a return to an earlier revision inside the rollback window.
	rollingBack
	aborted
	firstDeploy
	// atRest includes the moments after a promotion, and a rollback to the stable revision.
	atRest
)

// forward is false on the way back, which nothing may block.
func (p phase) forward() bool { return p == advancing || p == skipping }

// call is the work on one RPC.
type call struct {
	*Router
	kube  *kube.Client
	ro    *v1alpha1.Rollout
	cfg   config.Config
	phase phase
	facts facts

	mu    sync.Mutex
	notes []route.Note
}

func newCall(r *Router, client *kube.Client, ro *v1alpha1.Rollout) *call {
	return &call{Router: r, kube: client, ro: ro}
}

// start reads the config. On the way back it makes do with the valid part, as long as that names routes.
func (c *call) start(ctx context.Context) error {
	cfg, err := config.FromRollout(c.ro)
	c.cfg = cfg
	c.phase = c.findPhase(ctx)
	if err != nil {
		c.warn(reasonConfigInvalid, "%v", err)
		stable, canary := config.Services(c.ro)
		if c.phase.forward() || len(cfg.Routes)+len(cfg.Selectors) == 0 || stable == "" || canary == "" || stable == canary {
			return err
		}
	}
	for _, warning := range cfg.Warnings {
		c.warn(reasonConfigIgnored, "plugin config: %s", warning)
	}
	return nil
}

func (c *call) findPhase(ctx context.Context) phase {
	switch status := c.ro.Status; {
	case status.StableRS == "":
		return firstDeploy
	case status.StableRS == status.CurrentPodHash:
		return atRest
	case status.Abort:
		return aborted
	case c.insideRollbackWindow(ctx):
		return rollingBack
	case status.PromoteFull:
		return skipping
	}
	return advancing
}

// insideRollbackWindow repeats the controller's own test, whose result the status does not show.
func (c *call) insideRollbackWindow(ctx context.Context) bool {
	window := c.ro.Spec.RollbackWindow
	if window == nil || window.Revisions <= 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, c.asideTimeout())
	defer cancel()
	sets, _ := c.kube.ReplicaSets(ctx, c.ro, "") // Without them this is an ordinary canary.
	created := map[string]time.Time{}
	for _, rs := range sets {
		created[rs.Revision()] = rs.CreationTimestamp.Time
	}
	target, stable := created[c.ro.Status.CurrentPodHash], created[c.ro.Status.StableRS]
	between := slices.DeleteFunc(sets, func(rs kube.ReplicaSet) bool {
		return !rs.CreationTimestamp.After(target) || !stable.After(rs.CreationTimestamp.Time)
	})
	return !target.IsZero() && target.Before(stable) && len(between) < int(window.Revisions)
}

func (c *call) healthy() bool {
	return c.phase == atRest && c.ro.Status.Phase == v1alpha1.RolloutPhaseHealthy
}

func (c *call) key() string { return c.ro.Namespace + "/" + c.ro.Name }

func (c *call) canary() *v1alpha1.CanaryStrategy { return c.ro.Spec.Strategy.Canary }

func (c *call) subject(ruleNames []string) route.Subject {
	return Subject(c.ro, c.cfg, ruleNames)
}

// Subject describes the Rollout to package route, for a route with the given ruleName setting.
func Subject(ro *v1alpha1.Rollout, cfg config.Config, ruleNames []string) route.Subject {
	stable, canary := config.Services(ro)
	return route.Subject{Namespace: ro.Namespace, Name: ro.Name, Stable: stable, Canary: canary, RuleNames: ruleNames, OnDemand: cfg.OnDemand}
}

func (c *call) split(weight int32, others []v1alpha1.WeightDestination) *route.Split {
	split := &route.Split{Max: 100, Canary: int64(weight), Scale: c.cfg.WeightScale, Experiments: c.destinations(others)}
	if highest := c.canary().TrafficRouting.MaxTrafficWeight; highest != nil && *highest > 0 {
		split.Max = int64(*highest)
	}
	return split
}

// checkLag is long enough for the controller's cache to catch up with a read from the API server.
const checkLag = 250 * time.Millisecond

// unlessAborting drops an error that would keep the controller from acting on a failed analysis.
func (c *call) unlessAborting(ctx context.Context, err error) error {
	if err != nil && c.phase.forward() && c.abortIsDue(ctx) {
		return nil
	}
	return err
}

// abortIsDue reports whether this reconcile will abort if it is let through. The controller read the analyses
// before it called, so one that has only just failed counts from the next reconcile: this one would advance.
func (c *call) abortIsDue(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.asideTimeout())
	defer cancel()
	check, failed := c.kube.FailedCheck(ctx, c.ro)
	if !failed {
		return false
	}
	const callsPerReconcile = 4
	if at := check.Status.CompletedAt; at != nil && time.Since(at.Time) > callsPerReconcile*c.timeout || !c.failedChecks.add(string(check.UID)) {
		return true
	}
	sleep(ctx, checkLag)
	return false
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
