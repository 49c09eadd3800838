package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/run"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, the commit and the digest of the harness",
		Example: "  trueweight version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			info, _ := debug.ReadBuildInfo()
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "trueweight %s %s/%s\ncommit %s\nharness digest %s\n",
				cmp.Or(info, &debug.BuildInfo{}).Main.Version, runtime.GOOS, runtime.GOARCH, cmp.Or(run.Commit(), "unknown"), trueweight.Digest(trueweight.Scope{}))
			return err
		},
	}
}
