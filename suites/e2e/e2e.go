// Package e2e runs the Trueweight specs from `go test` or `ginkgo`, in this module or in another:
//
//	var suite = e2e.Suite{Provider: acme.Provider{}, Releases: releases, Specs: specs}
//
//	func TestMain(m *testing.M) { suite.Main(m) }
//	func TestE2E(t *testing.T)  { suite.Run(t) }
//
// The variables of `make e2e`, such as CLUSTER and FOCUS, are read from the environment, and their paths are relative
// to the module's root. The `ginkgo` command passes its flags only to a package with a test file that imports Ginkgo.
package e2e

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/cli"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites"
)

// Suite is Trueweight's specs and providers, with any of your own. The zero value adds none.
type Suite struct {
	// Specs run besides those of suites.All.
	Specs []suites.Spec
	// Provider is tested unless PROVIDER names a built-in one.
	Provider providers.Provider
	// Releases are the provider's versions, newest first. PROVIDER_VERSION chooses one.
	Releases []providers.GatewayRelease
	// KnownIssues are the provider's own faults.
	KnownIssues []KnownIssue
}

// KnownIssue declares that one check of one spec fails on the provider, as an entry in matrix.yaml does.
// The spec then counts as a known issue while the check fails, and as a failure once it holds.
type KnownIssue struct {
	Spec, Check, Reason string
	// Label, a label or a label filter, names several specs in place of Spec.
	Label string
	// Intermittent lets the check hold.
	Intermittent bool
	// AtMost is how many of one probe's requests may fail. 0 is no limit.
	AtMost int
	// CanaryPercent bounds the wrong splits that it excuses. Nil is no limit.
	CanaryPercent *Percents
}

// Percents is an inclusive range, with the fields Min and Max from 0 to 100.
type Percents = matrix.Percents

func (s Suite) additions() cli.Additions {
	a := cli.Additions{Specs: s.Specs, Provider: s.Provider, Releases: s.Releases}
	for _, issue := range s.KnownIssues {
		a.KnownIssues = append(a.KnownIssues, matrix.KnownIssue{
			Spec: issue.Spec, Check: issue.Check, Reason: issue.Reason, Intermittent: issue.Intermittent, AtMost: issue.AtMost,
			Label: issue.Label, CanaryPercent: issue.CanaryPercent,
		})
	}
	return a
}

var inMain bool

// Main runs the package's tests. Call it first in TestMain: the test binary starts itself again to own the cluster
// and to serve as its Pods, and in those processes Main does not return.
func (s Suite) Main(m *testing.M) {
	a := s.additions()
	runner.ActAsGinkgo(a.SuiteOf)
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(int(a.Main(os.Args[1:], os.Stdout, os.Stderr)))
	}
	inMain = true
	m.Run()
}

// Requested reports whether the user asked for the specs: by the `ginkgo` command, a -ginkgo flag, CLUSTER or ATTACH.
// A test that skips otherwise keeps `go test ./...` free of clusters.
func Requested() bool {
	requested := os.Getenv("CLUSTER") != "" || os.Getenv("ATTACH") != ""
	flag.Visit(func(f *flag.Flag) { requested = requested || strings.HasPrefix(f.Name, "ginkgo.") })
	return requested
}

// Run creates the cluster, runs the specs as a Ginkgo suite, and writes the result file. Call it once.
func (s Suite) Run(t *testing.T) {
	if !inMain {
		t.Fatal("e2e.Suite.Run needs this in its package: func TestMain(m *testing.M) { suite.Main(m) }")
	}
	preventCaching()
	config, _ := ginkgo.GinkgoConfiguration()
	if deadline, ok := t.Deadline(); ok {
		// At its own deadline `go test` panics, and no spec would clean up.
		config.Timeout = min(config.Timeout, time.Until(deadline)*9/10)
		t.Logf("the specs stop after %s; give go test -timeout 0 for a longer run", config.Timeout.Round(time.Second))
	}
	a := s.additions()
	run, err := newRun(t.Context(), a, config.LabelFilter)
	if err != nil {
		runner.Refuse(t, err)
		return
	}
	tree := runner.Tree{Suite: a.Suite(), Focus: run.focus, Serial: run.serial, Open: run.start, Close: run.awaitResult}
	tree.Run(t, config)
	if err := run.end(t.Context()); err != nil {
		t.Error(err)
	}
}

// preventCaching keeps `go test` from repeating an earlier pass without a run. It caches a result only if it can read
// the log of the files that the test opened.
func preventCaching() {
	if log := flag.Lookup("test.testlogfile"); log != nil && log.Value.String() != "" {
		_ = os.Remove(log.Value.String())
	}
}
