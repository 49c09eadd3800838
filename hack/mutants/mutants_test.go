package main

import (
	"slices"
	"testing"

	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/result"
)

func TestOnlyTheExpectedFailureIsACatch(t *testing.T) {
	m := mutant{"abort-ignored", "abort", "split", "after abort"}
	expected := result.Failure{Check: "split", Message: "app after abort: wanted v1 100%"}
	other := result.Failure{Check: "setup", Message: "after abort"}
	ran := func(id string, outcome result.Outcome, failures ...result.Failure) result.Result {
		return result.Result{Specs: []result.Spec{{ID: id, Outcome: outcome, Failures: failures}}}
	}
	for name, c := range map[string]struct {
		run  result.Result
		want bool
	}{
		"the expected failure": {ran("abort", result.Fail, expected), true},
		"among others":         {ran("abort", result.Fail, other, expected), true},
		"a pass":               {ran("abort", result.Pass), false},
		"another check":        {ran("abort", result.Fail, other), false},
		"another moment":       {ran("abort", result.Fail, result.Failure{Check: "split", Message: "app after deploy v2"}), false},
		"another spec":         {ran("canary", result.Fail, expected), false},
		"a known issue":        {ran("abort", result.KnownIssue, expected), false},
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
			if !slices.Contains(runner.IDs(), id) {
				t.Errorf("no spec is named %q", id)
			}
		}
	}
}
