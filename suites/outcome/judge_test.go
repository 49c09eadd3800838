package outcome_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/suites/outcome"
)

type (
	issues   = []outcome.Issue
	failures = []outcome.Failure
)

func ran(failed ...outcome.Failure) outcome.Spec {
	return outcome.Spec{ID: "s", Labels: []string{"s", "topic-t"}, Outcome: outcome.Pass, Failures: failed}
}

func TestKnownIssues(t *testing.T) {
	split := outcome.Issue{Spec: "s", Check: "split", Reason: "rounding"}
	bounded := outcome.Issue{Spec: "s", Check: "split", Reason: "rounding", CanaryPercent: &outcome.Percents{Min: 3, Max: 20}}
	blip := outcome.Issue{Spec: "s", Check: "failed-requests", Reason: "a gap", Intermittent: true, AtMost: 10}
	share := func(measured float64) failures { return failures{{Check: "split", Measured: &measured}} }
	lost := func(requests int) failures { return failures{{Check: "failed-requests", Requests: requests}} }
	for name, tc := range map[string]struct {
		issues issues
		failed failures
		want   outcome.Outcome
	}{
		"declared":               {issues{split}, share(1), outcome.KnownIssue},
		"another check too":      {issues{split}, append(share(1), lost(1)...), outcome.Fail},
		"another spec's":         {issues{{Spec: "t", Check: "split"}}, share(1), outcome.Fail},
		"one of several specs":   {issues{{Specs: []string{"t", "s"}, Check: "split", Reason: "r"}}, share(1), outcome.KnownIssue},
		"by label":               {issues{{Label: "topic-t", Check: "split", Reason: "r"}}, share(1), outcome.KnownIssue},
		"outside a filter":       {issues{{Label: "topic-t && !s", Check: "split"}}, share(1), outcome.Fail},
		"cured":                  {issues{split}, nil, outcome.Fail},
		"one of two cured":       {issues{split, blip}, lost(1), outcome.Fail},
		"intermittent, passing":  {issues{blip}, nil, outcome.Pass},
		"at its limit":           {issues{blip}, lost(10), outcome.KnownIssue},
		"over its limit":         {issues{blip}, lost(11), outcome.Fail},
		"a limit and no count":   {issues{blip}, lost(0), outcome.Fail},
		"at its upper bound":     {issues{bounded}, share(0.2), outcome.KnownIssue},
		"at its lower bound":     {issues{bounded}, share(0.03), outcome.KnownIssue},
		"everyone on the canary": {issues{bounded}, share(1), outcome.Fail},
		"nobody on the canary":   {issues{bounded}, share(0), outcome.Fail},
		"bounds and no share":    {issues{bounded}, failures{{Check: "split"}}, outcome.Fail},
		"a crash":                {issues{{Spec: "s", Check: "worker"}}, failures{{Check: "worker"}}, outcome.Inconclusive},
		"a failed set-up":        {issues{{Spec: "s", Check: "setup"}}, failures{{Check: "setup"}}, outcome.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			spec := ran(tc.failed...).Judge(tc.issues, false, nil)
			g.Expect(spec.Outcome).To(Equal(tc.want))
			explained := spec.Reason != ""
			g.Expect(explained).To(Equal(tc.want == outcome.KnownIssue || tc.want == outcome.Inconclusive), spec.Reason)
			g.Expect(spec.Declared(tc.issues)).To(Equal(tc.want == outcome.KnownIssue))
		})
	}
}

func TestOnlyWhatADisturbanceExplainsIsInconclusive(t *testing.T) {
	at := func(seconds time.Duration) time.Time { return fixtures.Now.Add(seconds * time.Second) }
	lost := func(from, until time.Duration) outcome.Failure {
		return outcome.Failure{Check: "failed-requests", From: at(from), Until: at(until)}
	}
	stall := []outcome.Disturbance{{Cause: "the machine stalled", From: at(10), Until: at(30)}}
	death := []outcome.Disturbance{{Cause: "etcd ended", From: at(10)}}
	coverage, written := outcome.Failure{Check: "coverage"}, outcome.Failure{Check: "neighbour-objects"}
	for name, tc := range map[string]struct {
		disturbances []outcome.Disturbance
		failed       failures
		want         outcome.Outcome
		reason       string
	}{
		"a busy machine":             {nil, failures{coverage}, outcome.Inconclusive, "busy machine"},
		"busy, and a real failure":   {nil, failures{coverage, lost(1, 2)}, outcome.Fail, ""},
		"a stall that harmed none":   {stall, nil, outcome.Pass, ""},
		"timeouts in a stall":        {stall, failures{coverage, lost(12, 25)}, outcome.Inconclusive, "the machine stalled"},
		"an outage before the stall": {stall, failures{coverage, lost(9, 25)}, outcome.Fail, ""},
		"an outage that outlasts it": {stall, failures{coverage, lost(12, 31)}, outcome.Fail, ""},
		"after a death":              {death, failures{lost(11, 99)}, outcome.Inconclusive, "etcd ended"},
		"before a death":             {death, failures{lost(1, 2), lost(11, 99)}, outcome.Fail, ""},
		"a wrong write, and a death": {death, failures{written, lost(11, 99)}, outcome.Fail, ""},
	} {
		t.Run(name, func(t *testing.T) {
			spec := ran(tc.failed...).Judge(nil, false, tc.disturbances)
			NewWithT(t).Expect(spec).To(And(HaveField("Outcome", tc.want), HaveField("Reason", ContainSubstring(tc.reason))))
		})
	}
}

func TestRequiredCellMustSupportCore(t *testing.T) {
	spec := outcome.Spec{Outcome: outcome.Unsupported, Labels: []string{outcome.CoreLabel}}
	NewWithT(t).Expect(spec.Judge(nil, true, nil).Outcome).To(Equal(outcome.Fail))
	NewWithT(t).Expect(spec.Judge(nil, false, nil).Outcome).To(Equal(outcome.Unsupported))
}
