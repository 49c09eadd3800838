package result_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/result/resulttest"
)

func TestReadNamesTheFileAndItsFault(t *testing.T) {
	g := NewWithT(t)
	_, cells := resulttest.Matrix(t)
	path := filepath.Join(t.TempDir(), "new", result.FileName)
	g.Expect(result.Write(path, resulttest.Fail(resulttest.Passing(cells[0])))).To(Succeed())
	g.Expect(result.Read(path)).To(HaveField("Tally()", "1 pass, 1 fail"))
	data, _ := os.ReadFile(path)
	good := string(data)
	for _, tc := range []struct{ content, want string }{
		{"", "truncated"},
		{good[:len(good)/2], "truncated"},
		{good + good, "truncated or not JSON"},
		{"<testsuites/>", "not JSON"},
		{"[1]", "not a result"},
		{`{"version": "1.2"}`, "not a result"},
		{strings.Replace(good, `"version": 1`, `"version": 2`, 1), "upgrade trueweight"},
		{`{"format": "trueweight-result", "version": 1}`, "names no provider"},
		{strings.Replace(good, `"fail"`, `"FAILED"`, 1), `unknown outcome "FAILED"`},
		{strings.Replace(good, `"fail"`, `"pass"`, 1), "both passed and has failures"},
		{strings.Replace(good, `"mirror"`, `"canary"`, 1), "appears twice"},
		{good + strings.Repeat(" ", 32<<20), "limit of 32 MiB"},
	} {
		g.Expect(os.WriteFile(path, []byte(tc.content), 0o600)).To(Succeed())
		g.Expect(result.Read(path)).Error().To(MatchError(And(HavePrefix(path+": "), ContainSubstring(tc.want))))
	}
}

func TestReadAllFindsResultsAtAnyDepthAndIgnoresLogs(t *testing.T) {
	g := NewWithT(t)
	_, cells := resulttest.Matrix(t)
	t.Chdir(t.TempDir())
	for _, path := range []string{"jobs/a/result.json", "jobs/b/c/result.json", "jobs/b/c/routes.json", "named.json"} {
		g.Expect(result.Write(path, resulttest.Passing(cells[0]))).To(Succeed())
	}
	g.Expect(os.Symlink("jobs", "link")).To(Succeed())
	g.Expect(result.ReadAll("link", "named.json")).To(HaveLen(3))
	g.Expect(result.ReadAll("absent")).Error().To(MatchError(os.ErrNotExist))
}

// The file is one spec of a real run, with its timeline shortened. It is frozen.
func TestVersion1StillOpens(t *testing.T) {
	g := NewWithT(t)
	r, err := result.Read("testdata/v1.json")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r).To(And(
		HaveField("Cell.ID()", "traefik-3.7.1_gateway-api-v1.6.3-experimental_rollouts-v1.10.1_kubernetes-v1.34.3"),
		HaveField("Outcome()", result.Fail), HaveField("PluginSHA256", HavePrefix("417085f5")), HaveField("Focus", "core")))
	g.Expect(r.Specs[0].Transitions[1]).To(And(HaveField("Abort", true), HaveField("LastCanarySeconds", HaveValue(Equal(3.93)))))

	data, _ := os.ReadFile("testdata/v1.json")
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	g.Expect(strict.Decode(new(result.Result))).To(Succeed(), "no key of version 1 may be renamed or dropped")
}
