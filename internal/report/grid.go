package report

import (
	"cmp"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/outcome"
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
		slices.SortStableFunc(square.Entries, speakingOrder)
	}
}

// speakingOrder puts first the run that offers most, so that what an older Rollouts or the standard channel lacks is not blamed on the gateway.
func speakingOrder(a, b *Entry) int {
	return cmp.Or(
		ahead(a.Cell.Required, b.Cell.Required),
		semver.Compare(b.Cell.Rollouts.Version, a.Cell.Rollouts.Version),
		ahead(a.Cell.Channel == providers.Experimental, b.Cell.Channel == providers.Experimental),
		len(b.Specs)-len(a.Specs),
	)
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
		flagships = append(flagships, speakers[max(0, slices.IndexFunc(speakers, func(e *Entry) bool { return e.Outcome() == outcome.Fail }))])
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

// ByRollouts has a column for each Rollouts version that ran on the square, or none if only one did.
func (report *Report) ByRollouts(square *Square) Table {
	var columns []Column
	for _, version := range once(square.Ran(), func(e *Entry) string { return e.Cell.Rollouts.Version }) {
		columns = append(columns, Column{"Rollouts " + version, where(square.Ran(), func(e *Entry) bool { return e.Cell.Rollouts.Version == version })})
	}
	if len(columns) < 2 {
		return Table{}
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

// shapes keep an outcome from resting on colour.
var shapes = map[outcome.Outcome]string{
	outcome.Pass: "✓", outcome.Fail: "✗", outcome.KnownIssue: "△", outcome.Unsupported: "∅", outcome.NotRun: "○", outcome.Inconclusive: "?",
}

func mark(o outcome.Outcome) string { return shapes[o] + " " + string(o) }
