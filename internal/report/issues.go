package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/suites/outcome"
)

// Issue is one reason of the known issues, however many entries of the matrix give it.
type Issue struct {
	Number int
	Reason string
	// Declared are the runs for which the matrix declares it, and Met the specs in which it showed.
	Declared []*Entry
	Met      []Finding
}

// Gateways names the releases that have the issue, each once.
func (i *Issue) Gateways() []string { return once(i.Declared, func(e *Entry) string { return e.Name }) }

// Specs names those in which it showed, each once.
func (i *Issue) Specs() []string { return once(i.Met, func(f Finding) string { return f.Spec.ID }) }

func once[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		if !slices.Contains(names, name(item)) {
			names = append(names, name(item))
		}
	}
	return names
}

// collectIssues lists what is declared for the cells that ran, whether or not these runs met it.
func (report *Report) collectIssues() {
	for _, entry := range report.Entries {
		issue := func(reason string) *Issue {
			i := slices.IndexFunc(report.Issues, func(i *Issue) bool { return i.Reason == reason })
			if i < 0 {
				i, report.Issues = len(report.Issues), append(report.Issues, &Issue{Number: len(report.Issues) + 1, Reason: reason})
			}
			found := report.Issues[i]
			if !slices.Contains(entry.Issues, found) {
				entry.Issues, found.Declared = append(entry.Issues, found), append(found.Declared, entry)
			}
			return found
		}
		for _, declared := range entry.Cell.KnownIssues {
			if len(entry.Specs) > 0 {
				issue(declared.Reason)
			}
		}
		for _, spec := range where(entry.Specs, func(s outcome.Spec) bool { return s.Outcome == outcome.KnownIssue }) {
			// A spec's reason is those of its issues, joined.
			met := where(entry.Issues, func(i *Issue) bool { return strings.Contains(spec.Reason, i.Reason) })
			if len(met) == 0 {
				met = []*Issue{issue(spec.Reason)}
			}
			for _, found := range met {
				found.Met = append(found.Met, Finding{entry, spec})
			}
		}
	}
}

// IssuesOf returns the issues that the specs met in this run, or may meet in another.
func (e *Entry) IssuesOf(ids ...string) []*Issue {
	return where(e.Issues, func(issue *Issue) bool {
		met := slices.ContainsFunc(issue.Met, func(f Finding) bool { return f.Entry == e && slices.Contains(ids, f.Spec.ID) })
		return met || slices.ContainsFunc(e.Cell.KnownIssues, func(declared outcome.Issue) bool {
			return declared.Reason == issue.Reason && slices.ContainsFunc(ids, func(id string) bool { return e.mayMeet(declared, id) })
		})
	})
}

// mayMeet takes a label to mean only the specs that make the issue's check, as far as their probes tell.
func (e *Entry) mayMeet(issue outcome.Issue, id string) bool {
	i := slices.IndexFunc(e.Specs, func(s outcome.Spec) bool { return s.ID == id })
	if i < 0 {
		return issue.Label == "" && issue.Names(id, nil)
	}
	spec := e.Specs[i]
	checks := slices.ContainsFunc(spec.Probes, func(p outcome.Probe) bool { return p.Check == issue.Check })
	return spec.Outcome != outcome.Unsupported && issue.Names(id, spec.Labels) && (issue.Label == "" || checks)
}

// Caveat is a component that was not as upstream ships it, with the runs that had it.
type Caveat struct {
	Text    string
	Entries []*Entry
}

// Caveats lists each once.
func (report *Report) Caveats() (caveats []Caveat) {
	for _, entry := range report.Entries {
		for _, text := range entry.Caveats() {
			i := slices.IndexFunc(caveats, func(c Caveat) bool { return c.Text == text })
			if i < 0 {
				i, caveats = len(caveats), append(caveats, Caveat{Text: text})
			}
			caveats[i].Entries = append(caveats[i].Entries, entry)
		}
	}
	slices.SortFunc(caveats, func(a, b Caveat) int { return cmp.Compare(a.Text, b.Text) })
	return caveats
}
