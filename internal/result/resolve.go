package result

import (
	"slices"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Gap is why an attempt cannot show that its cell passes.
type Gap string

// The gaps.
const (
	Stale       Gap = "stale"
	Unstarted   Gap = "not run"
	Unjudged    Gap = "inconclusive"
	Interrupted Gap = "interrupted"
	Focused     Gap = "focused"
	Empty       Gap = "empty"
	Partial     Gap = "incomplete"
)

// Attempt is a result, with what it is worth today.
type Attempt struct {
	*Result
	// Failure names the specs whose failure still counts: neither the plugin's source nor a component that ran
	// has changed. It does not matter whether the attempt was whole, or what came after.
	Failure string
	// Gap is empty for an attempt that covers all of the cell as it is now. Otherwise Why says more.
	Gap Gap
	Why string
}

// Attempts are those of one cell, oldest first.
type Attempts []Attempt

// Resolve is the one place that decides which of a cell's attempts count, and which failures still do. It leaves out
// those that the matrix dismisses under setAside.
func Resolve(m *matrix.Matrix, s Subject, cell matrix.Cell, results []*Result) (attempts Attempts) {
	id := cell.ID()
	own := slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return r.Cell.ID() != id || m.IsSetAside(r.Attempt()) })
	slices.SortStableFunc(own, func(a, b *Result) int { return a.Started.Compare(b.Started) })
	for _, r := range own {
		a := Attempt{Result: r}
		if s.tested(r) && !repinned(cell, r) && s.replaced(cell, r, own) == "" {
			a.Failure = fault(cell, r)
		}
		// A run that never started may not have got as far as reading the plugin.
		if a.Gap, a.Why = Stale, s.stale(cell, r, own); a.Why == "" || r.NotRun != "" {
			a.Gap, a.Why = s.incomplete(cell, r)
		}
		attempts = append(attempts, a)
	}
	return attempts
}

// SetAside is an entry of the matrix, with what the attempt showed if its result is at hand.
type SetAside struct {
	matrix.SetAside
	Cell    string   `json:"cell,omitempty"`
	Summary string   `json:"summary,omitempty"`
	Failed  []string `json:"failed,omitempty"`
}

// Dismissed describes the attempts that Resolve leaves out.
func Dismissed(m *matrix.Matrix, results []*Result) []SetAside {
	entries := make([]SetAside, len(m.SetAside))
	for i, entry := range m.SetAside {
		entries[i].SetAside = entry
		if j := slices.IndexFunc(results, func(r *Result) bool { return r.Attempt() == entry.Attempt }); j >= 0 {
			entries[i].Cell, entries[i].Summary, entries[i].Failed = results[j].Cell.ID(), results[j].Tally(), results[j].SpecsWith(outcome.Fail)
		}
	}
	return entries
}

// Where returns the attempts of which something holds.
func (all Attempts) Where(holds func(Attempt) bool) Attempts {
	return slices.DeleteFunc(slices.Clone(all), func(a Attempt) bool { return !holds(a) })
}

// Failures returns those whose failure still counts.
func (all Attempts) Failures() Attempts {
	return all.Where(func(a Attempt) bool { return a.Failure != "" })
}

// Complete returns those with no gap, whether they passed or failed.
func (all Attempts) Complete() Attempts {
	return all.Where(func(a Attempt) bool { return a.Gap == "" })
}

// Newest returns the last, or one with no Result.
func (all Attempts) Newest() Attempt {
	if len(all) == 0 {
		return Attempt{}
	}
	return all[len(all)-1]
}
