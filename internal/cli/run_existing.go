package cli

import (
	"errors"
	"fmt"
	"os"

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
	if *r.query != (matrix.Query{}) || len(r.programs) > 0 {
		return errors.New("--cluster existing tests what the cluster already runs: leave out --provider, --program and the flags for versions")
	}
	r.existing.Log = run.Log
	c := existing.New(r.existing)
	// Until this succeeds there is no cell to record as not run.
	if err := c.Preflight(cmd.Context()); err != nil {
		return err
	}
	m, err := r.matrix()
	if err != nil {
		return err
	}
	run.Result.Cell = c.Cell()
	run.Result.Cell.KnownIssues = m.IssuesOf(run.Result.Cell)
	run.Result.Cluster = cluster.Existing
	run.Result.Command = shellescape.QuoteCommand(append([]string{"trueweight"}, os.Args[1:]...))
	return run.Execute(cmd.Context(), c)
}

// clusterAnnotation names the only cluster type that a flag is for.
const clusterAnnotation = "cluster"

// addClusterFlags adds flags that are for one cluster type, which is the name of their set.
func addClusterFlags(cmd *cobra.Command, sets ...*pflag.FlagSet) {
	for _, set := range sets {
		set.VisitAll(func(flag *pflag.Flag) {
			flag.Usage = set.Name() + ": " + flag.Usage
			flag.Annotations = map[string][]string{clusterAnnotation: {set.Name()}}
			cmd.Flags().AddFlag(flag)
		})
	}
}

// checkClusterFlags refuses a flag that the cluster type would ignore.
func checkClusterFlags(cmd *cobra.Command, clusterType string) (err error) {
	if clusterType == cluster.Auto {
		clusterType = cluster.Kind
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if owner := flag.Annotations[clusterAnnotation]; owner != nil && owner[0] != clusterType {
			err = errors.Join(err, fmt.Errorf("--%s is only for --cluster %s", flag.Name, owner[0]))
		}
	})
	return err
}
