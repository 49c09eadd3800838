package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/trueweight/trueweight/internal/cell"
	"github.com/trueweight/trueweight/internal/cli/exit"
)

// ServeFlag makes `trueweight run` wait at a socket for the Ginkgo suite that started it, rather than start Ginkgo.
// Such a run is interrupted when its standard input closes, so it cleans up however that suite ends.
const ServeFlag = "serve"

// Plan checks the flags of `trueweight run`, and returns what a Ginkgo tree must know before the run starts.
func (a Additions) Plan(ctx context.Context, flags []string) (focus string, serial bool, err error) {
	cmd, r := a.newRun()
	cmd.SetContext(ctx)
	if err := cmd.ParseFlags(flags); err != nil {
		return "", false, err
	}
	if err := cmd.ValidateArgs(cmd.Flags().Args()); err != nil {
		return "", false, err
	}
	run, err := r.plan(cmd)
	if err != nil {
		return "", false, err
	}
	return run.Result.Focus, run.Result.Cell.Serial, nil
}

func untilClosed(ctx context.Context, input io.Reader) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, input)
	}()
	return ctx
}

// build makes a static Linux build of one of our commands, with the flags of `make plugin`. A test binary has none
// beside it, and cannot itself run in a container.
func (r *runCommand) build(ctx context.Context, run *cell.Run, command string) (path string, err error) {
	if r.buildDir == "" {
		if r.buildDir, err = os.MkdirTemp("", "trueweight-build-"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(r.buildDir, command)
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "github.com/trueweight/trueweight/cmd/"+command)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	return path, run.Log.During("building "+command+" from source", func() error {
		if output, err := cmd.CombinedOutput(); err != nil {
			return exit.With(exit.CannotRun, fmt.Errorf("build %s: %w\n%s", command, err, output))
		}
		return nil
	})
}
