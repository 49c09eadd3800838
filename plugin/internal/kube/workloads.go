package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/route"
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

// ServicePorts reads a Service's ports. One that does not exist has none.
func (c *Client) ServicePorts(ctx context.Context, namespace, name string) ([]corev1.ServicePort, error) {
	var service corev1.Service
	if err := c.get(ctx, services, namespace, name, &service); err != nil && !IsMissing(err) {
		return nil, err
	}
	return service.Spec.Ports, nil
}

type replicaSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas int64 `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Available int64 `json:"availableReplicas"`
	} `json:"status"`
}

func (c *Client) replicaSets(ctx context.Context, ro *v1alpha1.Rollout, revision string) ([]replicaSet, error) {
	return list(ctx, c, replicaSets, ro.Namespace, revisionSelector(ro, revision), "", func(rs replicaSet) bool {
		owner := metav1.GetControllerOfNoCopy(&rs)
		return owner != nil && owner.Kind == "Rollout" && owner.Name == ro.Name
	})
}

func (c *Client) annotateReplicaSet(ctx context.Context, namespace, name string, annotations map[string]string) error {
	encoded, _ := json.Marshal(annotations) // Strings always encode.
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":%s}}`, encoded)
	return replicaSets.request(c.rest.Patch(types.MergePatchType), namespace, name).Param("fieldManager", route.FieldManager).Body(patch).Do(ctx).Error()
}

// ReplicaSets lists the Rollout's ReplicaSets: the one of a revision, or all if that is empty.
func (c *Client) ReplicaSets(ctx context.Context, ro *v1alpha1.Rollout, revision string) ([]decide.ReplicaSet, error) {
	found, err := c.replicaSets(ctx, ro, revision)
	sets := make([]decide.ReplicaSet, len(found))
	for i, rs := range found {
		sets[i] = decide.ReplicaSet{
			Name: rs.Name, Revision: rs.Labels[hashLabel], Created: rs.CreationTimestamp.Time, Available: min(rs.Spec.Replicas, rs.Status.Available),
		}
	}
	return sets, err
}

// revisionSelector selects the pods and the ReplicaSet of one of the Rollout's revisions, or of all. The status has
// the Rollout's selector also where that comes from a workloadRef.
func revisionSelector(ro *v1alpha1.Rollout, revision string) string {
	if revision != "" {
		return hashLabel + "=" + revision
	}
	if own, err := labels.Parse(ro.Status.Selector); err == nil && !own.Empty() {
		return hashLabel + "," + own.String()
	}
	return hashLabel
}

// Rollout reads a Rollout as it is stored.
func (c *Client) Rollout(ctx context.Context, namespace, name string) (*v1alpha1.Rollout, error) {
	var stored v1alpha1.Rollout
	if err := c.get(ctx, rollouts, namespace, name, &stored); err != nil {
		return nil, err
	}
	return &stored, nil
}

// WakeAnnotation holds the time at which the plugin last asked for a reconcile, on a Rollout's ReplicaSet.
const WakeAnnotation = "trueweight.github.io/gatewayapi-wake"

// Wake has the controller reconcile a Rollout at once, by a change to its current ReplicaSet. No GitOps tool owns
// that object, and an annotation on the Rollout itself would be copied to it anyway.
func (c *Client) Wake(ctx context.Context, ro *v1alpha1.Rollout) error {
	annotate := func(name string) error {
		return c.annotateReplicaSet(ctx, ro.Namespace, name, map[string]string{WakeAnnotation: time.Now().UTC().Format(time.RFC3339Nano)})
	}
	err := annotate(ro.Name + "-" + ro.Status.CurrentPodHash)
	if !IsMissing(err) {
		return err
	}
	// The controller has adopted one of another name, or has yet to create it. Any of the Rollout's will do.
	sets, listErr := c.ReplicaSets(ctx, ro, "")
	if len(sets) == 0 {
		return cmp.Or(listErr, err)
	}
	return annotate(sets[0].Name)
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
