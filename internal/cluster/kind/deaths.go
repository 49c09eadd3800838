package kind

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/suites/outcome"
)

// restartTime is how long a container that has started again may take to serve.
const restartTime = 30 * time.Second

// Deaths implements cluster.Control. The kubelet starts a container again, so the run goes on.
func (n Node) Deaths(ctx context.Context) (deaths []outcome.Disturbance) {
	api, err := n.Target.Connect()
	for _, namespace := range n.Namespaces {
		// An API server that does not respond may be frozen by a spec. That allows no failure.
		var pods corev1.PodList
		if err == nil && api.List(ctx, &pods, client.InNamespace(namespace)) == nil {
			deaths = append(deaths, deathsIn(pods.Items)...)
		}
	}
	return deaths
}

// deathsIn leaves out the pods of Jobs and those that are being deleted, whose containers are meant to end.
func deathsIn(pods []corev1.Pod) []outcome.Disturbance {
	var deaths []outcome.Disturbance
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
			continue
		}
		for _, status := range pod.Status.ContainerStatuses {
			ended := status.State.Terminated
			if ended == nil {
				ended = status.LastTerminationState.Terminated
			}
			if ended == nil {
				continue
			}
			death := outcome.Death(fmt.Sprintf("the container %s of the pod %s/%s ended (%s, exit status %d)",
				status.Name, pod.Namespace, pod.Name, ended.Reason, ended.ExitCode), ended.FinishedAt.Time)
			if running := status.State.Running; running != nil {
				death.Until = running.StartedAt.Add(restartTime)
			}
			deaths = append(deaths, death)
		}
	}
	return deaths
}
