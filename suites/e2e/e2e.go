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
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/trueweight/trueweight/internal/run"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/outcome"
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

// KnownIssue declares that one check of some specs fails on the provider, as an entry in matrix.yaml does.
type KnownIssue = outcome.Issue

var inMain bool

// Main runs the package's tests. Call it first in TestMain: the test binary starts itself again as the embedded
// cluster and its Pods, and in those processes Main does not return.
func (s Suite) Main(m *testing.M) {
	run.Additions(s).RunAsChild()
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
	var plan *run.Plan
	err := run.InDir(moduleRoot(), func() error {
		flags, err := flagsFrom(os.Getenv, config.LabelFilter)
		if err != nil {
			return err
		}
		asked, err := run.Parse(flags...)
		if err == nil {
			plan, err = asked.Plan(t.Context(), run.Additions(s), nil, os.Stdout)
		}
		return err
	})
	if err != nil {
		run.Refuse(t, err)
		return
	}
	plan.RunSpecs(t.Context(), t, config)
}

// moduleRoot is where relative paths start. A test runs in its package's folder, wherever the user stood.
func moduleRoot() string {
	for dir, _ := os.Getwd(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return "."
}

// preventCaching keeps `go test` from repeating an earlier pass without a run. It caches a result only if it can read
// the log of the files that the test opened.
func preventCaching() {
	if log := flag.Lookup("test.testlogfile"); log != nil && log.Value.String() != "" {
		_ = os.Remove(log.Value.String())
	}
}
