// Package cli defines the commands of trueweight, one to a file.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/cli/exit"
)

// Main runs the command line and returns its exit status. An interrupt cancels the command's context.
func Main(args []string, stdout, stderr io.Writer) exit.Status {
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	defer stop()

	root := newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err != nil && err.Error() != "" {
		_, _ = fmt.Fprintln(stderr, "trueweight:", err)
	}
	return exit.Of(err)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "trueweight",
		Short: "Prove with real traffic that Argo Rollouts canaries work through the Gateway API",
		Long: `Trueweight drives real Rollouts through canary, abort and rollback on a real gateway,
and judges the traffic on their routes and on the routes beside them.

Exit status: 0 passed, 1 the thing under test failed, 2 bad usage or input, 3 the cell could not be run.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		// One line a command.
		newRun(),
		newMatrix(),
		newReport(),
		newGate(),
		newDoctor(),
		newSandboxProbe(),
		newVersion(),
		newImage(),
		newBackend(),
		newWorker(),
	)
	return root
}
