package suites

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trueweight/trueweight/suites/framework"
)

func TestChecksListsEveryCheck(t *testing.T) {
	declaration := regexp.MustCompile(`(\w+) +(?:framework\.)?Check += (?:"([^"]+)"|verdict\.)`)
	declared := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			declared++
			if match[2] != "" && !slices.Contains(Checks(), framework.Check(match[2])) {
				t.Errorf("%s declares the check %s: add it to Checks in checks.go", path, match[1])
			}
		}
		return err
	})
	if err != nil || declared < len(Checks()) {
		t.Errorf("found %d declarations for %d checks; error: %v", declared, len(Checks()), err)
	}
}
