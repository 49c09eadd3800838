// Package trueweight holds the files that an installed harness needs when it has no checkout beside it.
package trueweight

import _ "embed"

//go:embed matrix.yaml
var matrixYAML string

// MatrixYAML returns the matrix.yaml that this build was made from.
func MatrixYAML() []byte { return []byte(matrixYAML) }
