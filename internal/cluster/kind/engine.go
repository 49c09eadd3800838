package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"

	"github.com/trueweight/trueweight/internal/process"
)

// engineVariable is kind's own way to choose an engine.
const engineVariable = "KIND_EXPERIMENTAL_PROVIDER"

const engineTimeout = 20 * time.Second

// Engine is a container engine that has answered.
type Engine struct {
	// Name is its command.
	Name string
	// Arch is the architecture of its containers, which on macOS or a remote engine need not be this program's.
	Arch string
	// CPUs and Memory, in bytes, are those of the machine that runs its containers.
	CPUs   int
	Memory int64

	option kindcluster.ProviderOption
}

// FindEngine returns the first of Docker and Podman that answers. kind's own detection takes a client for an engine.
func FindEngine(ctx context.Context) (Engine, error) {
	candidates := []struct {
		Engine
		facts string
	}{
		{Engine{Name: "docker", option: kindcluster.ProviderWithDocker()}, "{{.Architecture}} {{.NCPU}} {{.MemTotal}}"},
		{Engine{Name: "podman", option: kindcluster.ProviderWithPodman()}, "{{.Host.Arch}} {{.Host.CPUs}} {{.Host.MemTotal}}"},
	}
	chosen := os.Getenv(engineVariable)
	var reasons []string
	for _, candidate := range candidates {
		if chosen != "" && chosen != candidate.Name {
			continue
		}
		bounded, cancel := context.WithTimeout(ctx, engineTimeout)
		facts, err := candidate.run(bounded, "info", "--format", candidate.facts)
		cancel()
		_, unread := fmt.Sscan(facts, &candidate.Arch, &candidate.CPUs, &candidate.Memory)
		switch {
		case errors.Is(err, exec.ErrNotFound):
			reasons = append(reasons, candidate.Name+" is not on PATH")
		case err != nil:
			reasons = append(reasons, err.Error())
		case unread != nil:
			reasons = append(reasons, candidate.Name+" names no server")
		default:
			// Docker uses the kernel's names.
			candidate.Arch = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(candidate.Arch)
			return candidate.Engine, nil
		}
	}
	if len(reasons) == 0 {
		return Engine{}, fmt.Errorf("%s is %q: set it to docker or podman, or unset it", engineVariable, chosen)
	}
	return Engine{}, fmt.Errorf("no container engine answers (%s)", strings.Join(reasons, "; "))
}

func (e Engine) run(ctx context.Context, args ...string) (string, error) {
	output, err := process.Output(process.Command(ctx, e.Name, args...))
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%s %s: %w", e.Name, args[0], context.Cause(ctx))
	}
	return strings.TrimSpace(string(output)), err
}
