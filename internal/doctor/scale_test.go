package doctor_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/doctor"
	"github.com/trueweight/trueweight/internal/kube"
)

// ward is a cluster with one installation, and a fleet that grows.
type ward struct {
	*clinic
	size int
}

func newWard(t testing.TB) *ward {
	t.Helper()
	w := &ward{clinic: newClinic(t)}
	w.admit(t)
	NewWithT(t).Expect(w.Client.ApplyAll(t.Context(), kube.Namespace("fleet"))).To(Succeed())
	return w
}

func (w *ward) grow(t testing.TB, size int) {
	t.Helper()
	w.apply(t, fleet(t, w.size, size))
	w.size = size
}

// round examines the whole cluster, and returns how many requests that took.
func (w *ward) round(t testing.TB) int64 {
	t.Helper()
	w.requests.Store(0)
	NewWithT(t).Expect(w.examine(t, w.Client.Config, doctor.Options{Migrate: true}).Rollouts).To(HaveLen(w.size + 1))
	return w.requests.Load()
}

func TestRequestsDoNotGrowWithTheFleet(t *testing.T) {
	w := newWard(t)
	w.grow(t, 10)
	few := w.round(t)
	w.grow(t, 30)
	NewWithT(t).Expect(w.round(t)).To(And(Equal(few), BeNumerically("<", 100)))
}

func BenchmarkExamine(b *testing.B) {
	w := newWard(b)
	for _, size := range []int{250, 500, 1000} {
		w.grow(b, size)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var requests int64
			for b.Loop() {
				requests = w.round(b)
			}
			b.ReportMetric(float64(requests), "requests")
		})
	}
}
