package matrix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/providers"
)

func TestValuesOfACell(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	for name, text := range map[string]string{"mine.yaml": "a: 1\n", "a=b.yaml": "a: 2\n", "empty.yaml": "\n"} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	read := func(values string) ([]Values, error) {
		text := strings.Replace(fixtureText(t), "version: latest}", "version: latest, values: "+values+"}", 1)
		m, err := Parse(filepath.Join(dir, "m.yaml"), []byte(text))
		if err != nil {
			return nil, err
		}
		cell, err := m.Select(Query{Provider: "traefik", Version: providers.Latest})
		return cell.Values, err
	}
	file := func(chart, name, text string) OmegaMatcher {
		return And(HaveField("Chart", chart), HaveField("File", name), HaveField("Text", text), HaveField("SHA256", HaveLen(64)))
	}
	g.Expect(read("mine.yaml")).To(HaveExactElements(file("traefik", "mine.yaml", "a: 1\n")))
	g.Expect(read("[Rollouts = mine.yaml, ./a=b.yaml, traefik=a=b.yaml]")).To(HaveExactElements(
		file("argo-rollouts", "mine.yaml", "a: 1\n"), file("traefik", "./a=b.yaml", "a: 2\n"), file("traefik", "a=b.yaml", "a: 2\n")))
	for values, want := range map[string]string{
		"rollout=mine.yaml": `m.yaml:\d+: cells\[4\].values\[0\]: .* did you mean "rollouts"`,
		"absent.yaml":       "absent.yaml: no such file",
		"empty.yaml":        "empty.yaml is empty",
		"rollouts=":         "names no file",
		"{replicas: 2}":     "must be a file name or a list of them",
	} {
		_, err := read(values)
		g.Expect(err).To(MatchError(MatchRegexp(want)))
	}
}
