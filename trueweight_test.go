package trueweight

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestDigestFollowsOnlyTheCodeThatJudges(t *testing.T) {
	tree := func(extra string) fstest.MapFS {
		files := fstest.MapFS{"suites/traffic/judge.go": {Data: []byte("old")}}
		if extra != "" {
			files[extra] = &fstest.MapFile{Data: []byte("new")}
		}
		return files
	}
	for path, changes := range map[string]bool{
		"suites/traffic/judge.go":        true,
		"suites/abort.go":                true,
		"providers/envoy/bootstrap.yaml": true,
		"internal/report/site.go":        false,
	} {
		if got := digest(tree(path)) != digest(tree("")); got != changes {
			t.Errorf("editing %s changes the digest: %t, want %t", path, got, changes)
		}
	}
}

func TestAllSourceIsEmbeddedAndNoTest(t *testing.T) {
	for _, root := range []string{"internal", "providers", "suites"} {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			isSource := slices.Contains([]string{".go", ".yaml"}, filepath.Ext(path)) && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "testdata")
			if _, absent := source.ReadFile(path); isSource != (absent == nil) {
				t.Errorf("%s is embedded: %t; change the patterns in trueweight.go", path, absent == nil)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
