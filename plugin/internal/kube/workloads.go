package kube

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// All of these are open to the plugin under the controller's stock RBAC.
var (
	services     = resource{"/api/v1", "services"}
	events       = resource{"/api/v1", "events"}
	replicaSets  = resource{"/apis/apps/v1", "replicasets"}
	rollouts     = resource{"/apis/argoproj.io/v1alpha1", "rollouts"}
	analysisRuns = resource{"/apis/argoproj.io/v1alpha1", "analysisruns"}
	experiments  = resource{"/apis/argoproj.io/v1alpha1", "experiments"}
)

const hashLabel = v1alpha1.DefaultRolloutUniqueLabelKey

// ServicePorts reads a Service's ports.
func (c *Client) ServicePorts(ctx context.Context, namespace, name string) ([]corev1.ServicePort, error) {
	var service corev1.Service
	err := c.get(ctx, services, namespace, name, &service)
	return service.Spec.Ports, err
}

// ReplicaSet is one revision of a Rollout.
type ReplicaSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Available int `json:"availableReplicas"`
	} `json:"status"`
}

// Revision returns the pod template hash.
func (rs ReplicaSet) Revision() string { return rs.Labels[hashLabel] }

// ReplicaSets lists the Rollout's ReplicaSets: the one of a revision, or all if that is empty.
func (c *Client) ReplicaSets(ctx context.Context, ro *v1alpha1.Rollout, revision string) ([]ReplicaSet, error) {
	selector := hashLabel
	if revision != "" {
		selector += "=" + revision
	}
	return list(ctx, c, replicaSets, ro.Namespace, selector, "", func(rs ReplicaSet) bool {
		owner := metav1.GetControllerOfNoCopy(&rs)
		return owner != nil && owner.Kind == "Rollout" && owner.Name == ro.Name
	})
}

// Steps reads the Rollout's steps as they are stored. The copy that comes over RPC has lost its zeros.
func (c *Client) Steps(ctx context.Context, ro *v1alpha1.Rollout) ([]v1alpha1.CanaryStep, error) {
	var stored struct {
		Spec struct {
			Strategy struct {
				Canary struct {
					Steps []v1alpha1.CanaryStep `json:"steps"`
				} `json:"canary"`
			} `json:"strategy"`
		} `json:"spec"`
	}
	err := c.get(ctx, rollouts, ro.Namespace, ro.Name, &stored)
	return stored.Spec.Strategy.Canary.Steps, err
}

// Superseded reports whether the Rollout has been aborted or edited since the controller read it.
func (c *Client) Superseded(ctx context.Context, ro *v1alpha1.Rollout) bool {
	var stored struct {
		metav1.ObjectMeta `json:"metadata"`
		Status            struct {
			Abort bool `json:"abort"`
		} `json:"status"`
	}
	err := c.get(ctx, rollouts, ro.Namespace, ro.Name, &stored)
	return err == nil && (stored.Status.Abort && !ro.Status.Abort || stored.Generation > ro.Generation)
}

// Check is an AnalysisRun or an Experiment.
type Check struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Phase       v1alpha1.AnalysisPhase `json:"phase"`
		CompletedAt *metav1.Time           `json:"completedAt"`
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

// Warn puts a Warning Event on the Rollout.
func (c *Client) Warn(ctx context.Context, ro *v1alpha1.Rollout, reason, message string) error {
	now := metav1.Now()
	body, err := json.Marshal(corev1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{GenerateName: ro.Name + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "Rollout", Namespace: ro.Namespace, Name: ro.Name, UID: ro.UID,
		},
		Type: corev1.EventTypeWarning, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: "gatewayapi-plugin"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil {
		return fmt.Errorf("encode the Event: %w", err)
	}
	return events.request(c.rest.Post(), ro.Namespace, "").SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}
