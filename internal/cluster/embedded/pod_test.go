package embedded

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestATerminatingPodIsNeverRestarted(t *testing.T) {
	p := newPod(&corev1.Pod{}, "", "", "", nil)
	p.terminate(nil)
	// With no back-off the delay is over too, and a select would choose between the two at random.
	for range 200 {
		NewWithT(t).Expect(p.sleep(t.Context(), 0)).To(BeFalse())
	}
}

func TestReadinessFollowsTheProbe(t *testing.T) {
	g := NewWithT(t)
	var healthy atomic.Bool
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !healthy.Load() || r.URL.Path != "/ready" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer app.Close()
	probe, err := newProbe(corev1.Container{
		Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: int32(app.Listener.Addr().(*net.TCPAddr).Port)}},
		ReadinessProbe: &corev1.Probe{PeriodSeconds: 1, FailureThreshold: 1, ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromString("http")},
		}},
	}, "127.0.0.1")
	g.Expect(err).NotTo(HaveOccurred())

	reports := make(chan bool, 10)
	go probe.watch(t.Context(), func(ready bool) { reports <- ready })
	g.Eventually(reports, time.Minute).Should(Receive(BeFalse()))
	g.Consistently(reports, 3*startupInterval).ShouldNot(Receive())
	healthy.Store(true)
	g.Eventually(reports, time.Minute).Should(Receive(BeTrue()))
	healthy.Store(false)
	g.Eventually(reports, time.Minute).Should(Receive(BeFalse()))
}
