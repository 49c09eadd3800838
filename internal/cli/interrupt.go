package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/cli/exit"
)

// interruptible makes a command that has nothing to clean up end at once on an interrupt, even while it waits on a pipe.
// Main catches the signals, so a command that watches no context would otherwise ignore them.
func interruptible(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return untilInterrupted(cmd, func() error { return run(cmd, args) })
	}
	return cmd
}

// untilInterrupted leaves the work behind on an interrupt, so the program must then end.
func untilInterrupted(cmd *cobra.Command, work func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- work() }()
	select {
	case err := <-ended:
		return err
	case <-cmd.Context().Done():
		return exit.With(exit.CannotRun, errors.New("interrupted"))
	}
}
