package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/result"
)

func newGate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate [RESULTS...]",
		Short: "Decide whether a plugin binary may be released",
		Long: `Passes only if every required cell has a complete, passing result for this exact plugin binary,
this harness and the cell's versions. Every provider of the matrix must have a required cell.
A waiver in the matrix excuses a provider's lack of results until it expires, but never a failure.`,
		Example: `  trueweight matrix run --required && trueweight gate
  trueweight gate --plugin dist/gatewayapi-plugin-linux-amd64 downloaded/`,
	}
	load, paths := matrixFlag(cmd), resultsFlag(cmd)
	plugin := cmd.Flags().String("plugin", "", "the plugin `binary` to release (default: the one beside trueweight)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := load()
		if err != nil {
			return err
		}
		subject, err := subjectOf(*plugin)
		if err != nil {
			return err
		}
		var results []*result.Result
		for _, path := range paths(args) {
			found, err := result.ReadAll(path)
			if errors.Is(err, fs.ErrNotExist) {
				cmd.PrintErrf("There is no %s: `trueweight matrix run --required` makes the results.\n", path)
			} else if err != nil {
				return err
			}
			results = append(results, found...)
		}
		verdicts, err := gate.Judge(m, subject, results, time.Now())
		if err != nil {
			return err
		}
		var text strings.Builder
		for _, v := range verdicts {
			fmt.Fprintf(&text, "%-12s %s\n%12s %s\n", v.Status, v.Name, "", v.Reason)
			for _, caveat := range v.Caveats {
				fmt.Fprintf(&text, "%12s caveat: %s\n", "", caveat)
			}
		}
		refusal := gate.Refusal(verdicts)
		if refusal == nil {
			fmt.Fprintf(&text, "\nThe gate passes the plugin with SHA-256 %s.\n", subject.PluginSHA256)
		}
		_, _ = fmt.Fprint(cmd.OutOrStdout(), text.String())
		return exit.With(exit.Failed, refusal)
	}
	return cmd
}
