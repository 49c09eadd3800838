package report

import (
	"slices"

	"github.com/trueweight/trueweight/suites/outcome"
)

// Feature is a row of the table, with the IDs of its specs. Where the first is unsupported, so is the feature.
type Feature struct {
	Name  string
	Specs []string
}

// Answer is what one run says of one feature.
type Answer struct {
	// Outcome is NotRun where nothing was judged.
	Outcome outcome.Outcome
	// Partial is true if some of the feature's specs have no verdict.
	Partial bool
	Entry   *Entry
	// Spec is the one that decides the answer, if any ran.
	Spec   outcome.Spec
	Issues []*Issue
}

// String has a shape for each answer, so that it does not rest on colour.
func (a Answer) String() string {
	text := shapes[a.Outcome] + " " + map[outcome.Outcome]string{
		outcome.Pass: "yes", outcome.Fail: "no, it fails", outcome.KnownIssue: "known issue", outcome.Unsupported: "no", outcome.NotRun: "not tested",
	}[a.Outcome]
	if a.Partial && (a.Outcome == outcome.Pass || a.Outcome == outcome.KnownIssue) {
		text += ", partly tested"
	}
	return text
}

// Why explains a no. Known issues have their reasons in one place.
func (a Answer) Why() string {
	switch a.Outcome {
	case outcome.Fail:
		return a.Spec.ID
	case outcome.Unsupported:
		return a.Spec.Reason
	default:
		return ""
	}
}

func (e *Entry) answer(feature Feature) Answer {
	answer := Answer{Outcome: outcome.NotRun, Entry: e}
	specs := where(e.Specs, func(s outcome.Spec) bool { return slices.Contains(feature.Specs, s.ID) })
	judged := where(specs, func(s outcome.Spec) bool { return s.Outcome != outcome.NotRun && s.Outcome != outcome.Inconclusive })
	answer.Partial = len(judged) < len(feature.Specs)
	for _, decides := range []func(outcome.Spec) bool{
		func(s outcome.Spec) bool { return s.Outcome == outcome.Fail },
		func(s outcome.Spec) bool { return s.Outcome == outcome.Unsupported && s.ID == feature.Specs[0] },
		func(s outcome.Spec) bool { return s.Outcome == outcome.KnownIssue },
		func(s outcome.Spec) bool { return s.Outcome == outcome.Pass },
	} {
		if i := slices.IndexFunc(judged, decides); i >= 0 {
			answer.Outcome, answer.Spec = judged[i].Outcome, judged[i]
			break
		}
	}
	if answer.Outcome == outcome.Pass || answer.Outcome == outcome.KnownIssue {
		if answer.Issues = e.IssuesOf(feature.Specs...); len(answer.Issues) > 0 {
			answer.Outcome = outcome.KnownIssue
		}
	}
	return answer
}

// withTopics adds a feature for each topic of the specs that no feature names, such as a rehearsal's or another module's.
func withTopics(features []Feature, entries []*Entry) []Feature {
	named := map[string]bool{}
	for _, feature := range features {
		for _, id := range feature.Specs {
			named[id] = true
		}
	}
	var topics []Feature
	for _, entry := range entries {
		for _, spec := range entry.Specs {
			if named[spec.ID] {
				continue
			}
			i := slices.IndexFunc(topics, func(f Feature) bool { return f.Name == spec.Topic })
			if i < 0 {
				i, topics = len(topics), append(topics, Feature{Name: spec.Topic})
			}
			named[spec.ID], topics[i].Specs = true, append(topics[i].Specs, spec.ID)
		}
	}
	return slices.Concat(features, topics)
}

// Table answers for every feature in each column.
type Table struct {
	Columns []Column
	Rows    []Row[Answer]
}

// Column is runs that answer together. The first speaks, unless another fails or tests what it does not.
type Column struct {
	Name    string
	Entries []*Entry
}

// Speaker is the run whose versions the column's heading gives.
func (c Column) Speaker() *Entry { return c.Entries[0] }

func (c Column) answer(feature Feature) Answer {
	answer := c.Speaker().answer(feature)
	for _, entry := range c.Entries[1:] {
		if other := entry.answer(feature); answer.Outcome == outcome.NotRun && other.Outcome != outcome.NotRun || other.Outcome == outcome.Fail && answer.Outcome != outcome.Fail {
			answer = other
		}
	}
	return answer
}

func (report *Report) table(columns []Column) Table {
	table := Table{Columns: columns}
	for _, feature := range report.features {
		row := Row[Answer]{Name: feature.Name}
		for _, column := range columns {
			row.Values = append(row.Values, column.answer(feature))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
