package embedded

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/cluster/embedded/controlplane"
	"github.com/trueweight/trueweight/internal/cluster/embedded/pods"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/embedded/sandbox"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/systems"
	"github.com/trueweight/trueweight/providers"
)

// ProbeCommand is the hidden subcommand that calls Enter and exits.
const ProbeCommand = "sandbox-probe"

const useKind = "use CLUSTER=kind (--cluster kind) with Docker or Podman"

// Enter sets up the sandbox that the cluster runs in, and returns the command that enters it.
func Enter() (string, error) { return sandbox.Enter(pods.Range, controlplane.ServiceRange) }

// Preflight checks that this machine can run the cell.
func Preflight(ctx context.Context, cell matrix.Cell) error {
	if runtime.GOOS != "linux" {
		return errors.New("the embedded cluster needs Linux: " + useKind)
	}
	if len(cell.Release.Programs) == 0 {
		return fmt.Errorf("%s %s has no `programs` in matrix.yaml, so it cannot run on the embedded cluster: %s", cell.Provider, cell.Release.Version, useKind)
	}
	if len(cell.Values) > 0 {
		return errors.New("this cell has `values` in matrix.yaml, and the embedded cluster installs no charts: " + useKind)
	}
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("the embedded cluster takes its CRDs from Go modules, and `go` is not on PATH: install Go 1.26 or later")
	}
	// Ubuntu lets the namespaces be made and then denies mounts in them, so only doing it all tells.
	probe, err := sandbox.Command(ctx, ProbeCommand)
	if err != nil {
		return err
	}
	if output, err := probe.CombinedOutput(); err != nil {
		cause := strings.TrimPrefix(strings.TrimSpace(string(output)), "trueweight: ")
		if cause == "" {
			cause = err.Error()
		}
		return fmt.Errorf("this machine does not permit the private namespaces that the embedded cluster runs in (%s): "+
			"on Ubuntu 24.04 and later run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; otherwise %s", cause, useKind)
	}
	return nil
}

// Obtain returns every program of the cell and of the other systems. It needs the network only for those that are not cached.
func Obtain(ctx context.Context, store *programs.Store, cell matrix.Cell, provider providers.Provider, others ...systems.System) (programs.Set, error) {
	wanted := append([]programs.Program{
		programs.Kubernetes(programs.APIServerName, cell.Kubernetes.Version),
		programs.Kubernetes(programs.ControllerManagerName, cell.Kubernetes.Version),
		programs.GatewayAPI(cell.GatewayAPI),
		programs.RolloutsManifests(cell.Rollouts.Version),
		programs.Etcd(cell.Etcd),
		programs.Rollouts(cell.Rollouts.Version),
	}, provider.Programs(cell)...)

	for _, system := range others {
		wanted = append(wanted, system.CRDs...)
		for _, program := range system.Programs {
			wanted = append(wanted, program.Program)
		}
	}
	names := make([]string, len(wanted))
	for i, p := range wanted {
		names[i] = p.Name
	}
	for name := range store.Local {
		if !slices.Contains(names, name) {
			return nil, exit.With(exit.Usage, fmt.Errorf("--program names %q, which this cell does not run: use one of %s", name, strings.Join(names, ", ")))
		}
	}

	installed, err := store.Get(ctx, wanted...)
	if errors.As(err, new(*programs.MissingError)) {
		return nil, fmt.Errorf("%w. Give a --registry-mirror that has the images, %s, or install those programs and put them on PATH or name them with PROGRAMS='NAME=FILE' (--program NAME=FILE)", err, useKind)
	}
	return installed, err
}
