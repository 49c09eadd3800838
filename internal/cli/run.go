package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/cell"
	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/existing"
	"github.com/trueweight/trueweight/internal/cluster/kept"
	"github.com/trueweight/trueweight/internal/cluster/kind"
	"github.com/trueweight/trueweight/internal/cluster/pull"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/systems"
	"github.com/trueweight/trueweight/providers"
)

// runCommand is the flags of `trueweight run`.
type runCommand struct {
	additions  Additions
	readMatrix func() (*matrix.Matrix, error)
	matrix     *matrix.Matrix
	query      *matrix.Query
	cluster    string
	plugin     string
	focus      string
	results    string
	parallel   int
	keep       bool
	attach     string
	programs   map[string]string
	mirror     pull.Mirror
	kind       kind.Sources
	values     []string
	embedded   embeddedOptions
	existing   existing.Options
	// sandboxedAt is set when the embedded cluster starts this command again in its sandbox. It is the run's start time.
	sandboxedAt int64
	// sandboxedPlugin is the plugin that the first start found or built.
	sandboxedPlugin string
	// serve is the value of ServeFlag.
	serve string

	// rehearsal is the further flags of `trueweight rehearse`, and nil for `run`.
	rehearsal *matrix.Rehearsal

	kept     *kept.Cluster
	buildDir string
}

func (a Additions) newRun() (*cobra.Command, *runCommand) {
	r := &runCommand{additions: a}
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return r.run(cmd) }
	r.readMatrix = matrixFlag(cmd)
	r.query = queryFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&r.cluster, "cluster", cluster.Auto, "the cluster `type`: kind, embedded, existing, or auto for kind if a container engine answers")
	flags.StringVar(&r.plugin, "plugin", "", "the plugin binary under test (default: the gatewayapi-plugin `file` beside trueweight)")
	flags.StringVar(&r.focus, "focus", "", "run only the specs that match this Ginkgo label `filter`, such as core")
	flags.StringVar(&r.results, "results", "results", "the `folder` for results and logs")
	flags.IntVar(&r.parallel, "parallel", 0, "how many specs run at once (default: by the CPUs, and on kind by the CPUs and memory of the engine)")
	flags.BoolVar(&r.keep, "keep", false, "keep the cluster and the namespaces of failed specs, and say how to use them")
	flags.StringVar(&r.attach, "attach", "", "run on the kept cluster of this `file`, which --keep printed")
	flags.StringToStringVar(&r.programs, "program", nil, "use a local file for one of the embedded cluster's programs, as `NAME=FILE`")
	flags.Var(&r.mirror, "registry-mirror", "pull the images of the gateway and of Argo Rollouts from the registry at this `URL`")
	_ = flags.SetAnnotation("registry-mirror", clusterAnnotation, []string{cluster.Kind, cluster.Embedded})
	addClusterFlags(cmd, kindFlags(&r.kind, &r.values), embeddedFlags(&r.embedded), existingFlags(&r.existing))
	flags.Int64Var(&r.sandboxedAt, sandboxedFlag, 0, "")
	_ = flags.MarkHidden(sandboxedFlag)
	flags.StringVar(&r.sandboxedPlugin, sandboxedPluginFlag, "", "")
	_ = flags.MarkHidden(sandboxedPluginFlag)
	flags.StringVar(&r.serve, ServeFlag, "", "")
	_ = flags.MarkHidden(ServeFlag)
	_ = cmd.RegisterFlagCompletionFunc("cluster", cobra.FixedCompletions(clusterTypes(), cobra.ShellCompDirectiveNoFileComp))
	return cmd, r
}

func clusterTypes() []string {
	return []string{cluster.Auto, cluster.Kind, cluster.Embedded, cluster.Existing}
}

func (r *runCommand) run(cmd *cobra.Command) error {
	// Ctrl-C also ends a `tee` after us, and printing to it must not end the run before it has removed its cluster.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	run, err := r.plan(cmd)
	if err != nil {
		return err
	}
	if r.serve != "" && r.sandboxedAt == 0 {
		cmd.SetContext(untilClosed(cmd.Context(), cmd.InOrStdin()))
	}
	defer func() { _ = os.RemoveAll(r.buildDir) }()
	if r.kept != nil {
		made := r.kept.Run
		run.Plugin = "the one in the kept cluster"
		run.Result.Plugin, run.Result.PluginSHA256 = made.Plugin, made.PluginSHA256
		run.Result.PluginArgs, run.Result.PluginRBAC = made.PluginArgs, made.PluginRBAC
		run.Result.Values = made.Values
		run.On(made.Cluster)
		return run.Execute(cmd.Context(), r.kept)
	}
	clusterType := strings.ToLower(r.cluster)
	runOn, known := map[string]func(*cobra.Command, *cell.Run) error{
		cluster.Auto: r.runAuto, cluster.Kind: r.runKind, cluster.Embedded: r.runEmbedded, cluster.Existing: r.runExisting,
	}[clusterType]
	if !known {
		return fmt.Errorf("unknown cluster type %q: use one of %s", r.cluster, strings.Join(clusterTypes(), ", "))
	}
	if err := checkClusterFlags(cmd, clusterType); err != nil {
		return err
	}
	return runOn(cmd, run)
}

// plan checks the input that every cluster type shares, before any long work.
func (r *runCommand) plan(cmd *cobra.Command) (*cell.Run, error) {
	if r.parallel < 0 {
		return nil, fmt.Errorf("--parallel is %d: use 1 or more", r.parallel)
	}
	selected, err := r.selectCell(cmd)
	if err != nil {
		return nil, err
	}
	focus := cmp.Or(strings.TrimSpace(r.focus), selected.Focus)
	started := time.Now()
	if r.sandboxedAt != 0 {
		started = time.UnixMilli(r.sandboxedAt)
	}
	run := &cell.Run{
		Result: result.Result{Cell: selected, Focus: focus, Started: started.UTC(), HarnessDigest: trueweight.HarnessDigest(), Commit: commit()},
		Suite:  r.additions.Suite(), Socket: r.serve, Results: r.results, Parallel: r.parallel, Keep: r.keep, Flags: r.repeatedFlags(cmd),
		Log: progress.New(cmd.ErrOrStderr(), started), Out: cmd.OutOrStdout(),
	}
	if r.rehearsal != nil {
		if err := r.planRehearsal(cmd, run); err != nil {
			return nil, err
		}
	}
	return run, run.Suite.Check(run.Result.Cell, focus)
}

func (r *runCommand) selectCell(cmd *cobra.Command) (_ matrix.Cell, err error) {
	if r.matrix, err = r.readMatrix(); err != nil {
		return matrix.Cell{}, err
	}
	if err := r.matrix.CheckNames(r.additions.names()); err != nil {
		return matrix.Cell{}, err
	}
	if err := r.additions.addTo(r.matrix); err != nil {
		return matrix.Cell{}, err
	}
	if r.attach != "" {
		return r.openKept(cmd)
	}
	query := *r.query
	if strings.EqualFold(r.cluster, cluster.Existing) {
		// The cell is what the cluster turns out to run, which the matrix need not list.
		query.Rollouts, query.GatewayAPI = "", ""
	}
	if added := r.additions.Provider; added != nil {
		query.Provider = cmp.Or(query.Provider, added.Name())
	}
	if r.rehearsal != nil {
		return r.matrix.SelectRehearsal(query)
	}
	return r.matrix.Select(query)
}

// parts are what every cluster that the harness makes is made from.
type parts struct {
	provider providers.Provider
	plugin   string
	// store is the program cache, with the local files that the user named.
	store   *programs.Store
	systems []systems.System
}

func (r *runCommand) findParts(ctx context.Context, run *cell.Run) (p parts, err error) {
	if p.provider, err = r.additions.provider(run.Result.Cell.Provider); err != nil {
		return parts{}, exit.With(exit.Usage, err)
	}
	if p.systems, err = systems.Select(run.Result.Cell.Systems, run.Suite.Systems(run.Result.Focus)); err != nil {
		return parts{}, exit.With(exit.Usage, err)
	}
	switch {
	case r.sandboxedPlugin != "":
		p.plugin = r.sandboxedPlugin
	case r.plugin == "" && r.serve != "":
		p.plugin, err = r.build(ctx, run, "gatewayapi-plugin")
	default:
		p.plugin, err = pluginPath(r.plugin)
	}
	if err != nil {
		return parts{}, err
	}
	run.Plugin = p.plugin
	if p.store, err = programs.UserStore(run.Log); err != nil {
		return parts{}, err
	}
	p.store.Local, p.store.Mirror, p.store.Offline = r.programs, r.mirror, r.sandboxedAt != 0
	return p, nil
}

// pluginPath returns the plugin that the user named, or else the one beside this program.
func pluginPath(named string) (string, error) {
	if named != "" {
		if _, err := os.Stat(named); err != nil {
			return "", exit.With(exit.Usage, fmt.Errorf("--plugin: %w", err))
		}
		return filepath.Abs(named)
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(self), "gatewayapi-plugin")
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return "", exit.With(exit.CannotRun, fmt.Errorf("there is no plugin at %s: name one with --plugin, or in a checkout run `CGO_ENABLED=0 go install ./cmd/...`", path))
	}
	return path, nil
}
