// Package report merges results into the compatibility table, and writes it as Markdown, a site, JSON and badges.
package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Report is every listed cell, and every other cell that has a result.
type Report struct {
	Entries     []*Entry
	Gateways    []*Gateway
	Regressions []Regression
	// Proposals are changes to the matrix's pins.
	Proposals []string
	Waivers   []Waiver
	SetAside  []result.SetAside
	// Rehearsal is true for a report on a user's manifests alone.
	Rehearsal bool
	// Docs is where the site links to the manual.
	Docs string
}

// Entry is one run of one cell, or a cell that has not run.
type Entry struct {
	// Slug is unique in the report, and safe as a file name.
	Slug string
	// Name is the gateway's product name, with its version.
	Name string
	*result.Result
	// Counted are the specs that it answers for. Other attempts of the cell may answer for the rest.
	Counted []outcome.Spec
	// Extra marks an attempt that only adds to the one which leads for its cell and cluster type.
	Extra bool
	// Community marks a run of the community plugin, which is shown beside the plugin under test.
	Community bool
	// Outdated says what the matrix has changed about the cell since it ran.
	Outdated string
	Waived   bool
	// Attempts are all of those on the same cluster type, newest first.
	Attempts []*result.Result
	Square   *Square

	issues []Issue
}

// Waiver is a waiver of the matrix, and whether it still holds.
type Waiver struct {
	matrix.Waiver
	Expired bool `json:"expired"`
}

// New merges results, and compares them with the previous ones.
func New(m *matrix.Matrix, results, previous []*result.Result, features []suites.UserFeature, now time.Time) (*Report, error) {
	cells, err := m.Cells()
	if err != nil {
		return nil, err
	}
	report := &Report{SetAside: result.Dismissed(m, results)}
	for _, waiver := range m.Waivers {
		report.Waivers = append(report.Waivers, Waiver{waiver, !waiver.Holds(now)})
	}
	report.Rehearsal = len(results) > 0 && !slices.ContainsFunc(results, func(r *result.Result) bool { return r.Cell.Rehearsal == nil })
	unplaced := shown(m, cells, results)
	for _, cell := range cells {
		// A report on a user's manifests is no place for all the suite's cells as "not run".
		if report.Rehearsal && cell.Rehearsal == nil {
			continue
		}
		isOwn := func(e *Entry) bool { return e.Cell.ID() == cell.ID() }
		own := where(unplaced, isOwn)
		unplaced = slices.DeleteFunc(unplaced, isOwn)
		if !slices.ContainsFunc(own, (*Entry).leads) {
			why := "it has no result"
			if slices.ContainsFunc(report.SetAside, func(s result.SetAside) bool { return s.Cell == cell.ID() }) {
				why = "its attempts are set aside"
			}
			command := "trueweight " + cell.Command() + " " + strings.Join(cell.Flags(), " ")
			own = append(own, &Entry{Result: &result.Result{Cell: cell, Focus: cell.Focus, NotRun: why, Command: command}})
		}
		for _, entry := range own {
			report.add(m, entry, cell.Required)
			entry.Outdated = result.CellChange(entry.Cell, cell)
			entry.Waived = entry.Cell.Required && slices.ContainsFunc(m.Waivers, func(w matrix.Waiver) bool { return w.Provider == cell.Provider && w.Holds(now) })
		}
	}
	for _, entry := range unplaced {
		report.add(m, entry, false)
	}
	versions := m.GatewayAPI
	if report.Rehearsal {
		features, versions = nil, nil
	}
	report.layOut(m, versions, withTopics(features, report.Entries))
	report.Regressions = regressions(report.Cells(), where(shown(m, cells, previous), (*Entry).leads))
	report.Proposals = proposals(m, report.Cells())
	return report, nil
}

var unsafeInSlug = regexp.MustCompile(`[^a-z0-9_-]+`)

func slug(text string) string {
	return fmt.Sprintf("%.150s", unsafeInSlug.ReplaceAllString(strings.ToLower(text), "-"))
}

func (report *Report) add(m *matrix.Matrix, entry *Entry, required bool) {
	entry.Result = new(*entry.Result)
	entry.Cell.Required = required && !entry.Community
	entry.Slug, entry.Name, entry.issues = slug(entry.Cell.ID()), m.Title(entry.Cell.Provider, entry.Cell.Release), issuesOf(m, entry.Result)
	for n := 2; slices.ContainsFunc(report.Entries, func(e *Entry) bool { return e.Slug == entry.Slug }); n++ {
		entry.Slug = fmt.Sprintf("%s_%d", slug(entry.Cell.ID()), n)
	}
	report.Entries = append(report.Entries, entry)
}

func where[T any](items []T, holds func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !holds(item) })
}

// once returns each name that is not empty, in order.
func once[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		if text := name(item); text != "" && !slices.Contains(names, text) {
			names = append(names, text)
		}
	}
	return names
}

// Notes say each thing once, with all that it is said of.
type Notes []Note

// Note is one of Notes.
type Note struct {
	Text string
	Of   []string
}

func (notes *Notes) add(text, of string) {
	i := slices.IndexFunc(*notes, func(n Note) bool { return n.Text == text })
	if i < 0 {
		*notes = append(*notes, Note{text, []string{of}})
	} else if note := &(*notes)[i]; !slices.Contains(note.Of, of) {
		note.Of = append(note.Of, of)
	}
}

func (e *Entry) leads() bool { return !e.Extra && !e.Community }

// Cells has one entry for each cell and cluster type, of the plugin under test.
func (report *Report) Cells() []*Entry { return where(report.Entries, (*Entry).leads) }

// Failed lists the runs in which the plugin under test failed, whether or not it did before.
func (report *Report) Failed() []*Entry {
	return where(report.Entries, func(e *Entry) bool { return !e.Community && len(e.Failures()) > 0 })
}

// Plugins names those that were tested, each once.
func (report *Report) Plugins() []string { return once(report.Entries, (*Entry).PluginName) }

// Tally counts the cells by outcome.
func (report *Report) Tally() string {
	var cells result.Result
	for _, entry := range report.Cells() {
		cells.Specs = append(cells.Specs, outcome.Spec{Outcome: entry.Outcome()})
	}
	return cells.Tally()
}

// Failures returns the failed specs that it answers for.
func (e *Entry) Failures() []outcome.Spec {
	return where(e.Counted, func(s outcome.Spec) bool { return s.Outcome == outcome.Fail })
}

// Title names the cell.
func (e *Entry) Title() string {
	return fmt.Sprintf("%s on Gateway API %s (%s)", e.Name, e.Cell.GatewayAPI, e.Setting())
}

// Setting is what sets the entry apart in its square.
func (e *Entry) Setting() string {
	return strings.TrimSuffix(fmt.Sprintf("%s CRDs, Rollouts %s%s, %s", e.Cell.Channel, e.Cell.Rollouts.Version, e.Cell.Purpose(), e.Cluster), ", ")
}

// PluginName names the plugin that ran, if that is known. A result of an older release has only its hash.
func (e *Entry) PluginName() string {
	if e.PluginSHA256 == "" {
		return ""
	}
	return fmt.Sprintf("%s (SHA-256 %.12s)", strings.Replace(cmp.Or(e.Plugin, "a plugin"), communityModule, "the community plugin", 1), e.PluginSHA256)
}

// Date is the day of the run, or nothing if there was none.
func (e *Entry) Date() string {
	if e.Started.IsZero() {
		return ""
	}
	return e.Started.UTC().Format(time.DateOnly)
}

// Summary counts the specs, or says why there are none.
func (e *Entry) Summary() string {
	switch {
	case e.NotRun != "":
		return e.NotRun
	case e.Inconclusive != "":
		return e.Tally() + "; " + e.Inconclusive
	case e.Interrupted:
		return "interrupted: " + e.Tally()
	default:
		return e.Tally()
	}
}
