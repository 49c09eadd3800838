// Package result defines the file that a run leaves behind. Only a real run writes one.
package result

import (
	"time"

	"github.com/trueweight/trueweight/internal/matrix"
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
	// PluginSHA256 is empty when the plugin is unknown, as on an existing cluster.
	PluginSHA256 string `json:"pluginSHA256,omitempty"`
	// PluginArgs are the plugin's flags, and PluginRBAC the file that granted its rights in place of those in deploy/.
	PluginArgs    []string `json:"pluginArgs,omitempty"`
	PluginRBAC    string   `json:"pluginRBAC,omitempty"`
	HarnessDigest string   `json:"harnessDigest"`
	Commit        string   `json:"commit,omitempty"`
	// Command repeats the run.
	Command string `json:"command"`

	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	// ReadySeconds is the time from the start of the cluster until it was ready for specs.
	ReadySeconds float64 `json:"readySeconds"`
	// Focus is the label filter in force. Empty means the whole suite.
	Focus       string `json:"focus,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
	// NotRun says why the cell could not be run. Such a result has no specs.
	NotRun string `json:"notRun,omitempty"`

	// Specs holds every spec that the focus selected.
	Specs []Spec `json:"specs"`
}

// Component is a program, chart or CRD bundle as it was observed.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	SHA256  string `json:"sha256,omitempty"`
	// Source says where it came from, such as "Go module" or "local file".
	Source string `json:"source,omitempty"`
	// Caveat says how it differs from what its makers ship. Tables show it.
	Caveat string `json:"caveat,omitempty"`
}

// Outcome is the verdict on a spec or a cell.
type Outcome string

// The outcomes.
const (
	Pass        Outcome = "pass"
	Fail        Outcome = "fail"
	KnownIssue  Outcome = "known issue"
	Unsupported Outcome = "unsupported"
	NotRun      Outcome = "not run"
)

// Count returns how many specs had the outcome.
func (r *Result) Count(outcome Outcome) int {
	n := 0
	for _, spec := range r.Specs {
		if spec.Outcome == outcome {
			n++
		}
	}
	return n
}

// Outcome is the verdict on the cell. A run that judged nothing, or did not finish, is no pass.
func (r *Result) Outcome() Outcome {
	switch {
	case r.Count(Fail) > 0:
		return Fail
	case r.NotRun != "" || r.Interrupted || r.Count(Pass)+r.Count(KnownIssue) == 0:
		return NotRun
	case r.Count(KnownIssue) > 0:
		return KnownIssue
	default:
		return Pass
	}
}
