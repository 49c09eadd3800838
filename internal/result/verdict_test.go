package result_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/result/resulttest"
)

type (
	issues   = []matrix.KnownIssue
	failures = []result.Failure
)

func ran(failed ...result.Failure) result.Spec {
	return result.Spec{ID: "s", Labels: []string{"s", "topic-t"}, Outcome: result.Pass, Failures: failed}
}

func TestKnownIssues(t *testing.T) {
	split := matrix.KnownIssue{Spec: "s", Check: "split", Reason: "rounding"}
	bounded := matrix.KnownIssue{Spec: "s", Check: "split", Reason: "rounding", CanaryPercent: &matrix.Percents{Min: 3, Max: 20}}
	blip := matrix.KnownIssue{Spec: "s", Check: "failed-requests", Reason: "a gap", Intermittent: true, AtMost: 10}
	share := func(measured float64) failures { return failures{{Check: "split", Measured: &measured}} }
	lost := func(requests int) failures { return failures{{Check: "failed-requests", Requests: requests}} }
	for name, tc := range map[string]struct {
		issues issues
		failed failures
		want   result.Outcome
	}{
		"declared":               {issues{split}, share(1), result.KnownIssue},
		"another check too":      {issues{split}, append(share(1), lost(1)...), result.Fail},
		"another spec's":         {issues{{Spec: "t", Check: "split"}}, share(1), result.Fail},
		"one of several specs":   {issues{{Specs: []string{"t", "s"}, Check: "split", Reason: "r"}}, share(1), result.KnownIssue},
		"by label":               {issues{{Label: "topic-t", Check: "split", Reason: "r"}}, share(1), result.KnownIssue},
		"outside a filter":       {issues{{Label: "topic-t && !s", Check: "split"}}, share(1), result.Fail},
		"cured":                  {issues{split}, nil, result.Fail},
		"one of two cured":       {issues{split, blip}, lost(1), result.Fail},
		"intermittent, passing":  {issues{blip}, nil, result.Pass},
		"at its limit":           {issues{blip}, lost(10), result.KnownIssue},
		"over its limit":         {issues{blip}, lost(11), result.Fail},
		"a limit and no count":   {issues{blip}, lost(0), result.Fail},
		"at its upper bound":     {issues{bounded}, share(0.2), result.KnownIssue},
		"at its lower bound":     {issues{bounded}, share(0.03), result.KnownIssue},
		"everyone on the canary": {issues{bounded}, share(1), result.Fail},
		"nobody on the canary":   {issues{bounded}, share(0), result.Fail},
		"bounds and no share":    {issues{bounded}, failures{{Check: "split"}}, result.Fail},
		"a crash":                {issues{{Spec: "s", Check: "worker"}}, failures{{Check: "worker"}}, result.Inconclusive},
		"a failed set-up":        {issues{{Spec: "s", Check: "setup"}}, failures{{Check: "setup"}}, result.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			g, cell := NewWithT(t), matrix.Cell{KnownIssues: tc.issues}
			spec := ran(tc.failed...).Judge(cell, nil)
			g.Expect(spec.Outcome).To(Equal(tc.want))
			explained := spec.Reason != ""
			g.Expect(explained).To(Equal(tc.want == result.KnownIssue || tc.want == result.Inconclusive), spec.Reason)
			g.Expect(spec.Declared(cell)).To(Equal(tc.want == result.KnownIssue))
		})
	}
}

func TestOnlyWhatADisturbanceExplainsIsInconclusive(t *testing.T) {
	at := func(seconds time.Duration) time.Time { return resulttest.Now.Add(seconds * time.Second) }
	lost := func(from, until time.Duration) result.Failure {
		return result.Failure{Check: "failed-requests", From: at(from), Until: at(until)}
	}
	stall := []result.Disturbance{{Cause: "the machine stalled", From: at(10), Until: at(30)}}
	death := []result.Disturbance{{Cause: "etcd ended", From: at(10)}}
	coverage, written := result.Failure{Check: "coverage"}, result.Failure{Check: "neighbour-objects"}
	for name, tc := range map[string]struct {
		disturbances []result.Disturbance
		failed       failures
		want         result.Outcome
		reason       string
	}{
		"a busy machine":             {nil, failures{coverage}, result.Inconclusive, "busy machine"},
		"busy, and a real failure":   {nil, failures{coverage, lost(1, 2)}, result.Fail, ""},
		"a stall that harmed none":   {stall, nil, result.Pass, ""},
		"timeouts in a stall":        {stall, failures{coverage, lost(12, 25)}, result.Inconclusive, "the machine stalled"},
		"an outage before the stall": {stall, failures{coverage, lost(9, 25)}, result.Fail, ""},
		"an outage that outlasts it": {stall, failures{coverage, lost(12, 31)}, result.Fail, ""},
		"after a death":              {death, failures{lost(11, 99)}, result.Inconclusive, "etcd ended"},
		"before a death":             {death, failures{lost(1, 2), lost(11, 99)}, result.Fail, ""},
		"a wrong write, and a death": {death, failures{written, lost(11, 99)}, result.Fail, ""},
	} {
		t.Run(name, func(t *testing.T) {
			spec := ran(tc.failed...).Judge(matrix.Cell{}, tc.disturbances)
			NewWithT(t).Expect(spec).To(And(HaveField("Outcome", tc.want), HaveField("Reason", ContainSubstring(tc.reason))))
		})
	}
}

func TestRequiredCellMustSupportCore(t *testing.T) {
	spec := result.Spec{Outcome: result.Unsupported, Labels: []string{result.CoreLabel}}
	NewWithT(t).Expect(spec.Judge(matrix.Cell{Required: true}, nil).Outcome).To(Equal(result.Fail))
	NewWithT(t).Expect(spec.Judge(matrix.Cell{}, nil).Outcome).To(Equal(result.Unsupported))
}
