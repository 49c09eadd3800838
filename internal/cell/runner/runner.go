// Package runner runs the specs against a cell, each in a worker process of its own.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Options says what to run, and where.
type Options struct {
	Target target.Target
	// Faults may be nil; the specs that need it are then not run.
	Faults target.Faults
	Cell   matrix.Cell
	// Focus is a Ginkgo label filter. Empty means the whole suite.
	Focus string
	// Parallel bounds the specs that run at once. Zero means the default.
	Parallel int
	// Dir receives a folder of artifacts for each spec.
	Dir string
	Log *progress.Log
}

// Specs mostly wait, so several share a core. With more, their background traffic would crowd out their samples.
const (
	specsPerCore = 3
	mostParallel = 16
)

// Run runs the specs that the focus selects, and returns a result for each, in the suite's order.
// Once the context ends, running specs clean up, and they and the rest are "not run".
func Run(ctx context.Context, o Options) ([]result.Spec, error) {
	if err := Check(o.Cell, o.Focus); err != nil {
		return nil, err
	}
	specs, err := selectSpecs(o.Focus)
	if err != nil {
		return nil, err
	}
	results := make([]result.Spec, len(specs))
	var together, alone []int
	for i, spec := range specs {
		if outcome, reason := o.skip(spec); outcome != "" {
			results[i] = describe(spec, result.Spec{Outcome: outcome, Reason: reason})
			results[i] = applyCell(o.Cell, results[i])
			o.announce(results[i])
		} else if spec.Alone || spec.Disturbs || o.Cell.Serial {
			alone = append(alone, i)
		} else {
			together = append(together, i)
		}
	}
	slices.SortStableFunc(together, func(a, b int) int { return specs[b].Seconds - specs[a].Seconds })

	run := func(indexes []int, limit int) {
		var group errgroup.Group
		group.SetLimit(limit)
		for _, i := range indexes {
			group.Go(func() error {
				results[i] = o.runSpec(ctx, specs[i])
				return nil
			})
		}
		_ = group.Wait()
	}
	parallel := cmp.Or(o.Parallel, min(specsPerCore*runtime.NumCPU(), mostParallel))
	o.Log.Printf("running %d specs: %d up to %d at a time, then %d alone", len(together)+len(alone), len(together), parallel, len(alone))
	run(together, parallel)
	run(alone, 1)
	return results, nil
}

// skip says why a spec cannot run on the target. The outcome is empty if it can.
func (o Options) skip(spec suites.Spec) (result.Outcome, string) {
	var missing []string
	for _, need := range spec.Needs {
		if !o.Target.Features[need] {
			missing = append(missing, string(need))
		}
	}
	switch {
	case len(missing) > 0:
		return result.Unsupported, "the cell lacks " + strings.Join(missing, ", ")
	case spec.Disturbs && (o.Target.Shared || o.Faults == nil):
		return result.NotRun, "it stops a component, which this cluster does not allow"
	case spec.Unsafe != "" && o.Target.Shared:
		return result.NotRun, fmt.Sprintf("it %s, which a shared cluster is spared", spec.Unsafe)
	}
	return "", ""
}

func (o Options) runSpec(ctx context.Context, spec suites.Spec) result.Spec {
	interrupted := describe(spec, result.Spec{Outcome: result.NotRun, Reason: "the run was interrupted"})
	if ctx.Err() != nil {
		return interrupted
	}
	o.Log.Printf("%s: started", spec.ID)
	observed := o.supervise(ctx, spec)
	if ctx.Err() != nil {
		return interrupted
	}
	observed.Outcome = result.Pass
	if len(observed.Failures) > 0 {
		observed.Outcome = result.Fail
	}
	observed = applyCell(o.Cell, describe(spec, observed))
	o.announce(observed)
	return observed
}

func describe(spec suites.Spec, r result.Spec) result.Spec {
	r.ID, r.Title, r.Topic, r.Labels = spec.ID, spec.Title, spec.Topic, spec.AllLabels()
	return r
}

func (o Options) announce(r result.Spec) {
	switch r.Outcome {
	case result.Unsupported, result.NotRun:
		o.Log.Printf("%s: %s: %s", r.ID, r.Outcome, r.Reason)
	case result.Fail:
		o.Log.Printf("%s: FAIL (%.0f s): %s: %.300s", r.ID, r.Seconds, r.Failures[0].Check, r.Failures[0].Message)
	default:
		o.Log.Printf("%s: %s (%.0f s)", r.ID, r.Outcome, r.Seconds)
	}
}
