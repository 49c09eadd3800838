package kube

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// PullError is the kubelet's reason why it has not got an image.
type PullError struct {
	Image, Message string
	// Final means that the kubelet's next tries will fail too.
	Final bool
}

func (e *PullError) Error() string {
	return fmt.Sprintf("the cluster cannot pull the image %s: %s", e.Image, e.Message)
}

// FailedPull returns why the pod waits for one of its images, or nil. A final reason comes before any other.
func FailedPull(pod corev1.Pod) (failure *PullError) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := status.State.Waiting
		if waiting == nil {
			continue
		}
		final := waiting.Reason == "ErrImageNeverPull" || waiting.Reason == "InvalidImageName"
		if final || waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff" {
			if failure = (&PullError{status.Image, waiting.Message, final || NoSuchImage(waiting.Message)}); failure.Final {
				break
			}
		}
	}
	return failure
}

// A registry that hides which repositories exist answers "denied" for one that does not.
var absent = regexp.MustCompile(`(?i)not ?found|(manifest|name) unknown|invalid reference|access denied|access to the resource is denied|no match for platform`)

// NoSuchImage reports whether an engine's or a kubelet's message says that there is no such image.
func NoSuchImage(message string) bool { return absent.MatchString(message) }
