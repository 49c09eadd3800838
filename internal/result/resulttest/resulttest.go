// Package resulttest makes up a matrix and results for the tests of what reads them. Its providers do not exist.
package resulttest

import (
	"strings"
	"testing"
	"time"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// MatrixYAML has two required cells, a serial one with a focus, and one that follows the latest release.
const MatrixYAML = `version: 1
etcd: v3.6.17
kubernetes: [{version: v1.34.3, nodeImage: node}]
rollouts: [{version: v1.10.1, chart: {repo: "https://charts.example", name: rollouts, version: 2.43.0}}]
gatewayAPI: [v1.6.3, v1.5.1]
providers:
  - {name: alpha, releases: [{version: 1.0.0, programs: {alpha: 1.0.0}}]}
  - {name: beta, releases: [{version: 2.0.0, programs: {beta: 2.0.0}}]}
cells:
  - {provider: alpha, required: true}
  - {provider: beta, required: true}
  - {provider: alpha, gatewayAPI: v1.5.1, channel: standard, serial: true, focus: core}
  - {provider: beta, version: latest}
`

// What every made-up result is about.
var (
	Plugin  = strings.Repeat("a", 64)
	Harness = strings.Repeat("b", 64)
	Specs   = []string{"canary", "mirror"}
	Now     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
)

// Matrix parses MatrixYAML.
func Matrix(t *testing.T) (*matrix.Matrix, []matrix.Cell) {
	t.Helper()
	m, err := matrix.Parse("matrix.yaml", []byte(MatrixYAML))
	if err != nil {
		t.Fatal(err)
	}
	cells, err := m.Cells()
	if err != nil {
		t.Fatal(err)
	}
	return m, cells
}

// Passing returns a complete, passing result for a cell. Its first spec is a core one, with traffic.
func Passing(cell matrix.Cell) *result.Result {
	canary := result.Spec{
		ID: Specs[0], Title: "moves traffic and takes it back", Topic: "Canary", Labels: []string{result.CoreLabel},
		Outcome: result.Pass, Seconds: 4,
		Transitions: []result.Transition{
			{Name: "weight 20", At: 1, Requested: 0.2, Measured: 0.21, Low: 0.19, High: 0.23, Answers: 3000, MovedSeconds: new(0.5)},
			{Name: "abort", At: 3, Abort: true, Answers: 1000, MovedSeconds: new(0.25), LastCanarySeconds: new(0.2)},
		},
		Timeline: []result.Tick{
			{At: 0, Answers: 50}, {At: 1, Requested: 0.2, Answers: 50, Canary: 5},
			{At: 2, Requested: 0.2, Answers: 50, Canary: 10}, {At: 3, Answers: 50},
		},
		Probes: []result.Probe{{Name: "route", Requests: 200}, {Name: "other host", Neighbour: true, Requests: 100}},
	}
	return &result.Result{
		Cell: cell, Cluster: "embedded", Focus: cell.Focus, PluginSHA256: Plugin, HarnessDigest: Harness,
		Components: []result.Component{{Name: cell.Provider, Version: cell.Release.Version}},
		Command:    "trueweight run " + strings.Join(cell.Flags(), " "),
		Started:    Now, Finished: Now.Add(time.Minute),
		Specs: []result.Spec{canary, {ID: Specs[1], Title: "copies requests", Topic: "Mirror", Outcome: result.Pass}},
	}
}

// Fail makes a result's first spec fail, and returns the result.
func Fail(r *result.Result) *result.Result {
	r.Specs[0].Outcome = result.Fail
	r.Specs[0].Failures = []result.Failure{{Check: "share", Message: "wanted 20%, saw 50%"}}
	return r
}
