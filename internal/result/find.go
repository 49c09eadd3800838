package result

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/trueweight/trueweight/internal/matrix"
)

// ReadAll opens the named files, and every result.json under the named directories, earlier attempts included.
// It follows links, and opens each file once however many ways lead to it.
func ReadAll(paths ...string) ([]*Result, error) {
	s := search{seen: map[string]bool{}}
	if err := s.visitAll(paths...); err != nil {
		return nil, err
	}
	return s.found, nil
}

// ReadAttempts is ReadAll, and with any one attempt that a run has left it also opens the others in that cell's folder.
func ReadAttempts(paths ...string) ([]*Result, error) {
	s := search{seen: map[string]bool{}}
	if err := s.visitAll(paths...); err != nil {
		return nil, err
	}
	for _, r := range s.found {
		dir := filepath.Dir(r.Path)
		if filepath.Base(filepath.Dir(dir)) == attemptsDir {
			dir = filepath.Dir(filepath.Dir(dir))
		}
		for _, path := range []string{filepath.Join(dir, attemptsDir), filepath.Join(dir, FileName)} {
			if filepath.Base(r.Path) != FileName || !exists(path) {
				continue
			}
			if err := s.visitAll(path); err != nil {
				return nil, err
			}
		}
	}
	return s.found, nil
}

// ReadCell opens every attempt that runs of one cell have left under a results directory.
func ReadCell(results string, cell matrix.Cell) ([]*Result, error) {
	entries, err := os.ReadDir(results)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// Runs that overlapped have numbered folders.
	own := regexp.MustCompile(`^` + regexp.QuoteMeta(cell.ID()) + `(\.\d+)?$`)
	var dirs []string
	for _, entry := range entries {
		if own.MatchString(entry.Name()) {
			dirs = append(dirs, filepath.Join(results, entry.Name()))
		}
	}
	return ReadAll(dirs...)
}

// Find returns the newest state of the attempt that began at the same moment, wherever it found a folder, or nil.
func Find(results string, attempt *Result) *Result {
	entries, _ := os.ReadDir(results)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), attempt.Cell.ID()) && attempt.Cell.Provider != "" {
			continue
		}
		if r, err := Read(filepath.Join(results, entry.Name(), FileName)); err == nil && r.Started.Equal(attempt.Started) {
			return r
		}
	}
	return nil
}

type search struct {
	seen  map[string]bool
	found []*Result
}

func (s *search) visitAll(paths ...string) error {
	for _, path := range paths {
		if err := s.visit(path, true); err != nil {
			return err
		}
	}
	return nil
}

// visit passes over no error, since what it could not look into may hold a failure.
func (s *search) visit(path string, named bool) error {
	info, err := os.Stat(path)
	if err != nil {
		if target, linkErr := os.Readlink(path); linkErr == nil {
			return fmt.Errorf("%s is a link to %s, which cannot be opened: mend or remove the link", path, target)
		}
		return err
	}
	if !info.IsDir() && !named && filepath.Base(path) != FileName || s.again(path) {
		return nil
	}
	if !info.IsDir() {
		r, err := Read(path)
		s.found = append(s.found, r)
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() && entry.Name() != FileName {
			continue
		}
		if err := s.visit(filepath.Join(path, entry.Name()), false); err != nil {
			return err
		}
	}
	return nil
}

// again reports whether the search has been here, by this path or another. A pipe has no real path, and is always new.
func (s *search) again(path string) bool {
	resolved, err := filepath.Abs(path)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return false
	}
	seen := s.seen[resolved]
	s.seen[resolved] = true
	return seen
}
