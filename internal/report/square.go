package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/result"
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
func (s *Square) Outcome() result.Outcome {
	for _, outcome := range []result.Outcome{result.Fail, result.Inconclusive, result.KnownIssue, result.Pass} {
		if slices.ContainsFunc(s.Entries, func(e *Entry) bool {
			return e.Outcome() == outcome || outcome == result.KnownIssue && e.Outcome() == result.Pass && len(e.Issues) > 0
		}) {
			return outcome
		}
	}
	// An interrupted run has no verdict, but what it did judge is counted beside this one.
	if slices.ContainsFunc(s.Entries, func(e *Entry) bool { return e.Count(result.Pass) > 0 }) {
		return result.Inconclusive
	}
	if s.CannotStart != "" {
		return result.Unsupported
	}
	return result.NotRun
}

func (s *Square) String() string {
	outcome := s.Outcome()
	return shapes[outcome] + " " + map[result.Outcome]string{
		result.Pass: "works", result.Fail: "failures", result.KnownIssue: "known issues", result.Inconclusive: "inconclusive",
		result.Unsupported: "cannot start", result.NotRun: "not tested",
	}[outcome]
}

// Answers counts the square's features by their answer, since one known issue would otherwise speak for all of them.
func (report *Report) Answers(square *Square) string {
	column := Column{Entries: square.Ran()}
	if len(column.Entries) == 0 {
		return ""
	}
	counts := map[result.Outcome]int{}
	for _, feature := range report.features {
		counts[column.answer(feature).Outcome]++
	}
	var parts []string
	for _, outcome := range []result.Outcome{result.Pass, result.KnownIssue, result.Fail, result.Unsupported, result.NotRun} {
		if n := counts[outcome]; n > 0 {
			parts = append(parts, fmt.Sprintf("%s\u00a0%d", shapes[outcome], n))
		}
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
