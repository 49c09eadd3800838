package cell

import (
	"fmt"
	"os"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// MakeResultsDir makes the results folder, or one inside it.
func MakeResultsDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("make the results folder (name another with --results): %w", err)
	}
	return nil
}

// claimDir returns the cell's folder, with what the previous attempt left there moved aside.
func claimDir(results string, cell matrix.Cell) (dir string, release func(), err error) {
	folder, err := result.Claim(results, &result.Result{Cell: cell})
	if err != nil {
		return "", nil, err
	}
	return folder.Dir, folder.Release, nil
}
