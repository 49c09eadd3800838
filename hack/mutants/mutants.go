package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

// mutant pairs a mutation of plugin/internal/mutant with the failure that must catch it.
type mutant struct {
	name, spec, check string
	// sign is a part of the failure's message, which tells this fault from others that the check finds.
	sign string
}

// rounds lists the mutants that share a cluster. No two of one round have the same spec.
var rounds = [][]mutant{
	{
		{"weight-off", "canary", "split", "wanted v1 80%, v2 20%"},
		{"one-percent-left", "abort", "split", "wanted v1 100%"},
		{"abort-ignored", "failed-analysis", "split", "wanted v1 100%"},
		{"neighbour-route-edited", "rollback-mid-canary", "neighbour-objects", "wanted no write to route"},
		{"neighbour-rule-deleted", "third-revision", "neighbour-objects", "to keep the rule"},
		{"header-rule-leaked", "abort-header-step-first", "split", "testers after abort"},
		{"step-left", "rollback-after-promotion", "rollout-state", "while its traffic was judged"},
		{"nothing-done", "canary-gets-no-traffic", "split", "wanted v1 90%, v2 10%"},
		{"clients-drift", "sticky-by-header", "client-share", "wanted 10% of the regular clients"},
		{"pins-outlive-abort", "sticky-by-cookie", "client-share", "wanted 0% of the regular clients"},
	},
	{
		{"all-before-a-step", "rollback-after-promotion", "transition-weights", "from 0% to 20% for Service app-canary; saw 100%"},
		{"all-after-an-abort", "abort", "transition-weights", "to 0% for Service app-canary; saw 100%"},
		{"annotation-left", "rollback-mid-canary", "leftovers", "the annotations example.com/canary"},
		{"all-by-a-second-rule", "canary", "transition-traffic", "wanted at most 50% for v2"},
		{"dip-between-steps", "canary-gets-no-traffic", "transition-weights", "from 10% to 100% for Service app-canary; saw 0%"},
		{"abort-relapses", "failed-analysis", "transition-weights", "from 0% to 0% for Service app-canary; saw 10%"},
		{"header-rule-relapses", "abort-header-step-first", "transition-weights", "to return to route"},
		{"rules-swapped", "third-revision", "neighbour-objects", "the order of its rules"},
		{"other-routes-ignored", "several-routes", "split", "HTTPRoute second"},
		{"timeout-dropped", "header-fidelity", "kept-fields", "the same timeout"},
		{"edits-overwritten", "second-writer", "neighbour-objects", "to keep the rule"},
		{"unknown-fields-dropped", "unknown-fields", "kept-fields", "no futureField"},
	},
	// These have the machine to themselves, since a busy one would put their lateness in doubt.
	{
		{"slow-abort", "abort", "promptness", `wanted "abort" to reach clients`},
		{"slow-rollback", "rollback-mid-canary", "promptness", `wanted "roll back to v1" to reach clients`},
		{"slow-header-removal", "header-lifecycle", "promptness", `wanted "promote (group a)" to reach clients`},
	},
	// Beside other specs' changes, a gateway that batches them might never serve the broken route.
	{{"brief-outage", "canary", "failed-requests", `after "promote"`}},
}

// caught reports whether the run caught the mutant, and what it saw.
func (m mutant) caught(run *result.Result) (bool, string) {
	spec := find(run, m.spec)
	i := slices.IndexFunc(spec.Failures, func(f outcome.Failure) bool { return f.Check == m.check && strings.Contains(f.Message, m.sign) })
	if spec.Outcome != outcome.Fail || i < 0 {
		return false, fmt.Sprintf("wanted %s to fail with %q; saw %s", m.check, m.sign, describe(spec))
	}
	return true, m.check + ": " + spec.Failures[i].Message
}

// find returns what a run observed of a spec.
func find(run *result.Result, id string) outcome.Spec {
	i := slices.IndexFunc(run.Specs, func(spec outcome.Spec) bool { return spec.ID == id })
	if i < 0 {
		return outcome.Spec{ID: id, Outcome: outcome.NotRun, Reason: run.NotRun}
	}
	return run.Specs[i]
}

func describe(spec outcome.Spec) string {
	text := strings.TrimSpace(string(spec.Outcome) + " " + spec.Reason)
	for _, failure := range spec.Failures {
		text += fmt.Sprintf("; %s: %s", failure.Check, failure.Message)
	}
	return text
}

// specsOf returns the specs of some mutants, each once.
func specsOf(mutants []mutant) []string {
	var specs []string
	for _, m := range mutants {
		specs = append(specs, m.spec)
	}
	slices.Sort(specs)
	return slices.Compact(specs)
}
