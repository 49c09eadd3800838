package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trueweight/trueweight/internal/cell"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/kind"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

func kindFlags(sources *kind.Sources, values *[]string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(cluster.Kind, pflag.ContinueOnError)
	flags.StringVar(&sources.Charts, "charts", "", "take every chart from this `location`: a folder, or an HTTP or OCI repository")
	flags.StringVar(&sources.Images, "images", "", "load the image archives in this `folder` into the node")
	flags.StringVar(&sources.NodeImage, "node-image", "", "use this `image` for the node")
	flags.StringSliceVar(values, "values", nil, "lay the Helm values in `[CHART=]FILE` over ours: the gateway's, or with rollouts= those of Argo Rollouts; repeat it for more")
	return flags
}

// runAuto prefers kind, which runs the gateways as their makers ship them.
func (r *runCommand) runAuto(cmd *cobra.Command, run *cell.Run) error {
	selected := run.Result.Cell
	switch {
	case r.kind != kind.Sources{}:
		run.Log.Printf("using kind, since a flag for it is given")
		return r.runKind(cmd, run)
	case len(r.values) > 0 || len(selected.Values) > 0:
		run.Log.Printf("using kind, since there are Helm values")
		return r.runKind(cmd, run)
	case len(selected.Release.Charts) == 0:
		run.Log.Printf("using the embedded cluster, since %s %s has no charts", selected.Provider, selected.Release.Version)
		return r.runEmbedded(cmd, run)
	}
	engine, err := kind.FindEngine(cmd.Context())
	if err != nil {
		run.Log.Printf("using the embedded cluster, since %v", err)
		return r.runEmbedded(cmd, run)
	}
	run.Log.Printf("using kind, since %s answers", engine.Name)
	return r.runKind(cmd, run)
}

func (r *runCommand) runKind(cmd *cobra.Command, run *cell.Run) error {
	values := slices.Clone(run.Result.Cell.Values)
	for _, typed := range r.values {
		read, err := run.Result.Cell.ReadValues(typed, "")
		if err != nil {
			return fmt.Errorf("--values %s: %w", typed, err)
		}
		values = append(values, read)
	}
	for _, v := range values {
		run.Log.Printf("laying %s over the values of the chart %s", v.File, v.Chart)
		run.Result.Values = append(run.Result.Values, result.Values{Values: v, Content: v.Text})
	}
	run.On(cluster.Kind)
	c, err := r.prepareKind(cmd, run, values)
	if err != nil {
		return run.CannotRun(err)
	}
	return run.Execute(cmd.Context(), c)
}

func (r *runCommand) prepareKind(cmd *cobra.Command, run *cell.Run, values []matrix.Values) (*kind.Cluster, error) {
	p, err := r.findParts(cmd.Context(), run)
	if err != nil {
		return nil, err
	}
	harness, err := os.Executable()
	if r.serve != "" {
		harness, err = r.build(cmd.Context(), run, "trueweight")
	}
	if err != nil {
		return nil, err
	}
	c := kind.New(kind.Options{
		Cell: run.Result.Cell, Provider: p.provider, Harness: harness, Plugin: p.plugin, Store: p.store, Log: run.Log, Sources: r.kind, Values: values,
		Systems: p.systems,
	})
	if err := c.Preflight(cmd.Context()); err != nil {
		return nil, err
	}
	return c, recordPlugin(&run.Result, c.Plugin())
}
