// Package apitest gives tests a real etcd and API server on loopback, with RBAC turned on. It needs no namespaces.
package apitest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster/embedded/controlplane"
	"github.com/trueweight/trueweight/internal/cluster/embedded/process"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/install"
	"github.com/trueweight/trueweight/internal/matrix"
)

// ErrUnavailable means that this machine cannot obtain etcd or the API server.
var ErrUnavailable = errors.New("no API server can be had on this machine")

// Server is a running API server, at the default versions of matrix.yaml.
type Server struct {
	*controlplane.ControlPlane
	// Processes holds programs.EtcdName and programs.APIServerName.
	Processes *process.Group

	cell  matrix.Cell
	store *programs.Store
	dir   string
}

// Start returns a server that ends with the test. See Require for when there can be none.
func Start(t testing.TB) *Server {
	t.Helper()
	server, err := New(t.Context())
	Require(t, err)
	t.Cleanup(server.Stop)
	return server
}

// Require ends a test on an error from New. It skips where no server can be had, unless CI is set.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrUnavailable) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// New returns a server for several tests to share. The caller must stop it.
func New(ctx context.Context) (*Server, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("%w: kube-apiserver is released for Linux only", ErrUnavailable)
	}
	m, err := matrix.Parse("matrix.yaml", trueweight.MatrixYAML())
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if s.cell, err = m.Select(matrix.Query{}); err != nil {
		return nil, err
	}
	if s.store, err = programs.UserStore(progress.New(os.Stderr, time.Now())); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	installed, err := s.store.Get(ctx, programs.Etcd(s.cell.Etcd), programs.Kubernetes(programs.APIServerName, s.cell.Kubernetes.Version))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if s.dir, err = os.MkdirTemp("", "trueweight-apitest-"); err != nil {
		return nil, err
	}
	s.Processes = process.NewGroup(s.dir)
	if s.ControlPlane, err = controlplane.Start(ctx, s.Processes, installed, s.dir); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop ends the server and removes its files.
func (s *Server) Stop() {
	s.Processes.Kill()
	_ = os.RemoveAll(s.dir)
}

// InstallGatewayAPI applies a CRD bundle, such as v1.6.3. Calling it again upgrades the CRDs.
func (s *Server) InstallGatewayAPI(ctx context.Context, version string, channel matrix.Channel) error {
	installed, err := s.store.Get(ctx, programs.GatewayAPI(version))
	if err != nil {
		return err
	}
	return install.GatewayAPI(ctx, s.Client, installed[programs.GatewayAPIName], channel)
}

// InstallRollouts applies the CRDs, stock RBAC and ConfigMap of Argo Rollouts. No controller runs.
func (s *Server) InstallRollouts(ctx context.Context) error {
	installed, err := s.store.Get(ctx, programs.RolloutsManifests(s.cell.Rollouts.Version))
	if err != nil {
		return err
	}
	return install.Rollouts(ctx, s.Client, installed[programs.RolloutsManifestsName])
}
