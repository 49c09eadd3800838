package programs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/result"
)

const recordFile = "installed.json"

// Store is the cache of programs. Several processes may use one at once.
type Store struct {
	Dir string
	// Local maps a program's name to a file to use in its place.
	Local map[string]string
	Log   *progress.Log
}

// UserStore returns the store in the user's cache folder.
func UserStore(log *progress.Log) (*Store, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("find the cache folder: %w", err)
	}
	return &Store{Dir: filepath.Join(dir, "trueweight"), Log: log}, nil
}

// Get returns the programs, obtaining those that are not cached. It finds what is missing from the machine
// before it starts any long work.
func (s *Store) Get(ctx context.Context, programs ...Program) (Set, error) {
	set := Set{}
	var wanted []Program
	var missing MissingError
	for _, p := range programs {
		installed, err := s.present(ctx, p)
		if errors.Is(err, errChanged) {
			s.Log.Printf("%v; it is obtained again", err)
			err = errAbsent
		}
		switch {
		case err == nil:
			set[p.Name] = installed
		case !errors.Is(err, errAbsent):
			return nil, err
		case len(p.Sources) == 0:
			missing.Programs = append(missing.Programs, p)
		case len(usable(p.Sources)) == 0:
			return nil, fmt.Errorf("%s %s cannot be obtained without %q, which is not on PATH: install it, or name a local file with --program %s=FILE",
				p.Name, p.Version, p.Sources[0].Needs(), p.Name)
		default:
			wanted = append(wanted, p)
		}
	}
	if len(missing.Programs) > 0 {
		return nil, &missing
	}
	for i, p := range wanted {
		err := s.Log.During(fmt.Sprintf("obtaining %s %s (%d of %d; later runs reuse it)", p.Name, p.Version, i+1, len(wanted)), func() (err error) {
			set[p.Name], err = s.obtain(ctx, p)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("obtain %s %s: %w", p.Name, p.Version, err)
		}
	}
	return set, nil
}

var (
	errAbsent  = errors.New("not on this machine")
	errChanged = errors.New("has changed in the cache since it was obtained")
)

func (s *Store) present(ctx context.Context, p Program) (Installed, error) {
	if path, ok := s.Local[p.Name]; ok {
		return inspectLocal(ctx, p, path)
	}
	if len(p.Sources) > 0 {
		return s.cached(p)
	}
	// The longer name lets one PATH serve cells that need different versions.
	for _, name := range []string{p.Name + "-" + p.Version, p.Name} {
		if path, err := exec.LookPath(name); err == nil {
			return inspectLocal(ctx, p, path)
		}
	}
	return Installed{}, errAbsent
}

func (s *Store) entry(p Program) string {
	return filepath.Join(s.Dir, p.Name, fmt.Sprintf("%s_%s-%s", p.Version, runtime.GOOS, runtime.GOARCH))
}

// cached returns an entry with the digest that it has now, since that is what a result will say has run.
// It treats a half-made entry as absent.
func (s *Store) cached(p Program) (Installed, error) {
	installed := Installed{Path: filepath.Join(s.entry(p), p.Name)}
	record, err := os.ReadFile(filepath.Join(s.entry(p), recordFile))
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
	// An entry for a folder may be from a release that recorded no digest of those.
	if recorded != "" && recorded != installed.SHA256 {
		return Installed{}, fmt.Errorf("%s %w (its SHA-256 was %.12s and is %.12s)", installed.Path, errChanged, recorded, installed.SHA256)
	}
	installed.Caveat = cmp.Or(p.Caveat, installed.Caveat)
	return installed, nil
}

// obtain fills a side folder under a lock and renames it into place, so an entry is whole or absent.
func (s *Store) obtain(ctx context.Context, p Program) (Installed, error) {
	entry := s.entry(p)
	if err := os.MkdirAll(filepath.Dir(entry), 0o755); err != nil {
		return Installed{}, err
	}
	lock := flock.New(entry + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return Installed{}, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()
	if installed, err := s.cached(p); !errors.Is(err, errAbsent) && !errors.Is(err, errChanged) {
		return installed, err
	}

	// A killed run's children may still write to its folder, so each attempt gets a new one.
	leftovers, _ := filepath.Glob(entry + ".partial-*")
	for _, dir := range leftovers {
		_ = os.RemoveAll(dir)
	}
	var failures []error
	for _, source := range usable(p.Sources) {
		err := installFrom(ctx, source, p, entry)
		if err == nil {
			return s.cached(p)
		}
		name, _ := source.Origin()
		failures = append(failures, fmt.Errorf("%s: %w", name, err))
		if ctx.Err() != nil || errors.Is(err, ErrChecksum) {
			break
		}
		s.Log.Printf("%s %s: the %s failed", p.Name, p.Version, name)
	}
	return Installed{}, fmt.Errorf("%w\ncheck the network, or name a local file with --program %s=FILE", errors.Join(failures...), p.Name)
}

func installFrom(ctx context.Context, source Source, p Program, entry string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(entry), filepath.Base(entry)+".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	staged := filepath.Join(scratch, "entry")
	if err := os.Mkdir(staged, 0o755); err != nil {
		return err
	}
	dest := filepath.Join(staged, p.Name)
	if err := source.Install(ctx, dest, scratch); err != nil {
		return err
	}

	component := result.Component{Name: p.Name, Version: p.Version}
	component.Source, component.Caveat = source.Origin()
	if component.SHA256, err = digest(dest); err != nil {
		return err
	}
	record, err := json.Marshal(component)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staged, recordFile), record, 0o644); err != nil {
		return err
	}
	if err := os.RemoveAll(entry); err != nil {
		return err
	}
	return os.Rename(staged, entry)
}

func usable(sources []Source) []Source {
	var found []Source
	for _, source := range sources {
		if _, err := exec.LookPath(source.Needs()); source.Needs() == "" || err == nil {
			found = append(found, source)
		}
	}
	return found
}
