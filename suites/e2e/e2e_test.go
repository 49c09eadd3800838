package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

type chartsOnly struct{ providers.ChartsOnly }

func (chartsOnly) Name() string                        { return "added" }
func (chartsOnly) Features(providers.Cell) feature.Set { return nil }
func (chartsOnly) Class() providers.Class              { return providers.Class{} }
func (chartsOnly) Helm() providers.Helm                { return providers.Helm{} }

var suite = Suite{
	Provider: chartsOnly{},
	Releases: []providers.GatewayRelease{{Version: "1.2.3", Charts: []providers.Chart{{Name: "added"}}}},
}

func TestMain(m *testing.M) { suite.Main(m) }

// TestSuite is what the other tests run, each time in a new process. None of them gets as far as a cluster.
func TestSuite(t *testing.T) {
	if os.Getenv("RUN_BY_ANOTHER_TEST") != "" {
		suite.Run(t)
	} else {
		t.Skip("it is run by the other tests")
	}
}

func runSuite(t *testing.T, results string, env []string, flags ...string) string {
	cmd := exec.CommandContext(t.Context(), os.Args[0], append(flags, "-test.run=^TestSuite$", "-ginkgo.no-color")...)
	cmd.Env = append([]string{"RUN_BY_ANOTHER_TEST=1", "CLUSTER=embedded", "RESULTS=" + results, "HOME=" + t.TempDir()}, env...)
	output, err := cmd.CombinedOutput()
	NewWithT(t).Expect(err).To(HaveOccurred(), "a suite that ran no spec passed:\n%s", output)
	return string(output)
}

func TestSuiteNeverPassesWithoutASpec(t *testing.T) {
	for want, c := range map[string]struct{ env, flags []string }{
		`did you mean "core"?`:     {flags: []string{"-ginkgo.label-filter=croe"}},
		"no specs ran":             {flags: []string{"-ginkgo.focus=no such title"}},
		"rests on one attempt":     {flags: []string{"-ginkgo.flake-attempts=2"}},
		`unknown cluster type "x"`: {env: []string{"CLUSTER=x"}},
		"keep a new one":           {env: []string{"ATTACH=" + filepath.Join(t.TempDir(), "gone.json")}},
		"not describe a kept":      {env: []string{"ATTACH=go.mod"}},
	} {
		g, results := NewWithT(t), t.TempDir()
		g.Expect(runSuite(t, results, c.env, c.flags...)).To(ContainSubstring(want))
		g.Expect(os.ReadDir(results)).To(BeEmpty(), want)
	}
}

func TestResultClaimsOnlyWhatGinkgoSelectedOnTheAddedProvider(t *testing.T) {
	g, results := NewWithT(t), t.TempDir()
	output := runSuite(t, results, []string{"FOCUS=core"}, "-ginkgo.skip=rollback")
	g.Expect(output).To(ContainSubstring("use CLUSTER=kind"))
	g.Expect(result.ReadAll(results)).To(ConsistOf(And(
		HaveField("Cell.Provider", "added"), HaveField("Cell.Release.Version", "1.2.3"),
		HaveField("Focus", "canary || abort"), HaveField("NotRun", Not(BeEmpty())),
	)))
}
