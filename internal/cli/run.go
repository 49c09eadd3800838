package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/run"
)

func newRun(config *run.Config) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the specs on one cell of the matrix",
		Long: `Run sets up a cluster with one gateway, Argo Rollouts and the plugin, drives real Rollouts through it, and judges
the traffic. It leaves result.json and junit.xml, and after a failure the logs, in a folder named after the cell.
Earlier attempts move to attempts/ in that folder.`,
		Example: `  trueweight run --focus core
  trueweight run --provider istio --gateway-api 1.4 --rollouts 1.7 --cluster embedded
  trueweight run --provider kong --plugin ./another-plugin --keep`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		plan, err := config.Plan(cmd.Context(), run.Additions{}, cmd.InOrStdin(), cmd.ErrOrStderr())
		if err == nil {
			_, err = plan.Launch(cmd.Context(), os.Stdout, os.Stderr)
		}
		return err
	}
	config.AddFlags(cmd.Flags())
	completeCells(cmd, &config.Source, &config.Query)
	_ = cmd.RegisterFlagCompletionFunc("cluster", cobra.FixedCompletions(run.ClusterTypes, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
