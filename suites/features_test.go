package suites

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheFeaturesNameEverySpecAndNoOther(t *testing.T) {
	named := []string{"soak"}
	for _, feature := range UserFeatures() {
		named = append(named, feature.Specs...)
	}
	slices.Sort(named)
	var ids []string
	for _, spec := range All() {
		ids = append(ids, spec.ID)
	}
	NewWithT(t).Expect(slices.Compact(named)).To(ConsistOf(ids))
}
