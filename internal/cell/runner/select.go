package runner

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Suite is the specs that a program can run: ours, and any that another module added.
type Suite []suites.Spec

// Check is Suite.Check for our own specs.
func Check(cell matrix.Cell, focus string) error { return Suite(suites.All()).Check(cell, focus) }

// IDs returns every spec of our own whole suite.
func IDs() []string { return Suite(slices.DeleteFunc(suites.All(), onRequest)).IDs() }

// Check refuses specs, a focus or a list of known issues that cannot be run as they are written.
func (s Suite) Check(cell matrix.Cell, focus string) error {
	if err := s.checkSpecs(); err != nil {
		return err
	}
	if _, err := s.Select(focus); err != nil {
		return err
	}
	for _, issue := range cell.KnownIssues {
		named := slices.DeleteFunc(slices.Clone(s), func(spec suites.Spec) bool { return !issue.Names(spec.ID, spec.AllLabels()) })
		core := slices.IndexFunc(named, func(spec suites.Spec) bool { return slices.Contains(spec.Labels, result.CoreLabel) })
		switch {
		// A rehearsal has none of the suite's specs, and other manifests may bring other Rollouts.
		case len(named) == 0 && cell.Rehearsal == nil && !issue.OfRehearsals():
			return fmt.Errorf("the known issue %s names a spec that does not exist: use one of %s", issue.Name(), strings.Join(s.IDs(), ", "))
		case cell.Required && core >= 0:
			return fmt.Errorf("a known issue names the core spec %q in a required cell: remove it, or waive the provider", named[core].ID)
		case !matrix.Excusable(issue.Check):
			return fmt.Errorf("the known issue %s names a check of the harness itself, which nothing can excuse: remove it", issue.Name())
		}
	}
	return nil
}

// An ID becomes a label, a folder and part of a namespace's name.
var plainID = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

func (s Suite) checkSpecs() error {
	for i, spec := range s {
		switch {
		case !plainID.MatchString(spec.ID):
			return fmt.Errorf("the spec ID %q must start with a lower-case letter, and hold only those, digits and hyphens", spec.ID)
		case s.index(spec.ID) != i:
			return fmt.Errorf("two specs have the ID %q: rename one", spec.ID)
		case spec.Title == "" || spec.Topic == "" || spec.Run == nil:
			return fmt.Errorf("the spec %q needs a Title, a Topic and a Run function", spec.ID)
		}
		for _, label := range spec.AllLabels() {
			if _, err := types.ValidateAndCleanupLabel(label, types.CodeLocation{}); err != nil {
				return fmt.Errorf("the spec %q has the label %q: labels and topics must not be empty or hold any of &|!,()/", spec.ID, label)
			}
		}
	}
	return nil
}

func (s Suite) index(id string) int {
	return slices.IndexFunc(s, func(spec suites.Spec) bool { return spec.ID == id })
}

// IDs returns every spec but the soak.
func (s Suite) IDs() []string {
	var ids []string
	for _, spec := range s {
		if !isSoak(spec) {
			ids = append(ids, spec.ID)
		}
	}
	return ids
}

// Names returns the IDs and labels, for a matrix or a focus to be checked against.
func (s Suite) Names() matrix.Suite {
	var names matrix.Suite
	for _, spec := range s {
		names.Specs = append(names.Specs, matrix.Spec{ID: spec.ID, Labels: spec.AllLabels()})
	}
	return names
}

func isSoak(spec suites.Spec) bool { return slices.Contains(spec.AllLabels(), suites.SoakLabel) }

// onRequest reports whether a spec is no part of the whole suite.
func onRequest(spec suites.Spec) bool { return isSoak(spec) || spec.System != "" }

// Systems returns those that the specs of a focus need. A focus that selects nothing needs none.
func (s Suite) Systems(focus string) (systems []target.System) {
	selected, _ := s.Select(focus)
	for _, spec := range selected {
		if spec.System != "" && !slices.Contains(systems, spec.System) {
			systems = append(systems, spec.System)
		}
	}
	return systems
}

// Select returns the specs that match a Ginkgo label filter. That none does is an error, as is a label that no spec has.
func (s Suite) Select(focus string) (Suite, error) {
	focus = strings.TrimSpace(focus)
	if err := s.Names().CheckFilter(focus); err != nil {
		return nil, fmt.Errorf("focus: %w", err)
	}
	matches := types.MustParseLabelFilter(focus)
	// A filter such as "!core" matches a spec that runs on request without asking for it.
	selected := slices.DeleteFunc(slices.Clone(s), func(spec suites.Spec) bool { return !matches(spec.AllLabels()) || onRequest(spec) && matches(nil) })
	if len(selected) == 0 {
		return nil, fmt.Errorf("focus: %.64q selects only the soak or specs that need another system, which run only when they are named", focus)
	}
	return selected, nil
}
