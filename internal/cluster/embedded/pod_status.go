package embedded

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const retryInterval = 500 * time.Millisecond

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func (p *pod) report(ctx context.Context, state corev1.ContainerState, ready bool) {
	readiness := corev1.ConditionFalse
	if ready {
		readiness = corev1.ConditionTrue
	}
	container, now := p.object.Spec.Containers[0], metav1.Now()
	status := corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: p.ip, PodIPs: []corev1.PodIP{{IP: p.ip}},
		QOSClass: p.object.Status.QOSClass, StartTime: &p.object.CreationTimestamp,
		Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: p.object.CreationTimestamp},
			{Type: corev1.ContainersReady, Status: readiness, LastTransitionTime: now},
			{Type: corev1.PodReady, Status: readiness, LastTransitionTime: now},
		},
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: container.Name, Image: container.Image, State: state, Ready: ready, RestartCount: p.restarts,
		}},
	}
	p.persist(ctx, "report status", func() error {
		patch, err := json.Marshal(corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: p.object.UID}, Status: status})
		if err != nil {
			return err
		}
		_, err = p.api.Patch(ctx, p.object.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
}

// persist repeats a write until it lands, as the kubelet does while the API server is away.
// It gives up when the Pod is gone or has been replaced.
func (p *pod) persist(ctx context.Context, what string, write func() error) {
	for ctx.Err() == nil {
		err := write()
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return
		}
		p.logf("%s: %v", what, err)
		select {
		case <-ctx.Done():
		case <-time.After(retryInterval):
		}
	}
}

func (p *pod) logf(format string, args ...any) {
	log, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return
	}
	defer func() { _ = log.Close() }()
	_, _ = fmt.Fprintf(log, "%s %s/%s: %s\n", time.Now().Format("15:04:05.000"), p.object.Namespace, p.object.Name, fmt.Sprintf(format, args...))
}
