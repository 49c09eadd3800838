package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/suites"
)

func TestCheck(t *testing.T) {
	g := NewWithT(t)
	knows := func(spec string, required bool) matrix.Cell {
		return matrix.Cell{Required: required, KnownIssues: []matrix.KnownIssue{{Spec: spec, Check: "split"}}}
	}
	g.Expect(Check(knows("abort", false), " Core ")).To(Succeed())
	g.Expect(Check(knows("abort", true), "")).To(MatchError(ContainSubstring("core spec")))
	g.Expect(Check(knows("abrot", false), "")).To(MatchError(ContainSubstring("does not exist")))
	g.Expect(Check(matrix.Cell{}, "core &&")).To(MatchError(ContainSubstring("not a label filter")))
}

func TestMistypedFocusSuggestsALabel(t *testing.T) {
	for focus, want := range map[string]string{
		"croe":                    `"core"`,
		"core || header-lifecycl": `"header-lifecycle"`,
		"core && grpc":            "selects no spec",
	} {
		NewWithT(t).Expect(Check(matrix.Cell{}, focus)).To(MatchError(ContainSubstring(want)), focus)
	}
}

func TestAddedSpecsAreChecked(t *testing.T) {
	for want, change := range map[string]func(*suites.Spec){
		"two specs have the ID": func(s *suites.Spec) { s.ID = "abort" },
		"lower-case letter":     func(s *suites.Spec) { s.ID = "../up" },
		"a Run function":        func(s *suites.Spec) { s.Run = nil },
		"labels and topics":     func(s *suites.Spec) { s.Topic = "TCP/UDP" },
	} {
		spec := trials()[0]
		change(&spec)
		NewWithT(t).Expect(append(Suite(suites.All()), spec).Check(matrix.Cell{}, "")).To(MatchError(ContainSubstring(want)))
	}
}

func TestSpecsOnRequestRunOnlyWhenNamed(t *testing.T) {
	for _, focus := range []string{"", "!core"} {
		NewWithT(t).Expect(Suite(suites.All()).Select(focus)).NotTo(ContainElement(Satisfy(onRequest)), focus)
	}
}

func TestOnlyTheSystemsOfTheSelectedSpecsAreAskedFor(t *testing.T) {
	g, all := NewWithT(t), Suite(suites.All())
	for _, focus := range []string{"", "core", "!core"} {
		g.Expect(all.Systems(focus)).To(BeEmpty(), focus)
	}
	g.Expect(all.Systems("core || flux || analysis")).To(ConsistOf(BeEquivalentTo("flux"), BeEquivalentTo("prometheus")))
}

func TestEveryIDSelectsItsSpecAlone(t *testing.T) {
	g, all := NewWithT(t), Suite(suites.All())
	for _, spec := range all {
		g.Expect(spec.Seconds).NotTo(BeZero(), spec.ID)
		g.Expect(all.Select(spec.ID)).To(HaveLen(1), spec.ID)
	}
}
