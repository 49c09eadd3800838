package result

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockFile = ".lock"
	// attemptsDir, in a cell's folder, has a folder for each earlier attempt.
	attemptsDir = "attempts"
)

// Folder is where one attempt writes its result and logs.
type Folder struct {
	Dir  string
	lock *flock.Flock
}

// Claim returns the cell's folder under results for an attempt. What an earlier attempt left there moves to
// attempts/ID, so that nothing is lost and nothing can be taken for this attempt's.
// While another run of the same cell holds the folder, it returns a numbered one beside it.
func Claim(results string, attempt *Result) (*Folder, error) {
	results, err := filepath.Abs(results)
	if err != nil {
		return nil, err
	}
	f := &Folder{Dir: Dir(results, attempt.Cell)}
	for n := 2; ; n++ {
		if err := os.MkdirAll(f.Dir, 0o755); err != nil {
			return nil, fmt.Errorf("make the results folder (name another with --results): %w", err)
		}
		f.lock = flock.New(filepath.Join(f.Dir, lockFile))
		locked, err := f.lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("lock the results folder (name another with --results): %w", err)
		}
		if locked {
			break
		}
		f.Dir = fmt.Sprintf("%s.%d", Dir(results, attempt.Cell), n)
	}

	name := "unknown-" + time.Now().UTC().Format("20060102-150405.000")
	if earlier, err := Read(filepath.Join(f.Dir, FileName)); err == nil {
		name = earlier.Attempt()
	}
	if err := f.archive(name); err != nil {
		f.Release()
		return nil, fmt.Errorf("keep the previous attempt: %w", err)
	}
	return f, nil
}

// Release lets another run claim the folder.
func (f *Folder) Release() { _ = f.lock.Unlock() }

// archive moves the result last, so that the next claim finishes a move that was cut short.
func (f *Folder) archive(name string) error {
	entries, err := os.ReadDir(f.Dir)
	if err != nil {
		return err
	}
	var logs, results []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, ".") || name == attemptsDir:
		case name == FileName:
			results = append(results, entry.Name())
		default:
			logs = append(logs, entry.Name())
		}
	}
	// The name is taken if someone has copied an earlier attempt back.
	dest := filepath.Join(f.Dir, attemptsDir, name)
	for n := 2; exists(filepath.Join(dest, FileName)); n++ {
		dest = filepath.Join(f.Dir, attemptsDir, fmt.Sprintf("%s.%d", name, n))
	}
	for _, file := range append(logs, results...) {
		if err := errors.Join(os.MkdirAll(dest, 0o755), os.Rename(filepath.Join(f.Dir, file), filepath.Join(dest, file))); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
