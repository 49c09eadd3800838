package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func flagsOf(env map[string]string, labelFilter string) ([]string, error) {
	return flagsFrom(func(name string) string { return env[name] }, labelFilter)
}

func TestEveryVariableOfMakeE2EWorks(t *testing.T) {
	g := NewWithT(t)
	makefile, err := os.ReadFile("../../Makefile")
	g.Expect(err).NotTo(HaveOccurred())
	runFlags, _, _ := strings.Cut(string(makefile), ".PHONY: test")
	variables := regexp.MustCompile(`call flag,([a-z-]+),([A-Z_]+)`).FindAllStringSubmatch(runFlags, -1)
	g.Expect(variables).NotTo(BeEmpty())
	for _, v := range variables {
		g.Expect(flagsOf(map[string]string{v[2]: "a b"}, "")).To(ConsistOf("--" + v[1] + "=a b"))
	}
}

func TestVariables(t *testing.T) {
	g := NewWithT(t)
	g.Expect(flagsOf(map[string]string{"KEEP": "0"}, "")).To(BeEmpty())
	g.Expect(flagsOf(map[string]string{"KEEP": "1", "ARGS": `--charts 'my charts'`}, "core")).
		To(HaveExactElements("--keep", "--charts", "my charts", "--focus=core"))
	g.Expect(flagsOf(map[string]string{"FOCUS": "core || grpc"}, "!abort")).To(ConsistOf("--focus=(core || grpc) && (!abort)"))
	g.Expect(flagsOf(map[string]string{"ARGS": "--charts 'open"}, "")).Error().To(MatchError(ContainSubstring("ARGS")))
}
