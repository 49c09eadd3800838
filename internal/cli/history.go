package cli

import (
	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/result"
)

// historyFlag adds --history. The function that it returns keeps results there, and returns the earlier ones.
func historyFlag(cmd *cobra.Command) func([]*result.Result) ([]*result.Result, error) {
	repository := cmd.Flags().String("history", "", "push the results to the branch "+result.HistoryBranch+" of this Git `repository`, and count the attempts that are there")
	return func(results []*result.Result) ([]*result.Result, error) {
		if *repository == "" {
			return nil, nil
		}
		return result.Keep(cmd.Context(), *repository, results)
	}
}
