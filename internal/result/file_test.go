package result_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

func TestReadNamesTheFileAndItsFault(t *testing.T) {
	g := NewWithT(t)
	_, cells := fixtures.Matrix(t)
	path := filepath.Join(t.TempDir(), "new", result.FileName)
	g.Expect(result.Write(path, fixtures.Fail(fixtures.Passing(cells[0])))).To(Succeed())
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
		{strings.Replace(good, `"specs": [`, `"specs": [`+strings.Repeat("{},", 10_000_000), 1), "limit of 1500000 values"},
		{strings.Replace(good, `"specs": [`, `"specs": [`+strings.Repeat("null,", 2_000), 1), "limit of 2000 specs"},
		{strings.Replace(good, `"transitions": [`, `"transitions": [`+strings.Repeat("{},", 100_000), 1), "limit of 100000 transitions"},
		{good + strings.Repeat(" ", 32<<20), "limit of 32 MiB"},
	} {
		g.Expect(os.WriteFile(path, []byte(tc.content), 0o600)).To(Succeed())
		g.Expect(result.Read(path)).Error().To(MatchError(And(HavePrefix(path+": "), ContainSubstring(tc.want))))
	}
}

func TestReadAllFindsResultsAtAnyDepthAndIgnoresLogs(t *testing.T) {
	g := NewWithT(t)
	_, cells := fixtures.Matrix(t)
	t.Chdir(t.TempDir())
	for _, path := range []string{"jobs/a/result.json", "jobs/b/c/result.json", "jobs/b/c/routes.json", "named.json"} {
		g.Expect(result.Write(path, fixtures.Passing(cells[0]))).To(Succeed())
	}
	g.Expect(os.Symlink("jobs", "link")).To(Succeed())
	g.Expect(result.ReadAll("link", "named.json")).To(HaveLen(3))
	g.Expect(result.ReadAll("link", "jobs", "jobs/a/result.json")).To(HaveLen(2))

	g.Expect(os.Mkdir("all", 0o755)).To(Succeed())
	g.Expect(os.Symlink("../jobs/b", "all/linked")).To(Succeed())
	g.Expect(os.Symlink("..", "jobs/b/c/loop")).To(Succeed())
	g.Expect(result.ReadAll("all")).To(ConsistOf(HaveField("Path", "all/linked/c/result.json")))
	g.Expect(os.Symlink("unmounted", "all/broken")).To(Succeed())
	g.Expect(result.ReadAll("all")).Error().To(MatchError(HavePrefix("all/broken is a link to unmounted")))
	g.Expect(result.ReadAll("absent")).Error().To(MatchError(os.ErrNotExist))
}

// The file is one spec of a real run, with its timeline shortened. It is frozen.
func TestVersion1StillOpens(t *testing.T) {
	g := NewWithT(t)
	r, err := result.Read("testdata/v1.json")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r).To(And(
		HaveField("Cell.ID()", "traefik-3.7.1_gateway-api-v1.6.3-experimental_rollouts-v1.10.1_kubernetes-v1.34.3"),
		HaveField("Outcome()", outcome.Fail), HaveField("PluginSHA256", HavePrefix("417085f5")), HaveField("Focus", "core")))
	g.Expect(r.Specs[0].Transitions[1]).To(And(HaveField("Abort", true), HaveField("LastCanarySeconds", HaveValue(Equal(3.93)))))

	data, _ := os.ReadFile("testdata/v1.json")
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	g.Expect(strict.Decode(new(result.Result))).To(Succeed(), "no key of version 1 may be renamed or dropped")
}

// The released binary wrote the file, in a run of the core specs.
func TestAReleasedResultOpensWholeHoweverItWasSaved(t *testing.T) {
	g := NewWithT(t)
	data, err := os.ReadFile("../cli/testdata/released/results/result.json")
	g.Expect(err).NotTo(HaveOccurred())
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
	g.Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(t.TempDir(), result.FileName)
	for _, saved := range [][]byte{data, append([]byte("\ufeff"), data...), utf16} {
		g.Expect(os.WriteFile(path, saved, 0o600)).To(Succeed())
		r, err := result.Read(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(json.Marshal(r)).To(MatchJSON(data))
		g.Expect(r.Attempt()).To(Equal("20261226-120320-dab619"), "entries under setAside depend on it")
	}
}
