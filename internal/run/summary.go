package run

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

// stepsShownUpTo is the most specs for which every step is listed. Longer runs list only those of the core and failed specs.
const stepsShownUpTo = 10

// summarize prints each spec's outcome and traffic, then the totals.
func summarize(out io.Writer, r *result.Result) {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s (%s)\nplugin: %s\n\n", r.Cell, r.Cluster, pluginDigest(r))
	for _, spec := range r.Specs {
		fmt.Fprintf(&text, "%-11s  %s%s\n", spec.Outcome, spec.ID, trafficLine(spec))
		if spec.Outcome == outcome.Fail {
			fmt.Fprintf(&text, "    %s\n", spec.Title)
		}
		if r.Cell.Rehearsal != nil {
			writeRehearsal(&text, spec)
		} else if len(r.Specs) <= stepsShownUpTo || spec.Outcome == outcome.Fail || slices.Contains(spec.Labels, outcome.CoreLabel) {
			writeSteps(&text, spec)
		}
		details := failureLines(spec)
		if spec.Reason != "" {
			details = append(details, spec.Reason)
		}
		for _, detail := range append(details, spec.Notes...) {
			fmt.Fprintf(&text, "    %s\n", strings.ReplaceAll(detail, "\n", "\n    "))
		}
	}
	if len(r.LeftOut) > 0 {
		fmt.Fprintf(&text, "\nLeft out of every rehearsal:\n    %s\n", strings.Join(r.LeftOut, "\n    "))
	}
	var inconclusive string
	if n := r.Count(outcome.Inconclusive); n > 0 {
		inconclusive = fmt.Sprintf(" %d inconclusive,", n)
	}
	fmt.Fprintf(&text, "\n%d passed, %d failed,%s %d known issues, %d unsupported, %d not run, in %.0f s (cell ready in %.1f s)\n",
		r.Count(outcome.Pass), r.Count(outcome.Fail), inconclusive, r.Count(outcome.KnownIssue), r.Count(outcome.Unsupported), r.Count(outcome.NotRun),
		r.Finished.Sub(r.Started).Seconds(), r.ReadySeconds)
	_, _ = io.WriteString(out, text.String())
}

func pluginDigest(r *result.Result) string {
	if r.PluginSHA256 == "" {
		return "SHA-256 unknown"
	}
	return fmt.Sprintf("SHA-256 %.12s", r.PluginSHA256)
}

func trafficLine(spec outcome.Spec) string {
	if len(spec.Probes) == 0 {
		return ""
	}
	var route, neighbours outcome.Probe
	for _, probe := range spec.Probes {
		total := &route
		if probe.Neighbour {
			total = &neighbours
		}
		total.Requests += probe.Requests
		total.Failed += probe.Failed
		total.Excused += probe.Excused
	}
	line := fmt.Sprintf(": failed requests %d of %d, at the neighbours %d of %d", route.Failed, route.Requests, neighbours.Failed, neighbours.Requests)
	if excused := route.Excused + neighbours.Excused; excused > 0 {
		line += fmt.Sprintf(" (and %d in a declared window)", excused)
	}
	return line
}

func failureLines(spec outcome.Spec) []string {
	lines := make([]string, len(spec.Failures))
	for i, failure := range spec.Failures {
		lines[i] = fmt.Sprintf("[%s] %s", failure.Check, failure.Message)
		if failure.Doubt != "" && spec.Outcome == outcome.Fail {
			lines[i] += " (not counted: " + failure.Doubt + ")"
		}
	}
	return lines
}
