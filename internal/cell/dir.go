package cell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trueweight/trueweight/internal/result"
)

const unfinished = "the run did not end: it was killed, or is still going"

// MakeResultsDir makes the results folder, or one inside it.
func MakeResultsDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("make the results folder (name another with --results): %w", err)
	}
	return nil
}

// checkpoint writes what a kill at this moment would leave as the result.
func (r *Run) checkpoint(dir string, specs []result.Spec) {
	soFar := r.Result
	soFar.Specs, soFar.Interrupted, soFar.Inconclusive = specs, true, unfinished
	if err := write(dir, &soFar); err != nil {
		r.Log.Printf("%v", err)
	}
}

func write(dir string, r *result.Result) error {
	r.Finished = time.Now().UTC()
	return errors.Join(result.Write(filepath.Join(dir, result.FileName), r), writeJUnit(filepath.Join(dir, "junit.xml"), r))
}

// doubts gives the reasons of the inconclusive specs, once each.
func doubts(specs []result.Spec) string {
	var reasons []string
	for _, spec := range specs {
		if spec.Outcome == result.Inconclusive && !slices.Contains(reasons, spec.Reason) {
			reasons = append(reasons, spec.Reason)
		}
	}
	return strings.Join(reasons, "; ")
}
