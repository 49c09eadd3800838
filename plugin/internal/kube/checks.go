package kube

import (
	"context"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Check is an AnalysisRun or an Experiment.
type Check struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Phase       v1alpha1.AnalysisPhase    `json:"phase"`
		CompletedAt *metav1.Time              `json:"completedAt"`
		Templates   []v1alpha1.TemplateStatus `json:"templateStatuses"`
	} `json:"status"`
}

// FailedCheck returns a current AnalysisRun or Experiment of the Rollout that has failed or errored, if one
// can be read.
func (c *Client) FailedCheck(ctx context.Context, ro *v1alpha1.Rollout) (Check, bool) {
	failed := func(r resource, name string) (check Check, ok bool) {
		err := c.get(ctx, r, ro.Namespace, name, &check)
		return check, err == nil && (check.Status.Phase == v1alpha1.AnalysisPhaseFailed || check.Status.Phase == v1alpha1.AnalysisPhaseError)
	}
	status := ro.Status.Canary
	for _, run := range []*v1alpha1.RolloutAnalysisRunStatus{status.CurrentStepAnalysisRunStatus, status.CurrentBackgroundAnalysisRunStatus} {
		if run == nil {
			continue
		}
		if check, ok := failed(analysisRuns, run.Name); ok {
			return check, true
		}
	}
	return failed(experiments, status.CurrentExperiment)
}

// RunningArms names the templates of the Rollout's current Experiment that have a ready pod, unless it has ended.
func (c *Client) RunningArms(ctx context.Context, ro *v1alpha1.Rollout) (names []string, err error) {
	if ro.Status.Canary.CurrentExperiment == "" {
		return nil, nil
	}
	var experiment Check
	if err := c.get(ctx, experiments, ro.Namespace, ro.Status.Canary.CurrentExperiment, &experiment); err != nil && !IsMissing(err) {
		return nil, err
	}
	for _, template := range experiment.Status.Templates {
		if template.ReadyReplicas > 0 && !experiment.Status.Phase.Completed() {
			names = append(names, template.Name)
		}
	}
	return names, nil
}
