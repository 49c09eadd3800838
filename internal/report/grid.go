package report

import (
	"cmp"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// Row has a value for each column of its table.
type Row[T any] struct {
	Name   string
	Values []T
}

// Grid is gateway release by Gateway API version, newest first.
type Grid struct {
	Columns []string
	Rows    []Row[*Square]
}

// Square is all runs of one gateway release on one Gateway API version.
type Square struct {
	Name, GatewayAPI, Slug string
	// Entries have the required and the fuller runs first.
	Entries []*Entry
	// CannotStart says why the release does not start on that version.
	CannotStart string
}

// Ran returns the entries that have specs.
func (s *Square) Ran() []*Entry {
	return where(s.Entries, func(e *Entry) bool { return len(e.Specs) > 0 })
}

// Outcome is the worst of its runs. An issue that they did not meet counts too.
func (s *Square) Outcome() result.Outcome {
	for _, outcome := range []result.Outcome{result.Fail, result.Inconclusive, result.KnownIssue, result.Pass} {
		if slices.ContainsFunc(s.Entries, func(e *Entry) bool {
			return e.Outcome() == outcome || outcome == result.KnownIssue && e.Outcome() == result.Pass && len(e.Issues) > 0
		}) {
			return outcome
		}
	}
	if s.CannotStart != "" {
		return result.Unsupported
	}
	return result.NotRun
}

func (s *Square) String() string {
	return map[result.Outcome]string{
		result.Pass: "✓ works", result.Fail: "✗ failures", result.KnownIssue: "△ known issues", result.Inconclusive: "? inconclusive",
		result.Unsupported: "∅ cannot start", result.NotRun: "○ not tested",
	}[s.Outcome()]
}

// byProvider groups the entries, in the order of the matrix.
func (report *Report) byProvider() [][]*Entry {
	var groups [][]*Entry
	for _, entry := range report.Entries {
		i := slices.IndexFunc(groups, func(group []*Entry) bool { return group[0].Cell.Provider == entry.Cell.Provider })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], entry)
	}
	return groups
}

// layOut gives every release that has an entry a square for every version.
func (report *Report) layOut(m *matrix.Matrix, versions []string) {
	grid := &report.Grid
	for _, entry := range report.Entries {
		versions = append(slices.Clip(versions), entry.Cell.GatewayAPI)
	}
	semver.Sort(versions)
	grid.Columns = slices.Compact(versions)
	slices.Reverse(grid.Columns)
	for _, entry := range slices.Concat(report.byProvider()...) {
		i := slices.IndexFunc(grid.Rows, func(r Row[*Square]) bool { return r.Name == entry.Name })
		if i < 0 {
			i, grid.Rows = len(grid.Rows), append(grid.Rows, Row[*Square]{Name: entry.Name})
			for _, version := range grid.Columns {
				grid.Rows[i].Values = append(grid.Rows[i].Values, &Square{
					Name: entry.Name, GatewayAPI: version, CannotStart: m.CannotStart(entry.Cell.Provider, entry.Cell.Release.Version, version),
				})
			}
		}
		square := grid.Rows[i].Values[slices.Index(grid.Columns, entry.Cell.GatewayAPI)]
		// The first entry's slug is unique among the squares too.
		square.Slug, square.Entries, entry.Square = cmp.Or(square.Slug, entry.Slug), append(square.Entries, entry), square
		slices.SortStableFunc(square.Entries, func(a, b *Entry) int {
			return cmp.Or(ahead(a.Cell.Required, b.Cell.Required), len(b.Specs)-len(a.Specs))
		})
	}
}

func ahead(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// Flagships has the entry that speaks for each provider. That is one of its required cells, or failing that of its
// first cell with specs: one that failed on any cluster type, and otherwise the first.
func (report *Report) Flagships() []*Entry {
	var flagships []*Entry
	for _, group := range report.byProvider() {
		speakers := where(group, func(e *Entry) bool { return e.Cell.Required })
		if len(speakers) == 0 {
			first := group[max(0, slices.IndexFunc(group, func(e *Entry) bool { return len(e.Specs) > 0 }))]
			speakers = where(group, func(e *Entry) bool { return e.Cell.ID() == first.Cell.ID() })
		}
		flagships = append(flagships, speakers[max(0, slices.IndexFunc(speakers, func(e *Entry) bool { return e.Outcome() == result.Fail }))])
	}
	return flagships
}

// ByGateway has a column for the square of each provider's flagship.
func (report *Report) ByGateway() Table {
	var columns []Column
	for _, entry := range report.Flagships() {
		columns = append(columns, Column{entry.Name + " on " + entry.Cell.GatewayAPI, entry.Square.Entries})
	}
	return report.table(columns)
}

// ByVersion has a column for each of a release's squares that has a result.
func (report *Report) ByVersion(squares []*Square) Table {
	var columns []Column
	for _, square := range squares {
		if ran := square.Ran(); len(ran) > 0 {
			columns = append(columns, Column{square.GatewayAPI, ran})
		}
	}
	return report.table(columns)
}

// ByRun has a column for each of a square's runs.
func (report *Report) ByRun(square *Square) Table {
	var columns []Column
	for _, entry := range square.Ran() {
		columns = append(columns, Column{"Rollouts " + entry.Cell.Rollouts.Version, []*Entry{entry}})
	}
	return report.table(columns)
}

// mark gives an outcome a shape, so that it does not rest on colour.
func mark(outcome result.Outcome) string {
	return map[result.Outcome]string{
		result.Pass: "✓", result.Fail: "✗", result.KnownIssue: "△", result.Unsupported: "∅", result.NotRun: "○", result.Inconclusive: "?",
	}[outcome] + " " + string(outcome)
}
