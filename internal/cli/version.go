package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, the commit and the digest that results record",
		Example: "  trueweight version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "trueweight %s %s/%s\ncommit %s\nharness digest %s\n",
				buildInfo().Main.Version, runtime.GOOS, runtime.GOARCH, cmp.Or(commit(), "unknown"), trueweight.HarnessDigest())
			return err
		},
	}
}

func buildInfo() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
}

// commit returns the revision that the go command stamped into this build, if it did.
func commit() string {
	var revision, suffix string
	for _, setting := range buildInfo().Settings {
		switch {
		case setting.Key == "vcs.revision":
			revision = setting.Value
		case setting.Key == "vcs.modified" && setting.Value == "true":
			suffix = "-dirty"
		}
	}
	return revision + suffix
}
