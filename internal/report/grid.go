package report

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/trueweight/trueweight/internal/result"
)

// Grid is a table with a name for each row and column.
type Grid[T any] struct {
	Columns []string
	Rows    []Row[T]
}

// Row has a value for each column of its grid.
type Row[T any] struct {
	Name   string
	Values []T
}

// at returns the place for a value, and adds the row if it is new.
func (g *Grid[T]) at(row string, column int) *T {
	i := slices.IndexFunc(g.Rows, func(r Row[T]) bool { return r.Name == row })
	if i < 0 {
		i, g.Rows = len(g.Rows), append(g.Rows, Row[T]{row, make([]T, len(g.Columns))})
	}
	return &g.Rows[i].Values[column]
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

// Versions is provider version by Gateway API version, newest first.
func (report *Report) Versions() Grid[[]*Entry] {
	var grid Grid[[]*Entry]
	for _, entry := range report.Entries {
		grid.Columns = append(grid.Columns, entry.Cell.GatewayAPI)
	}
	semver.Sort(grid.Columns)
	grid.Columns = slices.Compact(grid.Columns)
	slices.Reverse(grid.Columns)
	for _, entry := range slices.Concat(report.byProvider()...) {
		place := grid.at(entry.Name(), slices.Index(grid.Columns, entry.Cell.GatewayAPI))
		*place = append(*place, entry)
	}
	return grid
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

// Support is the specs of one topic in one cell.
type Support struct {
	Entry *Entry
	Specs []result.Spec
}

// Features is topic by provider.
func (report *Report) Features() Grid[Support] {
	flagships := report.Flagships()
	var grid Grid[Support]
	for _, entry := range flagships {
		grid.Columns = append(grid.Columns, entry.Name())
	}
	for column, entry := range flagships {
		for _, spec := range entry.Specs {
			place := grid.at(spec.Topic, column)
			place.Entry, place.Specs = entry, append(place.Specs, spec)
		}
	}
	slices.SortFunc(grid.Rows, func(a, b Row[Support]) int { return strings.Compare(a.Name, b.Name) })
	return grid
}

// Telling is the spec that decides the topic's outcome.
func (s Support) Telling() result.Spec {
	for _, outcome := range []result.Outcome{result.Fail, result.Inconclusive, result.KnownIssue, result.NotRun, result.Pass, result.Unsupported} {
		if i := slices.IndexFunc(s.Specs, func(spec result.Spec) bool { return spec.Outcome == outcome }); i >= 0 {
			return s.Specs[i]
		}
	}
	return result.Spec{Outcome: result.NotRun}
}

// Share says how many of the topic's specs had its outcome, unless all did.
func (s Support) Share() string {
	n := (&result.Result{Specs: s.Specs}).Count(s.Telling().Outcome)
	if n == len(s.Specs) {
		return ""
	}
	return fmt.Sprintf("%d of %d", n, len(s.Specs))
}

// mark gives an outcome a shape, so that it does not rest on colour.
func mark(outcome result.Outcome) string {
	return map[result.Outcome]string{
		result.Pass: "✓", result.Fail: "✗", result.KnownIssue: "△", result.Unsupported: "∅", result.NotRun: "○", result.Inconclusive: "?",
	}[outcome] + " " + string(outcome)
}
