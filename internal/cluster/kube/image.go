package kube

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ImageProblem returns the kubelet's reason if it could not get one of the pod's images.
func ImageProblem(pod corev1.Pod) error {
	reasons := []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && slices.Contains(reasons, waiting.Reason) {
			return fmt.Errorf("the cluster cannot pull the image %s: %s", status.Image, waiting.Message)
		}
	}
	return nil
}
