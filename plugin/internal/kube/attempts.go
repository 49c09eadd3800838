package kube

import (
	"context"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// currentReplicaSet has no name if the controller has yet to create it.
func (c *Client) currentReplicaSet(ctx context.Context, ro *v1alpha1.Rollout) (metav1.ObjectMeta, error) {
	found, err := c.replicaSets(ctx, ro, ro.Status.CurrentPodHash)
	if err != nil {
		return metav1.ObjectMeta{}, fmt.Errorf("cannot read the canary's ReplicaSet: %w", err)
	}
	if len(found) == 0 {
		return metav1.ObjectMeta{}, nil
	}
	return found[0].ObjectMeta, nil
}

// Attempt says which try at its current revision a Rollout is in.
func (c *Client) Attempt(ctx context.Context, ro *v1alpha1.Rollout) (route.Attempt, error) {
	rs, err := c.currentReplicaSet(ctx, ro)
	return route.AttemptOf(ro.Status.CurrentPodHash, rs.Annotations), err
}

// CountAbort counts the Rollout's abort once, however often it is called.
func (c *Client) CountAbort(ctx context.Context, ro *v1alpha1.Rollout) error {
	rs, err := c.currentReplicaSet(ctx, ro)
	counted := route.CountAbort(rs.Annotations, ro.Status.AbortedAt.Time)
	if rs.Name == "" || counted == nil {
		return err
	}
	return c.annotateReplicaSet(ctx, ro.Namespace, rs.Name, counted)
}
