package matrix

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"
)

func parseFilter(filter string) (types.LabelFilter, error) {
	// Ginkgo's parser recurses once for each operator.
	if len(filter) > maxValueBytes {
		return nil, fmt.Errorf("%.64q is longer than the limit of %d bytes", filter, maxValueBytes)
	}
	matches, err := types.ParseLabelFilter(filter)
	if err != nil {
		return nil, fmt.Errorf("%.64q is not a label filter such as core || mirror", filter)
	}
	return matches, nil
}

func (c *checker) filter(path, filter string) {
	if _, err := parseFilter(filter); err != nil {
		c.at(path, "%v", err)
	}
}

// filterTerm is what stands between a filter's operators: a /regular expression/ or a label.
var filterTerm = regexp.MustCompile(`/[^/]*/|[^&|!(),/]+`)

// CheckFilter refuses a label filter that selects no spec, or that has a term which selects none. Ginkgo would let
// such a term drop out, and run fewer specs than were meant.
func (s Suite) CheckFilter(filter string) error {
	matches, err := parseFilter(filter)
	if err != nil {
		return err
	}
	var labels []string
	for _, spec := range s.Specs {
		labels = append(labels, spec.Labels...)
	}
	slices.Sort(labels)
	labels = slices.Compact(labels)
	for _, term := range filterTerm.FindAllString(filter, -1) {
		term = strings.TrimSpace(term)
		if selects, err := parseFilter(term); err != nil || !selects(labels) {
			return fmt.Errorf("no spec has the label %.64q: %s", term, Suggest(term, labels))
		}
	}
	if !slices.ContainsFunc(s.Specs, func(spec Spec) bool { return matches(spec.Labels) }) {
		return fmt.Errorf("%.64q selects no spec: join alternatives with ||", filter)
	}
	return nil
}
