// Command mutants shows that the suite can fail: it runs deliberately broken plugins against the specs that should
// catch them. Run it from the root of a checkout, through `make mutants`.
//
// Usage: mutants FOLDER TRUEWEIGHT run [FLAG...]
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

func main() {
	process.Main("mutants", func(ctx context.Context) error {
		if len(os.Args) < 4 {
			return errors.New("usage: mutants FOLDER TRUEWEIGHT run [FLAG...]")
		}
		// An interrupt reaches the run too. Outliving it lets the run remove its cluster before the prompt returns.
		process.CleansUp()
		return trial{folder: os.Args[1], command: os.Args[2:]}.run(ctx)
	})
}

// trial is one run of all mutants. The folder gets a folder of results for each round.
type trial struct {
	folder  string
	command []string
}

func (t trial) run(ctx context.Context) error {
	all := slices.Concat(rounds...)
	control, err := t.round(ctx, "control", nil, specsOf(all))
	if err != nil {
		return err
	}
	for _, id := range specsOf(all) {
		if spec := find(control, id); spec.Outcome != outcome.Pass {
			return exit.With(exit.Failed, fmt.Errorf("%s does not pass with no mutation, so its failing would prove nothing: %s", id, describe(spec)))
		}
	}

	var report strings.Builder
	missed := 0
	for i, mutants := range rounds {
		run, err := t.round(ctx, fmt.Sprint("round-", i+1), mutants, specsOf(mutants))
		if err != nil {
			return err
		}
		for _, m := range mutants {
			verdict := "caught"
			caught, seen := m.caught(run)
			if !caught {
				verdict = "MISSED"
				missed++
			}
			fmt.Fprintf(&report, "%s  %s, by %s\n        %.300s\n", verdict, m.name, m.spec, seen)
		}
	}
	fmt.Printf("\n%s\n%d of %d mutants caught on %s; with no mutation, all %d specs pass\n",
		&report, len(all)-missed, len(all), control.Cell, len(specsOf(all)))
	if missed > 0 {
		return exit.With(exit.Failed, fmt.Errorf("%d missed: the results and logs are in %s", missed, t.folder))
	}
	return nil
}

// round builds a plugin with some mutants in it, and runs specs against it on a fresh cluster.
func (t trial) round(ctx context.Context, name string, mutants []mutant, specs []string) (*result.Result, error) {
	fmt.Printf("== %s: %d mutants, %d specs\n", name, len(mutants), len(specs))
	dir := filepath.Join(t.folder, name)
	// An earlier run's result must not be taken for this one's.
	if err := os.RemoveAll(dir); err != nil {
		return nil, exit.With(exit.CannotRun, err)
	}
	var assignments []string
	for _, m := range mutants {
		assignments = append(assignments, m.spec+":"+m.name)
	}
	plugin := filepath.Join(dir, "mutant")
	build := process.Command(ctx, "go", "build", "-buildvcs=false", "-o", plugin,
		"-ldflags=-s -w -X main.assignments="+strings.Join(assignments, ","), "./plugin/internal/mutant")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, exit.With(exit.CannotRun, fmt.Errorf("build the plugin for %s: %w\n%s", name, err, output))
	}

	run := exec.CommandContext(context.WithoutCancel(ctx), t.command[0], t.command[1:]...)
	run.Args = append(run.Args, "--plugin", plugin, "--results", dir, "--focus", strings.Join(specs, " || "))
	// Its summary, on standard output, would call every catch a failure.
	run.Stderr = os.Stderr
	if err := run.Run(); err != nil && run.ProcessState.ExitCode() != int(exit.Failed) {
		return nil, exit.With(exit.CannotRun, fmt.Errorf("%s could not be run: %w", name, err))
	}
	results, err := result.ReadAll(dir)
	if err != nil || len(results) != 1 || results[0].Interrupted {
		return nil, exit.With(exit.CannotRun, errors.Join(fmt.Errorf("%s left no complete result in %s", name, dir), err))
	}
	return results[0], nil
}
