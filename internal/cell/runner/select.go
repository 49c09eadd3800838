package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
)

// Check refuses a focus or a list of known issues that Run would refuse.
func Check(cell matrix.Cell, focus string) error {
	if _, err := selectSpecs(focus); err != nil {
		return err
	}
	all := suites.All()
	for _, issue := range cell.KnownIssues {
		i := slices.IndexFunc(all, func(spec suites.Spec) bool { return spec.ID == issue.Spec })
		if i < 0 {
			return fmt.Errorf("a known issue names the spec %q, which does not exist: use one of %s", issue.Spec, strings.Join(IDs(), ", "))
		}
		if cell.Required && slices.Contains(all[i].Labels, result.CoreLabel) {
			return fmt.Errorf("a known issue names the core spec %q in a required cell: remove it, or waive the provider", issue.Spec)
		}
	}
	return nil
}

// IDs returns every spec of the whole suite.
func IDs() []string {
	var ids []string
	for _, spec := range suites.All() {
		if !soaks(spec) {
			ids = append(ids, spec.ID)
		}
	}
	return ids
}

func soaks(spec suites.Spec) bool { return slices.Contains(spec.AllLabels(), suites.SoakLabel) }

func selectSpecs(focus string) ([]suites.Spec, error) {
	focus = strings.TrimSpace(focus)
	matches, err := types.ParseLabelFilter(focus)
	if err != nil {
		return nil, fmt.Errorf("the focus %q is not a label filter: join labels with ||, && and !, as in \"core && !abort\"", focus)
	}
	var selected []suites.Spec
	var labels []string
	for _, spec := range suites.All() {
		labels = append(labels, spec.AllLabels()...)
		// A filter such as "!core" matches a soak without asking for one.
		if matches(spec.AllLabels()) && (!soaks(spec) || !matches(nil)) {
			selected = append(selected, spec)
		}
	}
	if len(selected) == 0 {
		slices.Sort(labels)
		return nil, fmt.Errorf("the focus %q selects no spec: the labels are %s", focus, strings.Join(slices.Compact(labels), ", "))
	}
	return selected, nil
}
