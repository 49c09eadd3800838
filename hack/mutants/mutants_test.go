package main

import (
	"testing"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/outcome"
)

func TestOnlyTheExpectedFailureIsACatch(t *testing.T) {
	m := mutant{"abort-ignored", "abort", "split", "after abort"}
	expected := outcome.Failure{Check: "split", Message: "app after abort: wanted v1 100%"}
	other := outcome.Failure{Check: "setup", Message: "after abort"}
	ran := func(id string, o outcome.Outcome, failures ...outcome.Failure) result.Result {
		return result.Result{Specs: []outcome.Spec{{ID: id, Outcome: o, Failures: failures}}}
	}
	for name, c := range map[string]struct {
		run  result.Result
		want bool
	}{
		"the expected failure": {ran("abort", outcome.Fail, expected), true},
		"among others":         {ran("abort", outcome.Fail, other, expected), true},
		"a pass":               {ran("abort", outcome.Pass), false},
		"another check":        {ran("abort", outcome.Fail, other), false},
		"another moment":       {ran("abort", outcome.Fail, outcome.Failure{Check: "split", Message: "app after deploy v2"}), false},
		"another spec":         {ran("canary", outcome.Fail, expected), false},
		"a known issue":        {ran("abort", outcome.KnownIssue, expected), false},
		"no cluster":           {result.Result{NotRun: "etcd did not start"}, false},
	} {
		if got, seen := m.caught(&c.run); got != c.want {
			t.Errorf("%s: caught = %t (%s), want %t", name, got, seen, c.want)
		}
	}
}

func TestEachMutantHasASpecOfItsOwn(t *testing.T) {
	for _, mutants := range rounds {
		specs := specsOf(mutants)
		if len(specs) != len(mutants) {
			t.Errorf("%d mutants of one round share the specs %v", len(mutants), specs)
		}
		for _, id := range specs {
			if matrix.Suite(suites.All()).Index(id) < 0 {
				t.Errorf("no spec is named %q", id)
			}
		}
	}
}
