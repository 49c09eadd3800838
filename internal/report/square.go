package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/suites/outcome"
)

// Square is all runs of one gateway release on one Gateway API version.
type Square struct {
	Name, GatewayAPI, Slug string
	// Entries are in their speakingOrder.
	Entries []*Entry
	// CannotStart says why the release does not start on that version.
	CannotStart string
}

// Ran returns the entries that have specs.
func (s *Square) Ran() []*Entry {
	return where(s.Entries, func(e *Entry) bool { return len(e.Specs) > 0 })
}

// Outcome is the worst of its runs. An issue that they did not meet counts too.
func (s *Square) Outcome() outcome.Outcome {
	for _, o := range []outcome.Outcome{outcome.Fail, outcome.Inconclusive, outcome.KnownIssue, outcome.Pass} {
		if slices.ContainsFunc(s.Entries, func(e *Entry) bool {
			return e.Outcome() == o || o == outcome.KnownIssue && e.Outcome() == outcome.Pass && len(e.Issues) > 0
		}) {
			return o
		}
	}
	// An interrupted run has no verdict, but what it did judge is counted beside this one.
	if slices.ContainsFunc(s.Entries, func(e *Entry) bool { return e.Count(outcome.Pass) > 0 }) {
		return outcome.Inconclusive
	}
	if s.CannotStart != "" {
		return outcome.Unsupported
	}
	return outcome.NotRun
}

func (s *Square) String() string {
	o := s.Outcome()
	return shapes[o] + " " + map[outcome.Outcome]string{
		outcome.Pass: "works", outcome.Fail: "failures", outcome.KnownIssue: "known issues", outcome.Inconclusive: "inconclusive",
		outcome.Unsupported: "cannot start", outcome.NotRun: "not tested",
	}[o]
}

// Answers counts the square's features by their answer, since one known issue would otherwise speak for all of them. It ends
// with the time of an abort.
func (report *Report) Answers(square *Square) string {
	column := Column{Entries: square.Ran()}
	if len(column.Entries) == 0 {
		return ""
	}
	counts := map[outcome.Outcome]int{}
	for _, feature := range report.features {
		counts[column.answer(feature).Outcome]++
	}
	var parts []string
	for _, o := range []outcome.Outcome{outcome.Pass, outcome.KnownIssue, outcome.Fail, outcome.Unsupported, outcome.NotRun} {
		if n := counts[o]; n > 0 {
			parts = append(parts, fmt.Sprintf("%s\u00a0%d", shapes[o], n))
		}
	}
	if timed := where(column.Entries, func(e *Entry) bool { return e.Abort() != "" }); len(timed) > 0 {
		parts = append(parts, "abort in "+timed[0].Abort())
	}
	return strings.Join(parts, " · ")
}

// Span is a square, with the squares after it that cannot start for the same reason.
type Span struct {
	*Square
	Columns  int
	Versions string
}

// spans lets a row give each reason once.
func spans(squares []*Square) (joined []*Span) {
	for i, square := range squares {
		if i > 0 && square.CannotStart != "" && square.CannotStart == squares[i-1].CannotStart && len(square.Entries)+len(squares[i-1].Entries) == 0 {
			last := joined[len(joined)-1]
			last.Columns, last.Versions = last.Columns+1, last.GatewayAPI+" to "+square.GatewayAPI
			continue
		}
		joined = append(joined, &Span{square, 1, square.GatewayAPI})
	}
	return joined
}
