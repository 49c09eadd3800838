// Package gate decides whether results allow one plugin binary to be released.
package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// Status is the gate's word on one required cell.
type Status string

// Only Passed and Waived let a release through. Each result.Gap is a Status too.
const (
	Passed  Status = "pass"
	Waived  Status = "waived"
	Failed  Status = "failed"
	Missing Status = "missing"
)

// Verdict is the gate's finding on one required cell, or on a provider that has none.
type Verdict struct {
	Provider string
	// Name is the cell in words, or else the provider.
	Name   string
	Status Status
	Reason string
	// Caveats say how what passed differs from what upstream ships.
	Caveats []string
	// Changed names the settings that were not upstream's defaults.
	Changed string
	// Failures are the attempts whose failure still counts.
	Failures result.Attempts
	// SetAside describes the cell's attempts that the matrix sets aside.
	SetAside []string
}

// Judge returns a verdict for every required cell, and for every provider that has none and is not optional.
func Judge(m *matrix.Matrix, subject result.Subject, results []*result.Result, now time.Time) ([]Verdict, error) {
	cells, err := m.Cells()
	if err != nil {
		return nil, err
	}
	var verdicts []Verdict
	dismissed := result.Dismissed(m, results)
	for _, provider := range m.Providers {
		before := len(verdicts)
		for _, cell := range cells {
			if cell.Required && cell.Provider == provider.Name {
				verdict := judgeCell(cell, result.Resolve(m, subject, cell, results))
				for _, entry := range dismissed {
					if entry.Cell == cell.ID() {
						verdict.SetAside = append(verdict.SetAside, fmt.Sprintf("%s (%s): %s", entry.Attempt, entry.Summary, entry.Reason))
					}
				}
				verdict.Provider, verdict.Name = provider.Name, cell.String()
				verdicts = append(verdicts, verdict)
			}
		}
		if len(verdicts) == before && !provider.Optional {
			verdicts = append(verdicts, Verdict{
				Provider: provider.Name, Name: provider.Name, Status: Missing, Reason: "the matrix marks none of its cells as required, nor the provider as optional",
			})
		}
	}
	for i := range verdicts {
		verdicts[i].waive(m.Waivers, now)
	}
	return verdicts, nil
}

// Refusal returns nil if the verdicts allow a release, and otherwise names the providers that do not.
func Refusal(verdicts []Verdict) error {
	var providers []string
	for _, verdict := range verdicts {
		if verdict.Status != Passed && verdict.Status != Waived {
			providers = append(providers, verdict.Provider)
		}
	}
	switch {
	case len(providers) > 0:
		return fmt.Errorf("the gate refuses this plugin because of %s", result.List(slices.Compact(providers)))
	case !slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Status == Passed }):
		return fmt.Errorf("the gate refuses this plugin: all %d required cells are waived, so nothing shows that it works", len(verdicts))
	default:
		return nil
	}
}

// judgeCell lets one failure that still counts outweigh any number of passes, and one pass any number of runs that show less.
func judgeCell(cell matrix.Cell, attempts result.Attempts) Verdict {
	failures, r := attempts.Failures(), attempts.Complete().Newest()
	switch {
	case len(failures) > 0:
		return Verdict{Status: Failed, Reason: failures.Newest().Failure, Failures: failures}
	case len(attempts) == 0:
		return Verdict{Status: Missing, Reason: "it has no result"}
	case r.Result == nil:
		return Verdict{Status: Status(attempts.Newest().Gap), Reason: attempts.Newest().Why}
	}
	reason := fmt.Sprintf("%s, on the %s cluster", r.Tally(), r.Cluster)
	if cell.Focus != "" {
		reason += fmt.Sprintf("; the matrix requires only %q", cell.Focus)
	}
	return Verdict{Status: Passed, Reason: reason, Caveats: r.Caveats(), Changed: r.Changed()}
}

// waive excuses a lack of evidence, and never evidence of a fault.
func (v *Verdict) waive(waivers []matrix.Waiver, now time.Time) {
	i := slices.IndexFunc(waivers, func(w matrix.Waiver) bool { return w.Provider == v.Provider })
	switch {
	case i < 0 || v.Status == Passed:
	case v.Status == Failed:
		v.Reason += " (a waiver does not cover a failure)"
	case !waivers[i].Holds(now):
		v.Reason += fmt.Sprintf(" (its waiver expired on %s)", waivers[i].Expires)
	default:
		v.Status, v.Reason = Waived, fmt.Sprintf("until %s: %s (%s: %s)", waivers[i].Expires, waivers[i].Reason, v.Status, v.Reason)
	}
}
