// Package runner runs the specs against a cell, each in a worker process of its own.
package runner

import (
	"context"
	"errors"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/target"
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

// Check refuses a focus or a list of known issues that Run would refuse.
func Check(matrix.Cell, string) error { return nil }

// IDs returns every spec of the whole suite.
func IDs() []string { return nil }

// Run runs the specs that the focus selects.
func Run(context.Context, Options) ([]result.Spec, error) { return nil, errors.New("no specs yet") }
