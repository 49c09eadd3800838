package programs

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/trueweight/trueweight/internal/cluster/embedded/process"
)

// command makes an installer's command, which ends with the harness however that ends.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	process.Tether(cmd)
	cmd.Cancel = func() error { return process.KillGroup(cmd.Process.Pid) }
	cmd.WaitDelay = time.Second
	return cmd
}

func run(cmd *exec.Cmd) error {
	if _, err := cmd.Output(); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(cmd.Args, " "), withStderr(err))
	}
	return nil
}

func withStderr(err error) error {
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("%w\n%s", err, process.LastLines(string(failed.Stderr)))
	}
	return err
}
