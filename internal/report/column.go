package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Column is the runs of one plugin on one square, which answer together.
type Column struct {
	Plugin string
	// Answers has one for each feature.
	Answers []Answer

	entries     []*Entry
	features    []suites.UserFeature
	findings    []Finding
	cannotStart bool
}

// Finding is the verdict of one run on one spec.
type Finding struct {
	Entry *Entry
	Spec  outcome.Spec
}

func (f Finding) id() string   { return f.Spec.ID }
func (f Finding) failed() bool { return f.Spec.Outcome == outcome.Fail }
func (f Finding) ran() bool    { return f.Spec.Outcome != outcome.Unsupported }

func newColumn(entries []*Entry, features []suites.UserFeature) *Column {
	c := &Column{entries: entries, features: features}
	for _, entry := range entries {
		for _, spec := range entry.Counted {
			// What only an older Rollouts lacks says nothing of the gateway.
			if ofRollouts, others := lacks(spec); len(ofRollouts) > 0 {
				if spec.Reason = strings.Join(others, "; "); spec.Reason == "" {
					continue
				}
			}
			c.findings = append(c.findings, Finding{entry, spec})
		}
	}
	for _, feature := range features {
		c.Answers = append(c.Answers, c.answer(feature))
	}
	return c
}

// Verdict is a few words, and the outcome that gives them their shape and colour.
type Verdict struct {
	Outcome outcome.Outcome
	Words   string
}

// Marked puts the shape before the words.
func (v Verdict) Marked() string { return shapes[v.Outcome] + "\u00a0" + v.Words }

// Verdict says whether the core features work. A limit leaves it as it is, so more testing makes no version look worse.
func (c *Column) Verdict() Verdict {
	isCore := func(id string) bool { return slices.Contains(suite()[id].Labels, outcome.CoreLabel) }
	failed, ran := once(where(c.findings, Finding.failed), Finding.id), c.Ran()
	// A known issue with no bound is as bad as a failure.
	for _, a := range where(c.Answers, func(a Answer) bool { return a.Outcome == outcome.Fail && !slices.Contains(failed, a.id()) }) {
		failed = append(failed, a.id())
	}
	works := len(ran) > len(failed) && !slices.ContainsFunc(failed, isCore) &&
		!slices.ContainsFunc(c.features, func(f suites.UserFeature) bool { return isCore(f.Specs[0]) && !slices.Contains(ran, f.Specs[0]) })
	switch {
	case len(failed) > 0 && works:
		return Verdict{outcome.Fail, "works in part"}
	case len(failed) > 0:
		return Verdict{outcome.Fail, "fails"}
	case works:
		return Verdict{outcome.Pass, "works"}
	case slices.ContainsFunc(c.entries, func(e *Entry) bool { return e.Outcome() == outcome.Inconclusive }):
		return Verdict{outcome.Inconclusive, "inconclusive"}
	case len(ran) > 0:
		return Verdict{outcome.NotRun, "core not tested"}
	case c.cannotStart:
		return Verdict{outcome.Unsupported, "cannot start"}
	default:
		return Verdict{outcome.NotRun, "not tested"}
	}
}

// Ran returns the IDs of the specs that ran.
func (c *Column) Ran() []string { return once(where(c.findings, Finding.ran), Finding.id) }

// Count says how many specs the verdict rests on. It is empty if none ran.
func (c *Column) Count() string {
	switch failed, ran := len(once(where(c.findings, Finding.failed), Finding.id)), len(c.Ran()); {
	case failed > 0:
		return fmt.Sprintf("%d of %s failed", failed, countSpecs(ran))
	case ran > 0:
		return countSpecs(ran)
	default:
		return ""
	}
}

func countSpecs(n int) string {
	if n == 1 {
		return "1 spec"
	}
	return fmt.Sprintf("%d specs", n)
}

// Abort is how long the core abort took to reach clients, in the slowest run. It is empty if none was seen to.
func (c *Column) Abort() string {
	var times []float64
	for _, entry := range c.entries {
		if took := (&result.Result{Specs: entry.Counted}).AbortSeconds(); took != nil {
			times = append(times, *took)
		}
	}
	if len(times) == 0 {
		return ""
	}
	return seconds(slices.Max(times))
}

func (c *Column) runs() []*Entry {
	return where(c.entries, func(e *Entry) bool { return len(e.Counted) > 0 })
}

// Dates is the day of its runs, or the first and the last.
func (c *Column) Dates() string {
	days := once(c.runs(), (*Entry).Date)
	if len(days) < 2 {
		return strings.Join(days, "")
	}
	return slices.Min(days) + " to " + slices.Max(days)
}

// RanOn names the cluster types and versions of its runs.
func (c *Column) RanOn() string {
	all := func(name func(*Entry) string) string {
		names := once(c.runs(), name)
		if last := len(names) - 1; last > 1 {
			names = []string{strings.Join(names[:last], ", "), names[last]}
		}
		return strings.Join(names, " and ")
	}
	return fmt.Sprintf("%s cluster; %s CRDs; Rollouts %s; Kubernetes %s",
		all(func(e *Entry) string { return e.Cluster }), all(func(e *Entry) string { return string(e.Cell.Channel) }),
		all(func(e *Entry) string { return e.Cell.Rollouts.Version }), all(func(e *Entry) string { return e.Cell.Kubernetes.Version }))
}

// Caveats say which components were not as upstream ships them.
func (c *Column) Caveats() (notes Notes) {
	for _, entry := range c.runs() {
		for _, component := range where(entry.Components, func(c result.Component) bool { return c.Caveat != "" }) {
			notes.add(component.Caveat, component.Name)
		}
	}
	return notes
}

// States are the reasons to trust its runs less.
func (c *Column) States() string {
	return states(slices.ContainsFunc(c.findings, c.needsCustomSettings), c.entries...)
}

// States are the reasons to trust it less.
func (e *Entry) States() string { return states(!e.Ordinary(), e) }

func states(custom bool, entries ...*Entry) string {
	var found []string
	for _, e := range entries {
		for state, holds := range map[string]bool{
			"outdated": e.Outdated != "", "waived": e.Waived, "interrupted": e.Interrupted, "inconclusive": e.Outcome() == outcome.Inconclusive,
			"last attempt could not start": e.NotRun != "" && e.Date() != "", "custom settings": custom,
		} {
			if holds {
				found = append(found, state)
			}
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), ", ")
}

// needsCustomSettings reports whether no run with ordinary settings bears a finding out.
func (c *Column) needsCustomSettings(f Finding) bool {
	return f.ran() && !f.Entry.Ordinary() && !slices.ContainsFunc(c.findings, func(other Finding) bool {
		return other.Entry.Ordinary() && other.id() == f.id() && other.ran() && other.failed() == f.failed()
	})
}

// Marked names the features that have a limit or fail.
func (c *Column) Marked() []string {
	return once(where(c.Answers, func(a Answer) bool { return a.Outcome == outcome.KnownIssue || a.Outcome == outcome.Fail }), func(a Answer) string { return a.Feature })
}

// Avoid lists the limits, and the features that fail.
func (c *Column) Avoid() (notes Notes) {
	for _, a := range c.Answers {
		if a.failed() {
			notes.add("At least one spec failed.", a.Feature)
		} else if a.Outcome != outcome.Unsupported {
			for _, text := range a.Notes {
				notes.add(text, a.Feature)
			}
		}
	}
	return notes
}
