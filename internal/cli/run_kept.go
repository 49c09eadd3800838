package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/kept"
	"github.com/trueweight/trueweight/internal/matrix"
)

// openKept returns the cell of the cluster that --attach names, and refuses flags that ask for another.
func (r *runCommand) openKept(cmd *cobra.Command) (_ matrix.Cell, err error) {
	if r.kept, err = kept.Open(cmd.Context(), r.attach); err != nil {
		return matrix.Cell{}, fmt.Errorf("--attach: %w", err)
	}
	made := r.kept.Run
	clusterType := strings.ToLower(r.cluster)
	if !r.query.Fits(made.Cell) || clusterType != cluster.Auto && clusterType != made.Cluster {
		return matrix.Cell{}, fmt.Errorf("the kept cluster is %s (%s): leave out the flags that choose another", made.Cell, made.Cluster)
	}
	if r.plugin != "" || len(r.programs) > 0 || checkClusterFlags(cmd, "") != nil {
		return matrix.Cell{}, errors.New("--attach uses the cluster as it was kept: leave out --plugin, --program and the flags for a type of cluster")
	}
	made.Cell.KnownIssues = r.matrix.IssuesOf(made.Cell)
	// The cluster serves the suite and rehearsals alike, whichever it was made for.
	if (made.Cell.Rehearsal == nil) != (r.rehearsal == nil) {
		made.Cell.Required, made.Cell.Focus, made.Cell.Rehearsal = false, "", nil
	}
	return made.Cell, nil
}
