package doctor

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says how much a finding matters.
type Severity string

// The severities, gravest first.
const (
	Error   Severity = "error"   // the canary will not work
	Warning Severity = "warning" // it works, but not as its author expects
	// Unchecked stands for a check that could not be made, so that silence always means health.
	Unchecked Severity = "unchecked"
	Note      Severity = "note"
)

var severities = []Severity{Error, Warning, Unchecked, Note}

// Finding is one problem and what to change.
type Finding struct {
	Severity Severity `json:"severity"`
	// Code is stable, for scripts.
	Code    string `json:"code"`
	Object  string `json:"object"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// Diagnosis is all that one examination found.
type Diagnosis struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Complete is false when not even the Rollouts could be read.
	Complete bool `json:"complete"`
	// Rollouts are those that were examined.
	Rollouts []string  `json:"rollouts"`
	Findings []Finding `json:"findings"`
}

// Count returns how many findings have the severity.
func (d Diagnosis) Count(severity Severity) int {
	return len(slices.DeleteFunc(slices.Clone(d.Findings), func(f Finding) bool { return f.Severity != severity }))
}

// String is the diagnosis for a terminal.
func (d Diagnosis) String() string {
	var text strings.Builder
	for _, f := range d.Findings {
		fmt.Fprintf(&text, "%s: %s [%s]\n    %s\n    Fix: %s\n\n", f.Severity, f.Object, f.Code, f.Problem, f.Remedy)
	}
	fmt.Fprintf(&text, "Rollouts examined: %d. Errors: %d, warnings: %d, checks not made: %d.\n",
		len(d.Rollouts), d.Count(Error), d.Count(Warning), d.Count(Unchecked))
	return text.String()
}

func (e *exam) add(severity Severity, code, object, problem, remedy string) {
	if f := (Finding{severity, code, object, problem, remedy}); !slices.Contains(e.Findings, f) {
		e.Findings = append(e.Findings, f)
	}
}

// readable reports whether a read succeeded, and records the gap if it did not.
func (e *exam) readable(object string, err error) bool {
	if err != nil {
		e.add(Unchecked, "unreadable", object, err.Error(), "run doctor again as a user who may read this")
	}
	return err == nil
}
