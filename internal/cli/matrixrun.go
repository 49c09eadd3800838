package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/kind"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/run"
)

// coresPerCell leaves each cell enough to keep its probes on time.
const coresPerCell = 4

func newMatrixRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [-- FLAGS FOR EVERY RUN]",
		Short: "Run every cell that this machine can",
		Long: `Runs each listed cell as "trueweight run" or "rehearse" would, in processes of its own. One that breaks does not stop the rest.
A cell that has a complete result for this plugin, harness and versions is not run again, so the
same command resumes an interrupted run.

Exit status: 1 if a cell failed, or an earlier failure of it stands; 3 if one broke off or was
inconclusive, or none could be run; otherwise 0.`,
		Example: `  trueweight matrix run
  trueweight matrix run --required --cluster kind --parallel 2
  trueweight matrix run --provider istio --plugin ./my-plugin --fresh
  trueweight matrix run --provider kong -- --program kong=/usr/local/bin/kong`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() == 0 {
				return nil
			}
			return cobra.NoArgs(cmd, args)
		},
	}
	var b run.Batch
	choose, flags := cellsFlags(cmd), cmd.Flags()
	clusterType := choiceFlag(cmd, "cluster", "", "where the cells run", cluster.Auto, cluster.Kind, cluster.Embedded)
	plugin := flags.String("plugin", "", "the plugin `binary` under test (default: the one beside trueweight)")
	flags.StringVar(&b.Results, "results", "results", "the `directory` for results and logs")
	flags.IntVar(&b.Parallel, "parallel", max(1, runtime.NumCPU()/coresPerCell), "the most cells that run at once; on kind the default is 1")
	flags.DurationVar(&b.Timeout, "timeout", 2*time.Hour, "stop a cell that takes longer")
	flags.BoolVar(&b.Fresh, "fresh", false, "also run the cells that have a complete result")
	cmd.RunE = func(cmd *cobra.Command, runFlags []string) error {
		if b.Parallel < 1 || b.Timeout <= 0 {
			return errors.New("--parallel and --timeout must be above 0")
		}
		m, cells, err := choose()
		if err != nil {
			return err
		}
		if err := m.CheckNames(nil); err != nil {
			return err
		}
		if b.Subject, err = run.SubjectOf(m, *plugin, cells...); err != nil {
			return err
		}
		for _, name := range []string{"matrix", "provider-folder", "plugin", "cluster", "results"} {
			runFlags = append(runFlags, "--"+name, flags.Lookup(name).Value.String())
		}
		if _, err := run.Parse(runFlags...); err != nil {
			return err
		}
		b.Launch = func(ctx context.Context, cell matrix.Cell, log *os.File) (*result.Result, error) {
			config, _ := run.Parse(slices.Concat(runFlags, cell.Flags())...) // It has been tried.
			if config.Focus = cmp.Or(cell.Focus, config.Focus); cell.Rehearsal != nil {
				config.Rehearsal = &matrix.Rehearsal{}
			}
			plan, err := config.Plan(ctx, run.Additions{}, nil, log)
			if err != nil {
				return nil, err
			}
			return plan.Launch(ctx, log, log)
		}
		if !flags.Changed("parallel") && usesKind(cmd.Context(), *clusterType) {
			b.Parallel = 1
		}
		b.Matrix, b.Cluster, b.Log = m, *clusterType, progress.New(cmd.OutOrStdout(), time.Now())
		return b.Run(cmd.Context(), cells)
	}
	return cmd
}

// usesKind reports whether cells will run on kind, where each sizes itself by the whole engine.
func usesKind(ctx context.Context, clusterType string) bool {
	if clusterType != cluster.Auto {
		return clusterType == cluster.Kind
	}
	_, err := kind.FindEngine(ctx)
	return err == nil
}
