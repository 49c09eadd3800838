package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Compare prints two rehearsals of the same manifests side by side, each under its Name. Its last line is the verdict:
// it prints that of a safe change, and returns any other as an error with an exit status.
func Compare(out io.Writer, from, to *Entry) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { _, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) }
	for _, side := range []*Entry{from, to} {
		row(fmt.Sprintf("%s: %s (%s), with %s", side.Name, side.Cell, side.Cluster, side.PluginName()))
	}
	var worse, both, failing, unjudged []string
	for _, after := range to.Specs {
		before := outcome.Spec{Outcome: outcome.NotRun}
		if i := slices.IndexFunc(from.Specs, func(s outcome.Spec) bool { return s.ID == after.ID }); i >= 0 {
			before = from.Specs[i]
		}
		name := strings.TrimPrefix(after.ID, matrix.RehearsalPrefix)
		switch {
		case served(after):
		case served(before) && (after.Outcome == outcome.Fail || after.Outcome == outcome.Unsupported):
			worse = append(worse, name)
		case after.Outcome == outcome.Fail && (before.Outcome == outcome.Fail || before.Outcome == outcome.Unsupported):
			both = append(both, name)
		case after.Outcome == outcome.Fail:
			failing = append(failing, name)
		default:
			unjudged = append(unjudged, name)
		}
		row("\n" + name)
		row("  STEP", "RULE", "REQUESTED", from.Name, to.Name)
		keys, measured := steps(before, after)
		for _, key := range keys {
			row("  "+key.step, key.rule, key.requested, cmp.Or(measured[0][key], "-"), cmp.Or(measured[1][key], "-"))
		}
		row("  outcome", "", "", string(before.Outcome), string(after.Outcome))
		for i, spec := range []outcome.Spec{before, after} {
			reasons := []string{spec.Reason}
			for _, failure := range spec.Failures {
				reasons = append(reasons, failure.Message)
			}
			for _, reason := range where(reasons, func(text string) bool { return text != "" }) {
				row(fmt.Sprintf("  On %s: %s", []*Entry{from, to}[i].Name, oneLine(reason)))
			}
		}
	}
	change, status, verdict := fmt.Sprintf("from %s to %s", from.Name, to.Name), exit.Failed, ""
	switch {
	case len(worse) > 0:
		verdict = fmt.Sprintf("regression %s: %s no longer passes", change, result.List(worse))
	case len(failing) > 0:
		verdict = fmt.Sprintf("%s fails on %s, and could not be judged on %s", result.List(failing), to.Name, from.Name)
	case len(both) > 0:
		verdict = fmt.Sprintf("no regression shows %s, but %s passes on neither", change, result.List(both))
	case len(unjudged) > 0:
		status, verdict = exit.CannotRun, fmt.Sprintf("no verdict %s: %s could not be judged", change, result.List(unjudged))
	default:
		row(fmt.Sprintf("\nNo regression %s: every Rollout passes.", change))
		return table.Flush()
	}
	row()
	return exit.With(status, errors.Join(table.Flush(), errors.New(verdict)))
}

func served(spec outcome.Spec) bool {
	return spec.Outcome == outcome.Pass || spec.Outcome == outcome.KnownIssue
}

// stepKey is one row. A rehearsal takes some steps several times.
type stepKey struct {
	step, rule, requested string
	time                  int
}

// steps returns the rows of either spec, and what each measured.
func steps(specs ...outcome.Spec) (keys []stepKey, measured []map[stepKey]string) {
	for _, spec := range specs {
		own := map[stepKey]string{}
		add := func(key stepKey, text string) {
			for own[key] != "" {
				key.time++
			}
			if own[key] = text; !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
		for _, t := range spec.Transitions {
			add(stepKey{step: t.Action(), rule: t.Probe, requested: fmt.Sprintf("%.4g%%", 100*t.Requested)}, fmt.Sprintf("%.1f%%, %d failed", 100*t.Measured, t.FailedRequests))
		}
		for _, probe := range spec.Probes {
			add(stepKey{step: "throughout", rule: probe.Name, requested: "-"}, fmt.Sprintf("%d of %d failed", probe.Failed, probe.Requests))
		}
		measured = append(measured, own)
	}
	return keys, measured
}
