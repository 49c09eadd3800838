package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/matrix"
)

// matrixFlags adds the flags that say where the matrix comes from.
func matrixFlags(cmd *cobra.Command) *matrix.Source {
	var source matrix.Source
	source.AddFlags(cmd.Flags())
	return &source
}

// completeCells has each flag that chooses cells complete to the values that fit the others.
func completeCells(cmd *cobra.Command, source *matrix.Source, query *matrix.Query) {
	for flag := range slices.Chunk(matrix.Cell{}.Flags(), 2) {
		_ = cmd.RegisterFlagCompletionFunc(strings.TrimPrefix(flag[0], "--"), func(*cobra.Command, []string, string) (values []string, _ cobra.ShellCompDirective) {
			if m, err := source.Open(); err == nil {
				cells, _ := m.Filter(*query)
				for _, cell := range cells {
					values = append(values, cell.Flags()[slices.Index(cell.Flags(), flag[0])+1])
				}
			}
			slices.Sort(values)
			return slices.Compact(values), cobra.ShellCompDirectiveNoFileComp
		})
	}
}
