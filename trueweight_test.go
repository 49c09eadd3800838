package trueweight

import (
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
		"suites/traffic/judge.go":          true,
		"suites/abort.go":                  true,
		"providers/envoy/bootstrap.yaml":   true,
		"suites/traffic/judge_test.go":     false,
		"internal/result/testdata/v1.json": false,
		"internal/report/site.go":          false,
	} {
		if got := digest(tree(path)) != digest(tree("")); got != changes {
			t.Errorf("editing %s changes the digest: %t, want %t", path, got, changes)
		}
	}
}
