package verdict

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trueweight/trueweight/suites/outcome"
	"github.com/trueweight/trueweight/suites/traffic"
)

// The checks on background traffic. Package framework says what each means.
const (
	FailedRequests    = "failed-requests"
	NeighbourRequests = "neighbour-requests"
	HeaderRequests    = "header-requests"
	WrongBackend      = "wrong-backend"
	Coverage          = "coverage"
)

// Probe is the background traffic that went to one destination.
type Probe struct {
	Name string
	// Main marks the default route's probe, Neighbour one that no Rollout may affect, and ByHeader one whose
	// requests carry a header to be routed by.
	Main, Neighbour, ByHeader bool
	Began                     time.Time
	// Records have been through the probe's traffic.Expectations.
	Records []traffic.Record
}

// Judge returns a probe's totals, a failure for each check that its requests broke, and one for the first
// transition that it did not cover.
func (t Timeline) Judge(p Probe, ended time.Time) (outcome.Probe, []outcome.Failure) {
	totals := outcome.Probe{Name: p.Name, Neighbour: p.Neighbour, Check: p.checkOf(traffic.Record{}), Requests: len(p.Records)}
	byCheck := map[string][]traffic.Record{}
	for _, record := range p.Records {
		if record.Failed() {
			check := p.checkOf(record)
			byCheck[check] = append(byCheck[check], record)
			totals.Failed++
		} else if record.Excused {
			totals.Excused++
		}
	}
	var failures []outcome.Failure
	for _, check := range slices.Sorted(maps.Keys(byCheck)) {
		failed := byCheck[check]
		first, last := failed[0], failed[len(failed)-1]
		byEnd := func(a, b traffic.Record) int { return a.Done.Compare(b.Done) }
		from, until := slices.MinFunc(failed, byEnd).Done.UTC(), slices.MaxFunc(failed, byEnd).Done.UTC()
		failures = append(failures, outcome.Failure{Check: check, Requests: len(failed), From: from, Until: until, Message: fmt.Sprintf(
			"%s: wanted no failed request; saw %d of %d, from %.1f s (%s) to %.1f s; the first: %v",
			p.Name, len(failed), totals.Requests, t.Seconds(first.At), t.describe(first.At), t.Seconds(last.At), first.Err)})
	}
	if err := t.covered(p, ended); err != nil {
		failures = append(failures, outcome.Failure{Check: Coverage, Message: err.Error()})
	}
	return totals, failures
}

func (p Probe) checkOf(failed traffic.Record) string {
	switch {
	case errors.Is(failed.Err, traffic.ErrWrongBackend):
		return WrongBackend
	case p.Neighbour:
		return NeighbourRequests
	case p.ByHeader:
		return HeaderRequests
	}
	return FailedRequests
}

func (t Timeline) covered(p Probe, ended time.Time) error {
	for i, a := range t.Actions {
		until := ended
		if i+1 < len(t.Actions) {
			until = t.Actions[i+1].At
		}
		if err := traffic.Covered(p.Records, a.At, until); err != nil && a.At.After(p.Began) {
			return fmt.Errorf("%s did not cover %q: %w", p.Name, a.Name, err)
		}
	}
	return nil
}
