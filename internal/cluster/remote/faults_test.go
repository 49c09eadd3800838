package remote

import (
	"context"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites/framework/target"
)

type recorder struct {
	target.Faults
	restored chan target.Component
}

func (recorder) Interrupt(context.Context, target.Component) error { return nil }
func (r recorder) Restore(_ context.Context, component target.Component) error {
	r.restored <- component
	return nil
}

func TestLostConnectionRestores(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "s")
	cluster := recorder{restored: make(chan target.Component, 3)}
	stop, err := ServeFaults(t.Context(), path, cluster)
	g.Expect(err).NotTo(HaveOccurred())
	defer stop()
	client, err := Dial(t.Context(), path)
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(Faults{client}.Interrupt(t.Context(), target.RolloutsController)).To(Succeed())
	g.Expect(Faults{client}.Interrupt(t.Context(), target.APIServer)).To(Succeed())
	g.Expect(cluster.restored).To(BeEmpty())
	client.Close()
	g.Expect([]target.Component{<-cluster.restored, <-cluster.restored}).To(HaveExactElements(target.APIServer, target.RolloutsController))
}
