package result_test

import (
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
