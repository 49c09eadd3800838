package run

import (
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/binfmt"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/rehearse"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// SubjectOf describes a plugin, this harness and what the cells run, as a run would record them. No plugin means the
// one beside this program.
func SubjectOf(m *matrix.Matrix, plugin string, cells ...matrix.Cell) (s result.Subject, err error) {
	self, err := os.Executable()
	if err == nil {
		plugin, err = findPlugin(plugin, self)
	}
	if err != nil {
		return s, err
	}
	// On macOS what runs is the Linux build beside it.
	if linux, err := binfmt.LinuxBuild(plugin, runtime.GOARCH); err == nil {
		plugin = linux
	}
	var built result.Result
	if err := recordPlugin(&built, plugin); err != nil {
		return s, fmt.Errorf("read the plugin: %w", err)
	}
	s = result.Subject{PluginSHA256: built.PluginSHA256, PluginSource: built.PluginSource, Harness: harnessDigest, Subsets: map[string]result.Subset{}}
	s.Specs = matrix.Suite(slices.DeleteFunc(suites.All(), matrix.OnRequest)).IDs()
	s.Optional = func(cell matrix.Cell) (ids []string) {
		// A provider that this build does not know may lack any feature.
		var features feature.Set
		if provider, err := matrix.Named(cell.Provider, m.Added); err == nil {
			features = providers.Features(provider, cell.Cell)
		}
		for _, spec := range suites.All() {
			if len(lacking(spec, features)) > 0 {
				ids = append(ids, spec.ID)
			}
		}
		return ids
	}
	for _, cell := range cells {
		p := Plan{Result: result.Result{Focus: cell.Focus}}
		if cell.Rehearsal != nil {
			p.Manifests, err = rehearse.Read(*cell.Rehearsal, nil)
		}
		// A focus that this build cannot read may name another module's specs, which only their results list.
		selected, unreadable := p.loadSuite()
		if err = cmp.Or(err, unreadable); err != nil && cell.Rehearsal != nil {
			return s, fmt.Errorf("%s: %w", cell, err)
		}
		s.Subsets[cell.ID()], err = result.Subset{Specs: selected.IDs(), ManifestsSHA256: p.Result.ManifestsSHA256}, nil
	}
	return s, nil
}

// findPlugin returns the plugin that the user named, or else the one beside the program.
func findPlugin(named, program string) (string, error) {
	path := cmp.Or(named, filepath.Join(filepath.Dir(program), "gatewayapi-plugin"))
	switch _, err := os.Stat(path); {
	case err == nil:
		return filepath.Abs(path)
	case named != "":
		return "", exit.With(exit.Usage, fmt.Errorf("--plugin: %w", err))
	}
	return "", exit.With(exit.CannotRun, fmt.Errorf("there is no plugin at %s: name one with --plugin, or in a checkout run `CGO_ENABLED=0 go install ./cmd/...`", path))
}

// recordPlugin says in the result which binary is under test. Its name comes from the binary, which is not run for that.
func recordPlugin(r *result.Result, path string) error {
	r.Plugin = filepath.Base(path)
	if built, err := buildinfo.ReadFile(path); err == nil {
		r.Plugin = strings.TrimSuffix(built.Path+" "+built.Main.Version, " (devel)")
		r.Plugin = strings.Replace(r.Plugin, "github.com/trueweight/trueweight/cmd/", "Trueweight's ", 1)
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	r.PluginSHA256 = fmt.Sprintf("%x", sha256.Sum256(binary))
	if stamp := sourceStamp.FindSubmatch(binary); stamp != nil {
		r.PluginSource = string(stamp[1])
	}
	return nil
}

// sourceStamp is a part of the version that hack/plugin-version prints.
var sourceStamp = regexp.MustCompile(`\+source\.([0-9a-f]{16})`)

func harnessDigest(cell matrix.Cell, clusterType string) string {
	return trueweight.Digest(trueweight.Scope{Provider: cell.Provider, Cluster: clusterType, Rehearsal: cell.Rehearsal != nil})
}

// Commit returns the revision that the go command stamped into this build, if it did.
func Commit() string {
	var revision, suffix string
	info, _ := debug.ReadBuildInfo()
	for _, setting := range cmp.Or(info, &debug.BuildInfo{}).Settings {
		switch {
		case setting.Key == "vcs.revision":
			revision = setting.Value
		case setting.Key == "vcs.modified" && setting.Value == "true":
			suffix = "-dirty"
		}
	}
	return revision + suffix
}
