package kind

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyAContainerThatShouldRunCanDie(t *testing.T) {
	killed, restarted := metav1.NewTime(time.Unix(1000, 0)), metav1.NewTime(time.Unix(1010, 0))
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: killed}}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: restarted}}
	pod := func(name string, state, last corev1.ContainerState) corev1.Pod {
		p := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "gateway", Name: name}, Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways}}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "proxy", State: state, LastTerminationState: last}}
		return p
	}
	var none corev1.ContainerState
	job, scaledDown := pod("job", ended, none), pod("scaled-down", ended, none)
	job.Spec.RestartPolicy, scaledDown.DeletionTimestamp = corev1.RestartPolicyNever, &killed

	NewWithT(t).Expect(deathsIn([]corev1.Pod{pod("well", running, none), job, scaledDown, pod("back", running, ended), pod("down", ended, none)})).To(HaveExactElements(
		And(HaveField("Cause", "the container proxy of the pod gateway/back ended (OOMKilled, exit status 137)"), HaveField("Until", restarted.Add(restartTime))),
		And(HaveField("From", BeTemporally("<", killed.Time)), HaveField("Until", BeZero()))))
}
