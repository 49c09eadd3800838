// Package trueweight holds the files that an installed harness needs when it has no checkout beside it.
package trueweight

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

var (
	//go:embed matrix.yaml
	matrixYAML string
	//go:embed deploy/rbac.yaml
	rbac string
	//go:embed go.mod deploy/rbac*.yaml deploy/analysis.yaml deploy/gitops internal providers suites
	source embed.FS
)

// MatrixYAML returns the matrix.yaml that this build was made from.
func MatrixYAML() []byte { return []byte(matrixYAML) }

// PluginRBAC returns all that the docs tell users to grant the plugin.
func PluginRBAC() string { return rbac }

// DeployFile returns analysis.yaml or a recipe such as gitops/flux.yaml, which the specs apply as users do. It is empty for any other name.
func DeployFile(name string) string {
	content, _ := source.ReadFile("deploy/" + name)
	return string(content)
}

// HarnessDigest identifies the code that produces verdicts. It is the same on every platform, and a change to
// matrix.yaml, docs, tests or the code that only reads results leaves it as it is.
func HarnessDigest() string { return harnessDigest() }

var harnessDigest = sync.OnceValue(func() string { return digest(source) })

func digest(files fs.FS) string {
	noVerdicts := []string{"internal/cluster/apitest", "internal/matrix/batch", "internal/result/resulttest", "internal/doctor", "internal/gate", "internal/release", "internal/report"}
	hash := sha256.New()
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry.IsDir() && (entry.Name() == "testdata" || slices.Contains(noVerdicts, path)):
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasSuffix(path, "_test.go"):
			content, _ := fs.ReadFile(files, path)
			_, _ = fmt.Fprintf(hash, "%s %x\n", path, sha256.Sum256(content))
		}
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil))
}
