package doctor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
)

// namedInGroup is how many more objects are named under a finding that many share.
const namedInGroup = 10

// Text is the diagnosis for a terminal, down to a severity. Findings that differ only in names are printed once, unless all is true.
// The totals count every finding.
func (d Diagnosis) Text(least Severity, all bool) string {
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n") }
	for _, group := range groups(d.DownTo(least).Findings, all) {
		f := group[0]
		line("%s: %s [%s]", f.Severity, f.where(), f.Code)
		for _, detail := range f.details("After:  ") {
			line("    %s", detail)
		}
		if len(group) > 1 {
			line("    Likewise (%d): %s", len(group)-1, others(group))
		}
		line("")
	}
	for _, c := range d.Canaries {
		line("Rollout %s: %s", c.Rollout, c.Step)
		line("    Wanted:     %.4g%% to the canary", c.Wanted)
		for _, r := range c.Routes {
			line("    Live:       %s", strings.Join(append([]string{fmt.Sprintf("%.4g%% on %s", r.Share, r.Route)}, r.Gateways...), "; "))
		}
		line("    Ready pods: stable %s, canary %s", c.StablePods, c.CanaryPods)
		for _, wait := range c.WaitsFor {
			line("    Waits for:  %s", wait)
		}
		line("")
	}
	if d.Binary != "" {
		line("%s.", d.Binary)
	}
	line("Rollouts examined: %d. Errors: %d, warnings: %d, checks not made: %d.", len(d.Rollouts), d.Count(Error), d.Count(Warning), d.Count(Unchecked))
	if differing := d.differing(); differing > 0 {
		line("Rollouts whose own settings work differently after the migration: %d.", differing)
	}
	if suppressed := d.suppressed(); suppressed > 0 {
		line("Findings suppressed, which are now notes: %d.", suppressed)
	}
	if notes := d.Count(Note); notes > 0 && least == Unchecked {
		line("Notes: %d, which --severity note shows.", notes)
	}
	return text.String()
}

func (d Diagnosis) String() string { return d.Text(Unchecked, false) }

func (d Diagnosis) differing() int {
	objects := sets.New[string]()
	for _, f := range d.DownTo(Warning).Findings {
		if f.Before != "" {
			objects.Insert(f.Object)
		}
	}
	return objects.Len()
}

// details are the lines that explain a finding, in every format. A terminal's label for After is padded to line up with Before.
func (f Finding) details(after string) []string {
	lines := []string{f.Problem}
	if f.Before != "" {
		lines = append(lines, "Before: "+f.Before, after+f.After)
	}
	lines = append(lines, "Fix: "+f.Remedy)
	for added := range strings.Lines(f.Lines) {
		lines = append(lines, "    "+strings.TrimSuffix(added, "\n"))
	}
	if f.Suppressed != "" {
		lines = append(lines, "Suppressed: "+f.Suppressed)
	}
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return lines
}

func (f Finding) where() string {
	if f.Source == "" {
		return f.Object
	}
	if f.Template != "" {
		return fmt.Sprintf("%s (%s, from %s)", f.Object, f.Source, f.Template)
	}
	return fmt.Sprintf("%s (%s)", f.Object, f.Source)
}

func groups(findings []Finding, apart bool) [][]Finding {
	var all [][]Finding
	index := map[Finding]int{}
	for _, f := range findings {
		key := Finding{Severity: f.Severity, Code: f.Code, pattern: f.pattern}
		if _, seen := index[key]; !seen || apart {
			index[key], all = len(all), append(all, nil)
		}
		all[index[key]] = append(all[index[key]], f)
	}
	return all
}

// others names the objects of a group's findings after the first. A difference that the migration makes names them all.
func others(group []Finding) string {
	first := group[0]
	kind, _, _ := strings.Cut(first.Object, " ")
	var names []string
	for _, f := range group[1:] {
		names = append(names, strings.TrimPrefix(f.Object, kind+" "))
	}
	names = slices.Compact(names)
	if len(names) <= namedInGroup || first.Before != "" && first.Severity != Note {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more, which --all shows", strings.Join(names[:namedInGroup], ", "), len(names)-namedInGroup)
}

// printable keeps what users and gateways wrote on its line, and from acting on the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
