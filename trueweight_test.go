package trueweight

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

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
