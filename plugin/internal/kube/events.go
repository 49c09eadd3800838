package kube

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Event puts an Event on the Rollout.
func (c *Client) Event(ctx context.Context, ro *v1alpha1.Rollout, eventType, reason, message string) error {
	now := metav1.Now()
	body, err := json.Marshal(corev1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{GenerateName: ro.Name + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "Rollout", Namespace: ro.Namespace, Name: ro.Name, UID: ro.UID,
		},
		Type: eventType, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: "gatewayapi-plugin"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil {
		return fmt.Errorf("encode the Event: %w", err)
	}
	return events.request(c.rest.Post(), ro.Namespace, "").SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}
