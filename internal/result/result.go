// Package result defines the file that a run leaves behind. Only a real run writes one.
package result

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Format and FormatVersion open every result file.
const (
	Format        = "trueweight-result"
	FormatVersion = 1
)

// Result is what one run of one cell observed.
type Result struct {
	Format  string `json:"format"`
	Version int    `json:"version"`

	// Cell is what was asked for; Components is what ran.
	Cell       matrix.Cell `json:"cell"`
	Cluster    string      `json:"cluster"`
	Components []Component `json:"components"`
	// ChangedSettings are those in which the cluster differed from upstream's defaults.
	ChangedSettings []providers.ChangedSetting `json:"changedSettings,omitempty"`
	// PluginSHA256 is empty when the plugin is unknown, as on an existing cluster.
	PluginSHA256 string `json:"pluginSHA256,omitempty"`
	// PluginSource identifies the source of a plugin that `make` has built. It is the same under every tag.
	PluginSource string `json:"pluginSource,omitempty"`
	// Plugin names that binary to a person.
	Plugin string `json:"plugin,omitempty"`
	// PluginArgs are the plugin's flags, and PluginRBAC the file that granted its rights in place of those in deploy/.
	PluginArgs []string `json:"pluginArgs,omitempty"`
	PluginRBAC string   `json:"pluginRBAC,omitempty"`
	// Values are the user's Helm values in the order that they applied: the cell's, then those of --values.
	Values        []Values `json:"values,omitempty"`
	HarnessDigest string   `json:"harnessDigest"`
	Commit        string   `json:"commit,omitempty"`
	// ManifestsSHA256 identifies what a rehearsal made of its manifests, and LeftOut names those that it did not use.
	ManifestsSHA256 string   `json:"manifestsSHA256,omitempty"`
	LeftOut         []string `json:"leftOut,omitempty"`
	// Command repeats the run.
	Command string `json:"command"`

	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	// ReadySeconds is the time from the start of the cluster until it was ready for specs.
	ReadySeconds float64 `json:"readySeconds"`
	// PlainEditSeconds is how long an edit of a route took to reach requests before any spec ran, if that was measured.
	PlainEditSeconds float64 `json:"plainEditSeconds,omitempty"`
	// Focus is the label filter in force. Empty means the whole suite.
	Focus       string `json:"focus,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
	// NotRun says why the cell could not be run. Such a result has no specs.
	NotRun string `json:"notRun,omitempty"`
	// Inconclusive says why the run could not judge all of its specs, such as a stalled machine or a component that died.
	Inconclusive string `json:"inconclusive,omitempty"`

	// Specs holds every spec that the focus selected.
	Specs []outcome.Spec `json:"specs"`

	// Path is the file that Read opened.
	Path string `json:"-"`
}

// Attempt is the ID of this run, as in 20260301-120000-3fa9c1. It is derived from the cell and the start, so results
// that were written without one have one too.
func (r *Result) Attempt() string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %d", r.Cell.ID(), r.Started.UnixMilli()))
	return fmt.Sprintf("%s-%x", r.Started.UTC().Format("20060102-150405"), hash[:3])
}

// Values is a file of Helm values with all that it held.
type Values struct {
	matrix.Values
	Content string `json:"content"`
}

// ExtraValues returns the values that the run added to those of its cell.
func (r *Result) ExtraValues() []Values { return r.Values[min(len(r.Cell.Values), len(r.Values)):] }

// Ordinary is false for an experiment with flags, permissions or Helm values of its own.
func (r *Result) Ordinary() bool {
	return len(r.PluginArgs) == 0 && r.PluginRBAC == "" && len(r.ExtraValues()) == 0
}

// Component is a program, chart or CRD bundle as it was observed.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	SHA256  string `json:"sha256,omitempty"`
	// Source says where it came from, such as "Go module" or "local file".
	Source string `json:"source,omitempty"`
	// Caveat says how it differs from what upstream ships. Tables show it.
	Caveat string `json:"caveat,omitempty"`
}

// Earlier ends the name of a component that an upgrade has replaced.
const Earlier = " before the upgrade"

// RecordUpgrade adds the components that run since the upgrade.
func (r *Result) RecordUpgrade(now []Component) {
	for i, old := range r.Components {
		if !slices.Contains(now, old) {
			r.Components[i].Name += Earlier
		}
	}
	for _, component := range now {
		if !slices.Contains(r.Components, component) {
			r.Components = append(r.Components, component)
		}
	}
}

// Count returns how many specs had the outcome.
func (r *Result) Count(o outcome.Outcome) int {
	return len(r.SpecsWith(o))
}

// SpecsWith returns the IDs of the specs that had the outcome.
func (r *Result) SpecsWith(o outcome.Outcome) []string {
	return r.specsWhere(func(spec outcome.Spec) bool { return spec.Outcome == o })
}

func (r *Result) specsWhere(holds func(outcome.Spec) bool) (ids []string) {
	for _, spec := range r.Specs {
		if holds(spec) {
			ids = append(ids, spec.ID)
		}
	}
	return ids
}

// Judged reports whether the run came to a verdict on any spec.
func (r *Result) Judged() bool {
	return r.Count(outcome.Pass)+r.Count(outcome.Fail)+r.Count(outcome.KnownIssue) > 0
}

// Outcome is the verdict on the cell. A run that judged nothing, or did not finish, is no pass.
func (r *Result) Outcome() outcome.Outcome {
	switch {
	case r.Count(outcome.Fail) > 0:
		return outcome.Fail
	case r.Inconclusive != "" || r.Count(outcome.Inconclusive) > 0:
		return outcome.Inconclusive
	case r.NotRun != "" || r.Interrupted || !r.Judged():
		return outcome.NotRun
	case r.Count(outcome.KnownIssue) > 0:
		return outcome.KnownIssue
	default:
		return outcome.Pass
	}
}
