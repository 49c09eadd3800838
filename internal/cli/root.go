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

	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/cli/exit"
)

// ErrorPrefix opens the message with which a command fails.
const ErrorPrefix = "trueweight: "

// Main runs the command line and returns its exit status. An interrupt cancels the command's context.
func Main(args []string, stdout, stderr io.Writer) exit.Status {
	var none Additions
	runner.ActAsGinkgo(none.SuiteOf)
	return none.Main(args, stdout, stderr)
}

// Main is the function Main, for a program with additions.
func (a Additions) Main(args []string, stdout, stderr io.Writer) exit.Status {
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	defer stop()

	root := a.newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err != nil && err.Error() != "" {
		_, _ = fmt.Fprintln(stderr, ErrorPrefix+err.Error())
	}
	return exit.Of(err)
}

func (a Additions) newRoot() *cobra.Command {
	run, _ := a.newRun()
	root := &cobra.Command{
		Use:   "trueweight",
		Short: "Prove with real traffic that Argo Rollouts canaries work through the Gateway API",
		Long: `Trueweight drives real Rollouts through canary, abort and rollback on a real gateway,
and judges the traffic on their routes and on the routes beside them.

Exit status: 0 passed, 1 the thing under test failed, 2 bad usage or input, 3 the cell could not be run or judged.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		// One line a command.
		run,
		a.newRehearse(),
		newMatrix(),
		newReport(),
		newGate(),
		newDoctor(),
		newSandboxProbe(),
		newVersion(),
		newImage(),
		newBackend(),
		newGitServer(),
	)
	return root
}
