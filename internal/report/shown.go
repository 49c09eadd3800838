package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

// shown keeps one result for each cell and cluster type, in an order that does not depend on the files' order.
func shown(m *matrix.Matrix, listed []matrix.Cell, results []*result.Result) []*result.Result {
	cells := map[string]matrix.Cell{}
	for _, r := range slices.SortedStableFunc(slices.Values(results), func(a, b *result.Result) int { return a.Started.Compare(b.Started) }) {
		cells[r.Cell.ID()] = r.Cell
	}
	for _, cell := range listed {
		cells[cell.ID()] = cell
	}
	var kept []*result.Result
	for _, id := range slices.Sorted(maps.Keys(cells)) {
		byCluster := map[string][]*result.Result{}
		for _, a := range result.Resolve(m, result.Subject{}, cells[id], results) {
			byCluster[a.Cluster] = append(byCluster[a.Cluster], a.Result)
		}
		var own []*result.Result
		for _, attempts := range byCluster {
			own = append(own, telling(m, cells[id], attempts))
		}
		slices.SortFunc(own, fullestFirst)
		for i, r := range own {
			// That one cluster type could not be had is worth showing only if no other was.
			if i == 0 || r.NotRun == "" {
				kept = append(kept, r)
			}
		}
	}
	return kept
}

// telling picks among the attempts of one cell on one cluster type, which come oldest first. A failure that still counts
// is shown, as it decides the gate. Next comes a last attempt that could not start, and then the fullest of those with
// the plugin, harness and manifests last tried.
func telling(m *matrix.Matrix, cell matrix.Cell, attempts []*result.Result) *result.Result {
	last := attempts[len(attempts)-1]
	// One that never started may name no plugin.
	if ordinary := where(attempts, func(r *result.Result) bool { return r.PluginSHA256 != "" && r.Ordinary() }); len(ordinary) > 0 {
		attempts = ordinary
	}
	newest := attempts[len(attempts)-1]
	all := result.Resolve(m, newest.Subject(), cell, attempts)
	candidates := all.Failures()
	if len(candidates) == 0 && last.NotRun != "" && last.Ordinary() && !last.Interrupted {
		return last
	}
	if len(candidates) == 0 {
		candidates = all.Where(func(a result.Attempt) bool { return a.Gap != result.Stale && a.NotRun == "" })
	}
	if len(candidates) == 0 {
		candidates = all.Where(func(a result.Attempt) bool {
			return a.PluginSHA256 == newest.PluginSHA256 && a.HarnessDigest == newest.HarnessDigest && a.ManifestsSHA256 == newest.ManifestsSHA256
		})
	}
	return slices.MinFunc(candidates, func(a, b result.Attempt) int { return fullestFirst(a.Result, b.Result) }).Result
}

func fullestFirst(a, b *result.Result) int {
	return cmp.Or(cmp.Compare(fullness(b), fullness(a)), b.Started.Compare(a.Started), cmp.Compare(a.Cluster, b.Cluster))
}

func fullness(r *result.Result) int {
	switch {
	case r.NotRun != "":
		return 0
	case !r.Judged():
		return 1
	case r.Interrupted || r.Inconclusive != "" || r.Focus != r.Cell.Focus:
		return 2
	default:
		return 3
	}
}

// SetAside is an entry of the matrix, with what the attempt showed if its result is at hand.
type SetAside struct {
	matrix.SetAside
	Cell    string   `json:"cell,omitempty"`
	Summary string   `json:"summary,omitempty"`
	Failed  []string `json:"failed,omitempty"`
}

func setAside(m *matrix.Matrix, results []*result.Result) []SetAside {
	byAttempt := map[string]*result.Result{}
	for _, r := range results {
		byAttempt[r.Attempt()] = r
	}
	entries := make([]SetAside, len(m.SetAside))
	for i, entry := range m.SetAside {
		entries[i].SetAside = entry
		if r := byAttempt[entry.Attempt]; r != nil {
			entries[i].Cell, entries[i].Summary, entries[i].Failed = r.Cell.ID(), r.Tally(), r.SpecsWith(outcome.Fail)
		}
	}
	return entries
}
