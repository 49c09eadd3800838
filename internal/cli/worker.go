package cli

import (
	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/cli/exit"
)

func newWorker() *cobra.Command {
	return &cobra.Command{
		Use:    runner.WorkerCommand,
		Short:  "Run one spec for `trueweight run`",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return exit.With(exit.CannotRun, runner.Work(command.Context()))
		},
	}
}
