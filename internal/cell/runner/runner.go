// Package runner joins the Ginkgo tree to the run that owns the cluster.
//
// The two are always separate processes. The run serves a socket, at which Ginkgo's processes learn about the cluster
// and report each spec. `trueweight run` starts Ginkgo itself; under `ginkgo` and `go test`, the tree starts the run.
package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster/remote"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Options says what to run, and where.
type Options struct {
	Suite Suite
	// Input is what Ginkgo's processes make the same suite from, if it is not built into the program.
	Input  []byte
	Target target.Target
	// Faults may be nil; the specs that need it are then not run.
	Faults target.Faults
	Cell   matrix.Cell
	// Focus is a Ginkgo label filter. Empty means the whole suite.
	Focus string
	// Parallel bounds the specs that run at once. Zero means the default.
	Parallel int
	// Keep leaves a failed spec's namespaces in place.
	Keep bool
	// Socket is where a Ginkgo suite that is already running expects the run. Without one, Run starts Ginkgo.
	Socket string
	// Dir receives a folder of artifacts for each spec.
	Dir string
	// Deaths, if set, returns the components that have ended without being asked to.
	Deaths func(context.Context) []result.Disturbance
	// Checkpoint, if set, is given the results so far whenever a spec has ended.
	Checkpoint func([]result.Spec)
	Log        *progress.Log
}

// Run returns a result for each spec that the focus selects, in the suite's order. Once the context ends, running
// specs clean up, and keep any failure that they had seen. Otherwise they are "not run" like the rest, or inconclusive if a
// component died. If Ginkgo ends early for another reason, there is also an error.
func Run(ctx context.Context, o Options) ([]result.Spec, error) {
	if err := o.Suite.Check(o.Cell, o.Focus); err != nil {
		return nil, err
	}
	selected, err := o.Suite.Select(o.Focus)
	if err != nil {
		return nil, err
	}
	temp, err := os.MkdirTemp("", "trueweight-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	socket := o.Socket
	if socket == "" {
		socket = filepath.Join(temp, "run")
	}
	job := Job{Input: o.Input, Target: o.Target, Focus: o.Focus, Serial: o.Cell.Serial, Keep: o.Keep}
	if job.Dir, err = filepath.Abs(o.Dir); err != nil {
		return nil, err
	}
	if o.Faults != nil {
		job.FaultsSocket = socket + "-faults"
		stop, err := remote.ServeFaults(ctx, job.FaultsSocket, o.Faults)
		if err != nil {
			return nil, err
		}
		defer stop()
	}
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	s := newServer(ctx, o, job, selected, watchStalls(watching))
	stop, err := remote.Serve(context.WithoutCancel(ctx), socket, func() (any, func()) { return s, func() {} })
	if err != nil {
		return nil, err
	}
	defer stop()

	var ginkgoErr error
	if o.Socket == "" {
		ginkgoErr = o.runGinkgo(ctx, socket, job.Dir, s.pending())
	} else {
		s.awaitFinish()
	}
	results, unfinished := s.results(ginkgoErr)
	if unfinished > 0 && ctx.Err() == nil {
		return results, errors.Join(fmt.Errorf("the suite ended with %d of %d specs still to run", unfinished, len(results)), ginkgoErr)
	}
	return results, nil
}
