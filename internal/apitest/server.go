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

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/providers"
)

// ErrUnavailable means that this machine cannot obtain etcd or the API server.
var ErrUnavailable = errors.New("no API server can be had on this machine")

// unitVariable is set by `make unit`, which leaves out the tests that need an API server.
const unitVariable = "TRUEWEIGHT_UNIT"

var errUnit = fmt.Errorf("%w: %s is set", ErrUnavailable, unitVariable)

// Server is a running API server, at the default versions of matrix.yaml.
type Server struct {
	*embedded.ControlPlane
	// Processes holds cluster.EtcdName and cluster.APIServerName.
	Processes *process.Group

	cell  matrix.Cell
	store *cluster.Store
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
	if errors.Is(err, errUnit) || errors.Is(err, ErrUnavailable) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// New returns a server for several tests to share. The caller must stop it.
func New(ctx context.Context) (*Server, error) {
	if os.Getenv(unitVariable) != "" {
		return nil, errUnit
	}
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("%w: kube-apiserver is released for Linux only", ErrUnavailable)
	}
	s := &Server{}
	var err error
	if s.cell, err = matrix.DefaultCell(""); err != nil {
		return nil, err
	}
	if s.store, err = cluster.UserStore(progress.New(os.Stderr, time.Now())); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	installed, err := s.store.Get(ctx, cluster.Etcd(s.cell.Etcd), cluster.KubernetesProgram(cluster.APIServerName, s.cell.Kubernetes.Version))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if s.dir, err = os.MkdirTemp("", "trueweight-apitest-"); err != nil {
		return nil, err
	}
	s.Processes = process.NewGroup(s.dir)
	if s.ControlPlane, err = embedded.StartControlPlane(ctx, s.Processes, installed, s.dir); err != nil {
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
func (s *Server) InstallGatewayAPI(ctx context.Context, version string, channel providers.Channel) error {
	_, err := s.installCRDs(ctx, cluster.GatewayAPI(version, channel))
	return err
}

// InstallRollouts applies the CRDs, stock RBAC and ConfigMap of Argo Rollouts. No controller runs.
func (s *Server) InstallRollouts(ctx context.Context) error {
	folder, err := s.installCRDs(ctx, cluster.RolloutsManifests(s.cell.Rollouts.Version))
	if err != nil {
		return err
	}
	return cluster.ApplyRollouts(ctx, s.Client, folder)
}

func (s *Server) installCRDs(ctx context.Context, bundle cluster.Bundle) (folder string, err error) {
	installed, err := s.store.Get(ctx, bundle.Program)
	if err != nil {
		return "", err
	}
	return installed[bundle.Name].Path, s.Client.ApplyCRDs(ctx, installed[bundle.Name].Path, bundle.Pattern)
}

// KubeconfigFor writes a kubeconfig with the permissions of a ServiceAccount, and returns its path.
func (s *Server) KubeconfigFor(ctx context.Context, namespace, name string) (string, error) {
	return s.Client.KubeconfigFor(ctx, s.dir, namespace, name)
}
