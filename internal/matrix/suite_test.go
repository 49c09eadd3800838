package matrix

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/target"
)

func TestMistypedFocusSuggestsALabel(t *testing.T) {
	for focus, want := range map[string]string{
		"croe":                    `did you mean "core"?`,
		"core || header-lifecycl": `did you mean "header-lifecycle"?`,
		"core && grpc":            "join alternatives with ||",
		"core &&":                 "not a label filter such as core || mirror",
		"qqqqqqqqqq":              `"qqqqqqqqqq": ` + "`trueweight specs` lists the specs with their labels",
	} {
		NewWithT(t).Expect(Suite(suites.All()).Select(focus)).Error().To(MatchError(HaveSuffix(want)), focus)
	}
}

func TestAddedSpecsAreChecked(t *testing.T) {
	for want, change := range map[string]func(*suites.Spec){
		"two specs have the ID": func(s *suites.Spec) { s.ID = "abort" },
		"lower-case letter":     func(s *suites.Spec) { s.ID = "../up" },
		"a Run function":        func(s *suites.Spec) { s.Run = nil },
		"labels and topics":     func(s *suites.Spec) { s.Topic = "TCP/UDP" },
	} {
		spec := suites.All()[0]
		spec.ID = "added"
		change(&spec)
		NewWithT(t).Expect(append(Suite(suites.All()), spec).Check()).To(MatchError(ContainSubstring(want)))
	}
}

func TestSpecsOnRequestRunOnlyWhenNamed(t *testing.T) {
	g := NewWithT(t)
	for focus, want := range map[string][]target.System{"": nil, " Core ": nil, "!core": nil, "core || flux || analysis": {target.Flux, target.Prometheus}} {
		selected, err := Suite(suites.All()).Select(focus)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(selected.AddOns()).To(ConsistOf(want), focus)
		g.Expect(slices.ContainsFunc(selected, OnRequest)).To(Equal(want != nil), focus)
	}
}

func TestEveryIDSelectsItsSpecAlone(t *testing.T) {
	g, all := NewWithT(t), Suite(suites.All())
	for _, spec := range all {
		g.Expect(spec.Seconds).NotTo(BeZero(), spec.ID)
		g.Expect(all.Select(spec.ID)).To(HaveLen(1), spec.ID)
	}
}
