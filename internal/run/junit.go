package run

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2/reporters"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

// writeJUnit reports what could not be judged or did not finish as an error, so that no CI shows it as green.
func writeJUnit(path string, r *result.Result) error {
	suite := reporters.JUnitTestSuite{
		Name: r.Cell.String(), Package: r.Cell.ID(), Timestamp: r.Started.Format(time.RFC3339), Time: r.Finished.Sub(r.Started).Seconds(),
	}
	for _, spec := range r.Specs {
		testCase := reporters.JUnitTestCase{Name: spec.ID + ": " + spec.Title, Classname: r.Cell.ID(), Status: string(spec.Outcome), Time: spec.Seconds}
		switch spec.Outcome {
		case outcome.Pass:
		case outcome.Fail:
			suite.Failures++
			testCase.Failure = &reporters.JUnitFailure{Type: "failed", Message: strings.Join(failureLines(spec), "\n")}
		case outcome.Inconclusive:
			suite.Errors++
			testCase.Error = &reporters.JUnitError{Type: string(outcome.Inconclusive), Message: spec.Reason, Description: strings.Join(failureLines(spec), "\n")}
		default:
			suite.Skipped++
			testCase.Skipped = &reporters.JUnitSkipped{Message: fmt.Sprintf("%s: %s", spec.Outcome, spec.Reason)}
		}
		suite.TestCases = append(suite.TestCases, testCase)
	}
	if r.NotRun != "" || r.Interrupted || r.Inconclusive != "" {
		o := outcome.NotRun
		if r.Inconclusive != "" {
			o = outcome.Inconclusive
		}
		suite.Errors++
		suite.TestCases = append(suite.TestCases, reporters.JUnitTestCase{
			Name: "the cell runs to its end", Classname: r.Cell.ID(), Status: string(o),
			Error: &reporters.JUnitError{Type: string(o), Message: cmp.Or(r.Inconclusive, r.NotRun, "interrupted")},
		})
	}
	suite.Tests = len(suite.TestCases)

	document, err := xml.MarshalIndent(reporters.JUnitTestSuites{
		Tests: suite.Tests, Failures: suite.Failures, Errors: suite.Errors, Time: suite.Time, TestSuites: []reporters.JUnitTestSuite{suite},
	}, "", "  ")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return files.Write(path, append([]byte(xml.Header), document...))
}
