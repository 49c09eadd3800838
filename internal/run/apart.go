package run

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/suites"
)

// clusterMemory is what the machine must have for each embedded cluster. One takes up to 2.5 GiB.
const clusterMemory = 4 << 30

// canRunApart reports whether a serial cell's specs can run side by side after all, each process with a cluster of its
// own. Embedded clusters share nothing, and are cheap enough for that.
func (p *Plan) canRunApart() bool {
	return p.Result.Cell.Serial && p.Cluster == cluster.Embedded && p.Kept == nil && !p.Keep
}

// mostClusters is how many embedded clusters the machine has room for.
func mostClusters() int { return max(1, int(process.MachineMemory()/clusterMemory)) }

func (p *Plan) runsAlone(spec suites.Spec) bool {
	return spec.Alone || !p.Apart && (spec.Disturbs || p.Result.Cell.Serial)
}

// processes returns how many of the specs can run beside others, and how many processes run them.
func (p *Plan) processes(selected matrix.Suite) (together, processes int) {
	for _, spec := range selected {
		if !p.runsAlone(spec) {
			together++
		}
	}
	return together, max(1, min(p.Parallel, together))
}

// startClusters starts the run's cluster and, if its specs run apart, a like one for each further process.
func (r *Run) startClusters(ctx context.Context, selected matrix.Suite) error {
	if first, ok := r.clusters[0].(*embedded.Cluster); ok && r.Apart {
		for _, processes := r.processes(selected); len(r.clusters) < processes; {
			r.clusters = append(r.clusters, first.Twin())
		}
	}
	r.running = make([]cluster.Running, len(r.clusters))
	var starting errgroup.Group
	for i, c := range r.clusters {
		starting.Go(func() (err error) { r.running[i], err = c.Start(ctx); return err })
	}
	return starting.Wait()
}

// logFolder names the folder for the logs of a run's cluster.
func logFolder(index int) string {
	if index == 0 {
		return "logs"
	}
	return fmt.Sprint("logs-", index+1)
}
