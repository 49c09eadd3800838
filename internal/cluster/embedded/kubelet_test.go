package embedded_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
)

func TestPodsRunAsProcesses(t *testing.T) {
	server := apitest.Start(t)
	ctx, stop := context.WithCancel(t.Context())
	runner := &embedded.Kubelet{Images: map[string]string{"shell": "/bin/sh"}, LogFile: filepath.Join(t.TempDir(), "pods.log")}
	NewWithT(t).Expect(runner.Start(ctx, server.Client.Config)).To(Succeed())
	defer runner.Wait()
	defer stop()

	log := func() ([]byte, error) { return os.ReadFile(runner.LogFile) }
	create := func(g Gomega, name, script string) (*corev1.Pod, func() (corev1.PodStatus, error)) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
			Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(600)), Containers: []corev1.Container{{
				Name: "app", Image: "shell", Args: []string{"-c", script},
				Env: []corev1.EnvVar{{Name: "IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}}},
			}}},
		}
		g.Expect(server.Client.Create(ctx, pod)).To(Succeed())
		return pod, func() (corev1.PodStatus, error) {
			var live corev1.Pod
			err := server.Client.Get(ctx, client.ObjectKeyFromObject(pod), &live)
			return live.Status, err
		}
	}

	t.Run("a Pod stays until its process has drained", func(t *testing.T) {
		g, drained := NewWithT(t), filepath.Join(t.TempDir(), "drained")
		pod, status := create(g, "draining", `trap 'echo draining' TERM; echo "serving on $IP"; until [ -e "`+drained+`" ]; do sleep 0.1; done`)
		g.Eventually(status, time.Minute).Should(And(HaveField("PodIP", "10.244.0.1"), HaveField("ContainerStatuses", ConsistOf(HaveField("Ready", true)))))
		g.Eventually(log, time.Minute).Should(ContainSubstring("serving on 10.244.0.1"))

		g.Expect(server.Client.Delete(ctx, pod)).To(Succeed())
		g.Eventually(log, time.Minute).Should(ContainSubstring("\ndraining\n"))
		g.Consistently(status).Should(HaveField("Phase", corev1.PodRunning))
		g.Expect(os.WriteFile(drained, nil, 0o644)).To(Succeed())
		g.Eventually(func() error { _, err := status(); return err }, time.Minute).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	t.Run("a Pod that cannot run gets an Event that says why", func(t *testing.T) {
		g := NewWithT(t)
		for why, containers := range map[string][]corev1.Container{
			"cannot run the image nginx: use the image shell": {{Name: "a", Image: "nginx"}},
			"only Pods with one container":                    {{Name: "a", Image: "shell"}, {Name: "b", Image: "shell"}},
			"only httpGet readiness probes": {{Name: "a", Image: "shell", ReadinessProbe: &corev1.Probe{
				ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}},
			}}},
		} {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "refused-"}}
			pod.Spec.Containers = containers
			g.Expect(server.Client.Create(ctx, pod)).To(Succeed())
			g.Eventually(func() ([]corev1.Event, error) {
				var events corev1.EventList
				err := server.Client.List(ctx, &events, client.MatchingFields{"involvedObject.name": pod.Name})
				return events.Items, err
			}, time.Minute).Should(ConsistOf(And(HaveField("Reason", "CannotRun"), HaveField("Message", ContainSubstring(why)))))
		}
	})

	t.Run("a Pod that crashes is restarted and left unready", func(t *testing.T) {
		g := NewWithT(t)
		_, status := create(g, "crashing", "exit 1")
		g.Eventually(status, time.Minute).Should(HaveField("ContainerStatuses", ConsistOf(And(
			HaveField("Ready", false), HaveField("RestartCount", BeNumerically(">", 0)),
		))))
	})
}
