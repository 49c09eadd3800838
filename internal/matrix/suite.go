package matrix

import (
	"fmt"
	"slices"
	"strings"
)

// CoreLabel marks the specs for canary, abort and rollback, which a required cell must pass outright.
const CoreLabel = "core"

// Suite is every name that a matrix may use. The package that holds the specs provides it.
type Suite struct {
	Specs []Spec
	// Checks are those that the specs make. Nil means that they are not all known.
	Checks []string
}

// Spec is a spec's ID, and every label that selects it.
type Spec struct {
	ID     string
	Labels []string
}

// CheckNames refuses a spec, label or check that the suite does not have. Its error is like that of Parse.
func (m *Matrix) CheckNames(suite Suite) error {
	c := &checker{source: m.source}
	for i, row := range m.Rows {
		// A rehearsal's specs are known only once its manifests are read.
		if err := suite.CheckFilter(row.Focus); err != nil && row.Rehearsal == nil {
			c.at(row.path(i)+".focus", "%v", err)
		}
	}
	cells, err := m.Cells()
	if err != nil {
		return err
	}
	for i, issue := range m.KnownIssues {
		path := fmt.Sprintf("knownIssues[%d]", i)
		c.issueNames(path, issue, suite)
		core := slices.IndexFunc(suite.Specs, func(spec Spec) bool {
			return slices.Contains(spec.Labels, CoreLabel) && issue.Names(spec.ID, spec.Labels)
		})
		if core >= 0 && slices.ContainsFunc(cells, func(cell Cell) bool { return cell.Required && issue.appliesTo(cell) }) {
			c.at(path, "names the core spec %q in a required cell: remove it, or waive the provider", suite.Specs[core].ID)
		}
	}
	return c.err()
}

func (c *checker) issueNames(path string, issue KnownIssue, suite Suite) {
	known := func(path, what, name string, names []string) {
		if name != "" && !slices.Contains(names, name) {
			c.at(path, "unknown %s %.64q: %s", what, name, Suggest(name, names))
		}
	}
	ids := make([]string, len(suite.Specs))
	for i, spec := range suite.Specs {
		ids[i] = spec.ID
	}
	knownSpec := func(path, id string) {
		if !strings.HasPrefix(id, RehearsalPrefix) {
			known(path, "spec", id, ids)
		}
	}
	knownSpec(path+".spec", issue.Spec)
	for i, id := range issue.Specs {
		knownSpec(fmt.Sprintf("%s.specs[%d]", path, i), id)
	}
	if err := suite.CheckFilter(issue.Label); err != nil && !issue.OfRehearsals() {
		c.at(path+".label", "%v", err)
	}
	if suite.Checks != nil {
		known(path+".check", "check", issue.Check, slices.DeleteFunc(slices.Clone(suite.Checks), func(check string) bool { return !Excusable(check) }))
	}
}
