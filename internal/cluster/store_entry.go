package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/result"
)

const recordFile = "installed.json"

var (
	errAbsent  = errors.New("not on this machine")
	errChanged = errors.New("has changed in the cache since it was obtained")
)

func isAbsent(err error) bool { return errors.Is(err, errAbsent) || errors.Is(err, errChanged) }

// entry is one folder of the cache. It holds a file or folder by that name, and a record of where that came from.
type entry struct{ dir, name string }

// read returns the entry with the digest that it has now, since that is what a result will say has run.
// It treats a half-made entry as absent.
func (e entry) read() (Installed, error) {
	installed := Installed{Path: filepath.Join(e.dir, e.name)}
	record, err := os.ReadFile(filepath.Join(e.dir, recordFile))
	if err == nil {
		_, err = os.Stat(installed.Path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Installed{}, fmt.Errorf("read the cache: %w", err)
	}
	if err != nil || json.Unmarshal(record, &installed.Component) != nil {
		return Installed{}, errAbsent
	}
	recorded := installed.SHA256
	if installed.SHA256, err = digest(installed.Path); err != nil {
		return Installed{}, fmt.Errorf("read the cache: %w", err)
	}
	if recorded != installed.SHA256 {
		return Installed{}, fmt.Errorf("%s %w (its SHA-256 was %.12s and is %.12s)", installed.Path, errChanged, recorded, installed.SHA256)
	}
	return installed, nil
}

// fill has install create dest in a side folder, under a lock, and renames that into place. So an entry is whole or absent.
func (e entry) fill(ctx context.Context, install func(dest, scratch string) (result.Component, error)) (Installed, error) {
	if err := os.MkdirAll(filepath.Dir(e.dir), 0o755); err != nil {
		return Installed{}, err
	}
	lock := flock.New(e.dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return Installed{}, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()
	if installed, err := e.read(); !isAbsent(err) {
		return installed, err
	}

	// A killed run's children may still write to its folder, so each attempt gets a new one.
	leftovers, _ := filepath.Glob(e.dir + ".partial-*")
	for _, dir := range leftovers {
		_ = os.RemoveAll(dir)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(e.dir), filepath.Base(e.dir)+".partial-")
	if err != nil {
		return Installed{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	staged := filepath.Join(scratch, "entry")
	if err := os.Mkdir(staged, 0o755); err != nil {
		return Installed{}, err
	}
	dest := filepath.Join(staged, e.name)
	component, err := install(dest, scratch)
	if err != nil {
		return Installed{}, err
	}
	if component.SHA256, err = digest(dest); err != nil {
		return Installed{}, err
	}
	record, err := json.Marshal(component)
	if err != nil {
		return Installed{}, err
	}
	if err := os.WriteFile(filepath.Join(staged, recordFile), record, 0o644); err != nil {
		return Installed{}, err
	}
	if err := os.RemoveAll(e.dir); err != nil {
		return Installed{}, err
	}
	return Installed{Path: filepath.Join(e.dir, e.name), Component: component}, os.Rename(staged, e.dir)
}

// digest returns the SHA-256 of a file, or for a folder that of a list of its files with theirs and of its links.
func digest(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return files.SHA256(path)
	}
	list := sha256.New()
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		identify := os.Readlink
		if entry.Type().IsRegular() {
			identify = files.SHA256
		}
		sum, err := identify(filepath.Join(path, name))
		_, _ = fmt.Fprintf(list, "%s  %s\n", sum, name)
		return err
	})
	return hex.EncodeToString(list.Sum(nil)), err
}
