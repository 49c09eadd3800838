package run

import (
	"context"
	"errors"
	"sync"

	"github.com/trueweight/trueweight/suites/framework/target"
)

// faults remembers what a spec has interrupted, so that one which stops halfway does not leave the cluster broken.
type faults struct {
	target.Faults
	interrupted sync.Map
}

func (f *faults) Interrupt(ctx context.Context, component target.Component) error {
	f.interrupted.Store(component, true) // A call that is cut short may still take effect.
	return f.Faults.Interrupt(ctx, component)
}

func (f *faults) Restore(ctx context.Context, component target.Component) error {
	err := f.Faults.Restore(ctx, component)
	if err == nil {
		f.interrupted.Delete(component)
	}
	return err
}

func (f *faults) restoreAll(ctx context.Context) (err error) {
	// The others cannot come back while the API server is frozen.
	for _, component := range []target.Component{target.APIServer, target.GatewayProxy, target.GatewayController, target.RolloutsController, target.LoneController} {
		if _, down := f.interrupted.Load(component); down {
			err = errors.Join(err, f.Restore(ctx, component))
		}
	}
	return err
}
