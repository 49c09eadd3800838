package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trueweight/trueweight/internal/cluster"
)

// clusterAnnotation names the cluster types that a flag is for, unless it is for all.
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
		if owners := flag.Annotations[clusterAnnotation]; owners != nil && !slices.Contains(owners, clusterType) {
			err = errors.Join(err, fmt.Errorf("--%s is only for --cluster %s", flag.Name, strings.Join(owners, " or ")))
		}
	})
	return err
}
