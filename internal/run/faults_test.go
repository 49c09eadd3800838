package run

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites/framework/target"
)

type recorder struct {
	target.Faults
	restored []target.Component
}

func (*recorder) Interrupt(context.Context, target.Component) error { return nil }

func (r *recorder) Restore(_ context.Context, component target.Component) error {
	r.restored = append(r.restored, component)
	return nil
}

func TestWhatASpecLeftInterruptedIsRestored(t *testing.T) {
	g, cluster := NewWithT(t), &recorder{}
	f := &faults{Faults: cluster}
	for _, component := range []target.Component{target.RolloutsController, target.GatewayController, target.APIServer} {
		g.Expect(f.Interrupt(t.Context(), component)).To(Succeed())
	}
	g.Expect(errors.Join(f.Restore(t.Context(), target.GatewayController), f.restoreAll(t.Context()))).To(Succeed())
	g.Expect(cluster.restored).To(HaveExactElements(target.GatewayController, target.APIServer, target.RolloutsController))
}
