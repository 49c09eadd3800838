package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

// communityModule begins the name that a result gives the community plugin.
const communityModule = "github.com/argoproj-labs/rollouts-plugin-trafficrouter-gatewayapi"

// shown picks the attempts that the table draws on, in an order that does not depend on the files' order.
func shown(m *matrix.Matrix, listed []matrix.Cell, results []*result.Result) (entries []*Entry) {
	isCommunity := func(r *result.Result) bool { return strings.HasPrefix(r.Plugin, communityModule) }
	tested, community := where(results, func(r *result.Result) bool { return !isCommunity(r) }), where(results, isCommunity)
	// Alone, it is the plugin under test.
	if len(tested) == 0 {
		tested, community = community, nil
	}
	cells := map[string]matrix.Cell{}
	for _, r := range slices.SortedStableFunc(slices.Values(results), func(a, b *result.Result) int { return a.Started.Compare(b.Started) }) {
		cells[r.Cell.ID()] = r.Cell
	}
	for _, cell := range listed {
		cells[cell.ID()] = cell
	}
	for _, id := range slices.Sorted(maps.Keys(cells)) {
		entries = append(entries, shownOf(m, cells[id], tested)...)
		for _, entry := range shownOf(m, cells[id], community) {
			entry.Community, entries = true, append(entries, entry)
		}
	}
	return entries
}

func shownOf(m *matrix.Matrix, cell matrix.Cell, results []*result.Result) []*Entry {
	byCluster := map[string][]*result.Result{}
	for _, a := range result.Resolve(m, result.Subject{}, cell, results) {
		// Of two copies of an attempt the first is kept, so one with its traffic goes before the same in the data.
		if !slices.ContainsFunc(byCluster[a.Cluster], func(r *result.Result) bool { return r.Attempt() == a.Attempt() }) {
			byCluster[a.Cluster] = append(byCluster[a.Cluster], a.Result)
		}
	}
	var groups [][]*Entry
	for _, attempts := range byCluster {
		groups = append(groups, accumulate(m, cell, attempts))
	}
	slices.SortFunc(groups, func(a, b []*Entry) int { return fullestFirst(a[0].Result, b[0].Result) })
	for i, group := range groups {
		// That one cluster type could not be had is worth showing only if no other was.
		if i > 0 && group[0].NotRun != "" {
			groups[i] = group[1:]
		}
	}
	return slices.Concat(groups...)
}

// accumulate takes the attempts of one cell on one cluster type, oldest first, and returns the leading one first.
// A failure that still counts answers for its spec, as it decides the gate. Every other spec has its newest verdict,
// as far back as the last whole run, so short runs add up and erase nothing.
func accumulate(m *matrix.Matrix, cell matrix.Cell, attempts []*result.Result) (entries []*Entry) {
	slices.Reverse(attempts)
	lead, failures := leading(m, cell, attempts)
	answered := map[string]bool{}
	answer := func(r *result.Result, answers func(outcome.Spec) bool) (specs []outcome.Spec) {
		for _, spec := range r.Specs {
			if !answered[spec.ID] && answers(spec) {
				answered[spec.ID], specs = true, append(specs, spec)
			}
		}
		return specs
	}
	failed := map[*result.Result][]outcome.Spec{}
	for _, a := range failures {
		failed[a.Result] = answer(a.Result, func(s outcome.Spec) bool { return s.Outcome == outcome.Fail })
	}
	// Builds of one plugin add up. Another plugin, other manifests or custom settings do not.
	subject := func(r *result.Result) string {
		program, _, _ := strings.Cut(r.Plugin, " ")
		return fmt.Sprint(program, r.ManifestsSHA256, r.Ordinary())
	}
	model, whole := lead, false
	if i := slices.IndexFunc(attempts, func(r *result.Result) bool { return r.Judged() && r.Ordinary() }); !lead.Judged() && i >= 0 {
		model = attempts[i]
	}
	for _, r := range attempts {
		entry := &Entry{Result: r, Extra: r != lead, Attempts: attempts, Counted: failed[r]}
		adds := !whole && subject(r) == subject(model)
		if adds || r == lead {
			entry.Counted = append(entry.Counted, answer(r, func(s outcome.Spec) bool { return s.Outcome != outcome.NotRun && s.Outcome != outcome.Inconclusive })...)
		}
		whole = whole || adds && fullness(r) == wholeRun
		// The newest run is kept even if failures answer for all of its specs, since those may yet be set aside.
		if r == lead {
			entries = slices.Insert(entries, 0, entry)
		} else if len(entry.Counted) > 0 || adds && r == attempts[0] && r.Judged() {
			entries = append(entries, entry)
		}
	}
	return entries
}

// leading picks among attempts that come newest first. A failure that still counts leads. Next comes a last attempt
// that could not start, and then the fullest of those with the plugin, harness and manifests last tried.
func leading(m *matrix.Matrix, cell matrix.Cell, attempts []*result.Result) (lead *result.Result, failures result.Attempts) {
	last := attempts[0]
	// One that never started may name no plugin.
	if ordinary := where(attempts, func(r *result.Result) bool { return r.PluginSHA256 != "" && r.Ordinary() }); len(ordinary) > 0 {
		attempts = ordinary
	}
	newest := attempts[0]
	all := result.Resolve(m, newest.Subject(), cell, attempts)
	candidates := all.Failures()
	if len(candidates) == 0 && last.NotRun != "" && last.Ordinary() && !last.Interrupted {
		return last, nil
	}
	if len(candidates) == 0 {
		candidates = all.Where(func(a result.Attempt) bool { return a.Gap != result.Stale && a.NotRun == "" })
	}
	if len(candidates) == 0 {
		candidates = all.Where(func(a result.Attempt) bool {
			return a.PluginSHA256 == newest.PluginSHA256 && a.HarnessDigest == newest.HarnessDigest && a.ManifestsSHA256 == newest.ManifestsSHA256
		})
	}
	return slices.MinFunc(candidates, func(a, b result.Attempt) int { return fullestFirst(a.Result, b.Result) }).Result, all.Failures()
}

func fullestFirst(a, b *result.Result) int {
	return cmp.Or(cmp.Compare(fullness(b), fullness(a)), b.Started.Compare(a.Started), cmp.Compare(a.Cluster, b.Cluster))
}

const wholeRun = 3

func fullness(r *result.Result) int {
	switch {
	case r.NotRun != "":
		return 0
	case !r.Judged():
		return 1
	case r.Interrupted || r.Inconclusive != "" || r.Focus != r.Cell.Focus:
		return 2
	default:
		return wholeRun
	}
}
