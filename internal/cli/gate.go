package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/run"
)

func newGate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate [RESULTS...]",
		Short: "Decide whether a plugin binary may be released",
		Long: `Passes only if every required cell has a complete, passing result for this exact plugin binary,
this harness and the cell's versions. Every provider of the matrix must have a required cell.
In a matrix of your own, a required cell may run only a focus, or a rehearsal of your manifests.
A waiver in the matrix excuses a provider's lack of results until it expires, but never a failure.

Every attempt counts. A failure stands until the plugin's source or a component that ran has
changed, or an entry under setAside in the matrix names the attempt and gives a reason.`,
		Example: `  trueweight matrix run --required && trueweight gate
  trueweight gate --plugin dist/gatewayapi-plugin-linux-amd64 downloaded/`,
	}
	source, paths, history := matrixFlags(cmd), resultsFlag(cmd), historyFlag(cmd)
	plugin := cmd.Flags().String("plugin", "", "the plugin `binary` to release (default: the one beside trueweight)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := source.Open()
		if err != nil {
			return err
		}
		cells, err := m.Cells()
		if err != nil {
			return err
		}
		subject, err := run.SubjectOf(m, *plugin, slices.DeleteFunc(cells, func(c matrix.Cell) bool { return !c.Required })...)
		if err != nil {
			return err
		}
		results, err := readEvidence(cmd, paths(args), len(args) > 0 || cmd.Flags().Changed("results"))
		if err != nil {
			return err
		}
		earlier, err := result.Keep(cmd.Context(), *history, results)
		if err != nil {
			return err
		}
		verdicts, err := gate.Judge(m, subject, append(earlier, results...), time.Now())
		if err != nil {
			return err
		}
		text, refusal := describeVerdicts(verdicts), gate.Refusal(verdicts)
		if refusal == nil {
			text += fmt.Sprintf("\nThe gate passes the plugin with SHA-256 %s.\n", subject.PluginSHA256)
		}
		_, _ = fmt.Fprint(cmd.OutOrStdout(), text)
		return exit.With(exit.Failed, refusal)
	}
	return cmd
}

// readEvidence refuses a path that the user named and that is not there: what they meant may hold a failure.
func readEvidence(cmd *cobra.Command, paths []string, named bool) ([]*result.Result, error) {
	const remedy = "`trueweight matrix run --required` makes the results"
	var results []*result.Result
	for _, path := range paths {
		found, err := result.ReadAttempts(path)
		switch absent := errors.Is(err, fs.ErrNotExist); {
		case absent && named:
			return nil, fmt.Errorf("%w: check the path; %s", err, remedy)
		case err != nil && !absent:
			return nil, err
		case len(found) == 0:
			cmd.PrintErrf("There is no result in %s: %s.\n", path, remedy)
		}
		results = append(results, found...)
	}
	return results, nil
}

func describeVerdicts(verdicts []gate.Verdict) string {
	var text strings.Builder
	detail := func(format string, args ...any) { fmt.Fprintf(&text, "%12s %s\n", "", fmt.Sprintf(format, args...)) }
	var standing []string
	for _, v := range verdicts {
		fmt.Fprintf(&text, "%-12s %s\n", v.Status, v.Name)
		detail("%s", v.Reason)
		for _, failure := range v.Failures {
			detail("attempt %s: %s", failure.Attempt(), failure.Path)
			if !slices.Contains(standing, failure.Attempt()) {
				standing = append(standing, failure.Attempt())
			}
		}
		for _, note := range v.SetAside {
			detail("set aside: %s", note)
		}
		for _, caveat := range v.Caveats {
			detail("caveat: %s", caveat)
		}
		if v.Changed != "" {
			detail("changed settings: %s", v.Changed)
		}
	}
	if len(standing) > 0 {
		text.WriteString("\nRunning a cell again lifts no failure. If one was not the plugin's fault, give the reason in matrix.yaml:\n\nsetAside:\n")
		for _, attempt := range standing {
			fmt.Fprintf(&text, "  - {attempt: %s, reason: \"\"}\n", attempt)
		}
		text.WriteString("\n")
	}
	return text.String()
}
