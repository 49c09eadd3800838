package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/trueweight/trueweight/suites/framework/target"
)

const restoreTimeout = 3 * time.Minute

// ServeFaults lets other processes disturb a cluster. Whatever a connection interrupted is restored when it ends,
// so that a spec which dies halfway does not leave the cluster broken.
func ServeFaults(ctx context.Context, path string, faults target.Faults) (stop func(), err error) {
	return Serve(ctx, path, func() (any, func()) {
		s := &faultService{ctx: ctx, faults: faults, interrupted: map[target.Component]bool{}}
		return s, func() { _ = s.RestoreAll(None{}, nil) }
	})
}

type faultService struct {
	ctx    context.Context
	faults target.Faults

	mu          sync.Mutex
	interrupted map[target.Component]bool
}

func (s *faultService) Interrupt(component target.Component, _ *None) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.faults.Interrupt(s.ctx, component)
	if err == nil {
		s.interrupted[component] = true
	}
	return err
}

func (s *faultService) Restore(component target.Component, _ *None) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.faults.Restore(s.ctx, component)
	if err == nil {
		delete(s.interrupted, component)
	}
	return err
}

func (s *faultService) RestoreAll(None, *None) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), restoreTimeout)
	defer cancel()
	var errs []error
	// The others cannot come back while the API server is frozen.
	for _, component := range []target.Component{target.APIServer, target.GatewayController, target.RolloutsController} {
		if s.interrupted[component] {
			errs = append(errs, s.faults.Restore(ctx, component))
			delete(s.interrupted, component)
		}
	}
	return errors.Join(errs...)
}

func (s *faultService) PluginMemory(_ None, bytes *int64) (err error) {
	*bytes, err = s.faults.PluginMemory(s.ctx)
	return err
}

// Faults is the target.Faults of a connection to ServeFaults.
type Faults struct{ *Client }

// Interrupt implements target.Faults.
func (f Faults) Interrupt(ctx context.Context, component target.Component) error {
	return Tell(ctx, f.Client, "Interrupt", component)
}

// Restore implements target.Faults.
func (f Faults) Restore(ctx context.Context, component target.Component) error {
	return Tell(ctx, f.Client, "Restore", component)
}

// RestoreAll brings back whatever this connection has left interrupted.
func (f Faults) RestoreAll(ctx context.Context) error {
	return Tell(ctx, f.Client, "RestoreAll", None{})
}

// PluginMemory implements target.Faults.
func (f Faults) PluginMemory(ctx context.Context) (int64, error) {
	return Call[int64](ctx, f.Client, "PluginMemory", None{})
}
