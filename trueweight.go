// Package trueweight holds the files that an installed harness needs when it has no checkout beside it.
package trueweight

import (
	"embed"
	"io/fs"
)

var (
	//go:embed matrix.yaml
	matrixYAML string
	//go:embed deploy/rbac.yaml
	rbac string
	// No pattern can leave files out, so these spell each ending but _test.go. A test names any file that they miss.
	//go:embed go.mod deploy/rbac*.yaml deploy/analysis.yaml deploy/gitops/*.yaml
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
