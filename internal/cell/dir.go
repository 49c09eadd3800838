package cell

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

const lockFile = ".lock"

// MakeResultsDir makes the results folder, or one inside it.
func MakeResultsDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("make the results folder (name another with --results): %w", err)
	}
	return nil
}

// claimDir returns the cell's folder, emptied, so that no earlier result or log can be taken for this run's.
// While another run of the same cell holds that folder, it returns a numbered one beside it.
func claimDir(results string, cell matrix.Cell) (dir string, release func(), err error) {
	dir = result.Dir(results, cell)
	for n := 2; ; n++ {
		if err := MakeResultsDir(dir); err != nil {
			return "", nil, err
		}
		lock := flock.New(filepath.Join(dir, lockFile))
		locked, err := lock.TryLock()
		if err != nil {
			return "", nil, fmt.Errorf("lock the results folder (name another with --results): %w", err)
		}
		if locked {
			return dir, func() { _ = lock.Unlock() }, empty(dir)
		}
		dir = fmt.Sprintf("%s.%d", result.Dir(results, cell), n)
	}
}

func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == lockFile {
			continue
		}
		if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return fmt.Errorf("remove the previous run's files: %w", err)
		}
	}
	return nil
}
