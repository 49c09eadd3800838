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
	"k8s.io/apimachinery/pkg/util/wait"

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
		Ready     int64 `json:"readyReplicas"`
		Available int64 `json:"availableReplicas"`
	} `json:"status"`
}

func (rs replicaSet) facts() decide.ReplicaSet {
	deadline, _ := time.Parse(time.RFC3339, rs.Annotations[v1alpha1.DefaultReplicaSetScaleDownDeadlineAnnotationKey]) // None is the zero time.
	return decide.ReplicaSet{
		Name: rs.Name, Revision: rs.Labels[hashLabel], Created: rs.CreationTimestamp.Time, Deadline: deadline,
		Ready: min(rs.Spec.Replicas, rs.Status.Ready), Available: min(rs.Spec.Replicas, rs.Status.Available),
	}
}

func (c *Client) replicaSets(ctx context.Context, ro *v1alpha1.Rollout, revision string) ([]replicaSet, error) {
	return list(ctx, c, replicaSets, ro.Namespace, revisionSelector(ro, revision), "", func(rs replicaSet) bool {
		owner := metav1.GetControllerOfNoCopy(&rs)
		return owner != nil && owner.Kind == "Rollout" && owner.Name == ro.Name
	})
}

func (c *Client) annotateReplicaSet(ctx context.Context, namespace, name string, annotations map[string]string) error {
	encoded, _ := json.Marshal(annotations) // Strings always encode.
	return c.patchReplicaSet(ctx, namespace, name, fmt.Appendf(nil, `{"metadata":{"annotations":%s}}`, encoded))
}

func (c *Client) patchReplicaSet(ctx context.Context, namespace, name string, patch []byte) error {
	return replicaSets.request(c.rest.Patch(types.MergePatchType), namespace, name).Param("fieldManager", route.FieldManager).Body(patch).Do(ctx).Error()
}

// ScaleAway scales a ReplicaSet to nothing, and returns once its status shows no available pod.
func (c *Client) ScaleAway(ctx context.Context, namespace, name string) error {
	if err := c.patchReplicaSet(ctx, namespace, name, []byte(`{"spec":{"replicas":0}}`)); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		var rs replicaSet
		err := c.get(ctx, replicaSets, namespace, name, &rs)
		return rs.Status.Available == 0, err
	})
}

// ReplicaSets lists the Rollout's ReplicaSets.
func (c *Client) ReplicaSets(ctx context.Context, ro *v1alpha1.Rollout) ([]decide.ReplicaSet, error) {
	found, err := c.replicaSets(ctx, ro, "")
	sets := make([]decide.ReplicaSet, len(found))
	for i, rs := range found {
		sets[i] = rs.facts()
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

// UpdatingRollouts lists the Rollouts that are in the middle of an update. No namespace means all of them.
func (c *Client) UpdatingRollouts(ctx context.Context, namespace string) ([]types.NamespacedName, error) {
	type rollout struct {
		Metadata struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
		Status struct {
			Stable  string `json:"stableRS"`
			Current string `json:"currentPodHash"`
		} `json:"status"`
	}
	found, err := list(ctx, c, rollouts, namespace, "", "", func(ro rollout) bool { return ro.Status.Stable != "" && ro.Status.Stable != ro.Status.Current })
	keys := make([]types.NamespacedName, len(found))
	for i, ro := range found {
		keys[i] = types.NamespacedName(ro.Metadata)
	}
	return keys, err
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
	sets, listErr := c.ReplicaSets(ctx, ro)
	if len(sets) == 0 {
		return cmp.Or(listErr, err)
	}
	return annotate(sets[0].Name)
}
