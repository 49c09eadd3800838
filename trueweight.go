// Package trueweight holds the files that an installed harness needs when it has no checkout beside it.
package trueweight

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"slices"
	"sync"
)

var (
	//go:embed matrix.yaml
	matrixYAML string
	//go:embed deploy/rbac.yaml
	rbac string
	// No pattern can leave files out, so these spell each ending but _test.go. A test names any file that they miss.
	//go:embed go.mod deploy/rbac*.yaml deploy/analysis.yaml deploy/gitops
	//go:embed internal/*/*[^t].go internal/*/*[^s]t.go internal/*/*[^t]est.go internal/cluster/*.yaml
	//go:embed internal/cluster/*/*[^t].go internal/cluster/*/*[^s]t.go
	//go:embed providers/*[^t].go providers/*[^s]t.go providers/*[^e]st.go
	//go:embed providers/*/*[^t].go providers/*/*.yaml
	//go:embed suites/*[^t].go suites/*[^s]t.go
	//go:embed suites/*/*[^t].go suites/*/*[^s]t.go
	//go:embed suites/*/*/*[^t].go suites/*/*/*[^s]t.go
	//go:embed suites/*/*/*/*[^t].go
	source embed.FS
)

// MatrixYAML returns the matrix.yaml that this build was made from.
func MatrixYAML() []byte { return []byte(matrixYAML) }

// PluginRBAC returns all that the docs tell users to grant the plugin.
func PluginRBAC() string { return rbac }

// Files returns the providers' folders, among the other files that verdicts depend on.
func Files() fs.FS { return source }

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
	noVerdicts := []string{"internal/apitest", "internal/cli", "internal/doctor", "internal/fixtures", "internal/gate", "internal/report"}
	hash := sha256.New()
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case slices.Contains(noVerdicts, path):
			return fs.SkipDir
		case !entry.IsDir():
			content, _ := fs.ReadFile(files, path)
			_, _ = fmt.Fprintf(hash, "%s %x\n", path, sha256.Sum256(content))
		}
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil))
}
