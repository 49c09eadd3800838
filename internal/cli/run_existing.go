package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trueweight/trueweight/internal/cell"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/existing"
	"github.com/trueweight/trueweight/internal/matrix"
)

func existingFlags(o *existing.Options) *pflag.FlagSet {
	flags := pflag.NewFlagSet(cluster.Existing, pflag.ContinueOnError)
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "the `file` that has the context (default: as for kubectl)")
	flags.StringVar(&o.Context, "context", "", "the cluster's context, by `name`")
	flags.StringVar(&o.Gateway, "gateway", "", "the Gateway to attach routes to, as `NAMESPACE/NAME`")
	flags.StringSliceVar(&o.Addresses, "address", nil, "where traffic enters, as `HOST[:PORT]`; repeat as LISTENER=HOST:PORT for other listeners")
	flags.StringVar(&o.BackendImage, "backend-image", "", "the `image` that \"trueweight image\" made")
	flags.StringVar(&o.Domain, "domain", "", "the `suffix` of the specs' hostnames (default: from the listener)")
	flags.StringSliceVar(&o.Features, "features", nil, "the gateway's features, by `names`, or none (default: from the GatewayClass)")
	flags.StringToStringVar(&o.NamespaceLabels, "namespace-label", nil, "label the run's namespaces with `KEY=VALUE`, for a Gateway that selects them")
	return flags
}

func (r *runCommand) runExisting(cmd *cobra.Command, run *cell.Run) error {
	if r.plugin != "" {
		return errors.New("--plugin cannot be used with --cluster existing, which tests the plugin that the cluster already runs")
	}
	r.existing.Rollouts, r.existing.GatewayAPI = r.query.Rollouts, r.query.GatewayAPI
	if *r.query != (matrix.Query{Rollouts: r.query.Rollouts, GatewayAPI: r.query.GatewayAPI}) || len(r.programs) > 0 {
		return errors.New("--cluster existing tests what the cluster already runs: leave out --provider, --provider-version, --channel, --kubernetes and --program")
	}
	r.existing.Log = run.Log
	c := existing.New(r.existing)
	// Until this succeeds there is no cell to record as not run.
	if err := c.Preflight(cmd.Context()); err != nil {
		return err
	}
	run.Result.Cell = c.Cell()
	run.Result.Cell.KnownIssues = r.matrix.IssuesOf(run.Result.Cell)
	run.Result.Cluster, run.Plugin = cluster.Existing, "the one that the cluster runs"
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "--"+ServeFlag+"=") })
	run.Result.Command = shellescape.QuoteCommand(append([]string{"trueweight"}, args...))
	return run.Execute(cmd.Context(), c)
}
