package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/report"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
)

func newReport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [RESULTS...]",
		Short: "Merge results into the compatibility table",
		Long: `Merges result files from any number of runs. A listed cell with no result is shown as "not tested".
With no flag that names an output, the table is printed as Markdown. Failed cells do not change
the exit status: that is the gate's job.`,
		Example: `  trueweight report
  trueweight report --data docs/compatibility.jsonl --markdown docs/compatibility.md --site site
  trueweight report tonight/ --previous last-night/ --summary "$GITHUB_STEP_SUMMARY"`,
		Args: cobra.ArbitraryArgs,
	}
	var to reportOutputs
	source, paths, history, flags := matrixFlags(cmd), resultsFlag(cmd), historyFlag(cmd), cmd.Flags()
	previous := flags.StringArray("previous", nil, "name the regressions since the results in this `directory`")
	flags.StringVar(&to.markdown, "markdown", "", "write the table to this Markdown `file`")
	flags.StringVar(&to.site, "site", "", "write the HTML site, its badges and its JSON into this `directory`")
	docs := flags.String("docs", "../README.md", "have the site link to the manual at this `address`")
	flags.StringVar(&to.json, "json", "", "write the table to this JSON `file`")
	flags.StringVar(&to.summary, "summary", "", "append the table to this `file`, as a GitHub job summary")
	flags.StringVar(&to.data, "data", "", "add the results to those in this `file`, and make the table of them all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := source.Open()
		if err != nil {
			return err
		}
		var kept []*result.Result
		if to.data != "" {
			if kept, err = report.ReadData(to.data); err != nil {
				return fmt.Errorf("--data: %w", err)
			}
		}
		results, err := result.ReadAttempts(paths(args)...)
		// A new checkout has the data, and no folder of results.
		if _, absent := os.Lstat("results"); absent != nil && len(kept) > 0 && slices.Equal(paths(args), []string{"results"}) {
			err = nil
		}
		switch {
		case errors.Is(err, os.ErrNotExist):
			return fmt.Errorf("%w: `trueweight matrix run` makes the results", err)
		case err != nil:
			return err
		// A table of nothing would replace a real one.
		case len(results)+len(kept) == 0:
			return fmt.Errorf("no %s under %s: `trueweight matrix run` makes the results", result.FileName, strings.Join(paths(args), ", "))
		}
		merged, err := mergeResults(cmd.Context(), m, results, kept, *previous, *history)
		if err != nil {
			return err
		}
		// The matrix that is built in sets aside this project's attempts, which mean nothing beside other results.
		merged.SetAside = slices.DeleteFunc(merged.SetAside, func(entry result.SetAside) bool { return source.File == "" && entry.Cell == "" })
		merged.Docs = *docs
		return to.write(cmd, merged)
	}
	cmd.AddCommand(newReportChart())
	return cmd
}

func mergeResults(ctx context.Context, m *matrix.Matrix, results, kept []*result.Result, previousPaths []string, history string) (*report.Report, error) {
	previous, err := result.ReadAll(previousPaths...)
	if err != nil {
		return nil, fmt.Errorf("--previous: %w", err)
	}
	earlier, err := result.Keep(ctx, history, results)
	if err != nil {
		return nil, err
	}
	if len(previousPaths) == 0 {
		previous = earlier
	}
	// A cell that left no result this time must not show one from the branch.
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(old *result.Result) bool {
		return !slices.ContainsFunc(results, func(r *result.Result) bool { return r.Cell.ID() == old.Cell.ID() && r.Cluster == old.Cluster })
	})
	return report.New(m, slices.Concat(results, earlier, kept), previous, suites.UserFeatures(), time.Now())
}

type reportOutputs struct{ markdown, site, json, summary, data string }

func (to reportOutputs) write(cmd *cobra.Command, merged *report.Report) error {
	markdown, err := merged.Markdown()
	if err != nil {
		return err
	}
	if to == (reportOutputs{}) {
		_, err = cmd.OutOrStdout().Write(markdown)
		return err
	}
	file := func(content func() ([]byte, error)) func(string) error {
		return func(path string) error {
			data, err := content()
			if err != nil {
				return err
			}
			return files.Write(path, data)
		}
	}
	for _, output := range []struct {
		path  string
		write func(path string) error
	}{
		{to.site, merged.WriteSite},
		{to.data, file(merged.Data)},
		{to.markdown, func(path string) error { return files.Write(path, markdown) }},
		{to.json, file(merged.JSON)},
		{to.summary, func(path string) error { return files.Append(path, markdown) }},
	} {
		if output.path == "" {
			continue
		}
		if err := output.write(output.path); err != nil {
			return err
		}
		cmd.Println("wrote", output.path)
	}
	cmd.Println("cells:", merged.Tally())
	for _, regression := range merged.Regressions {
		cmd.Println("regression:", regression)
	}
	for _, proposal := range merged.Proposals {
		cmd.Println("proposal:", proposal)
	}
	return nil
}

func newReportChart() *cobra.Command {
	return &cobra.Command{
		Use:     "chart RESULT SPEC",
		Short:   "Print one spec's chart as SVG",
		Long:    "RESULT is a result file, or one cell's directory for its newest attempt. SPEC is the ID of a spec in it.",
		Example: "  trueweight report chart results/traefik-3.7.1_gateway-api-v1.6.3-*/ abort > chart.svg",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			results, err := result.ReadAll(args[0])
			if err != nil {
				return err
			}
			if len(results) == 0 || slices.ContainsFunc(results, func(r *result.Result) bool { return r.Cell.ID() != results[0].Cell.ID() }) {
				return fmt.Errorf("%s holds %d results: name one cell's directory", args[0], len(results))
			}
			newest := slices.MaxFunc(results, func(a, b *result.Result) int { return a.Started.Compare(b.Started) })
			svg, err := report.Chart(newest, args[1])
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(svg)
			return err
		},
	}
}
