package framework

import (
	"fmt"
	"slices"
	"time"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/traffic"
)

// request is a canary share that the default route was asked for.
type request struct {
	at    time.Time
	share float64
}

func (p *Probe) recordTransition(cause action, moved time.Time, want, seen traffic.Split) {
	e, canary := p.env, ""
	if p.app != nil {
		canary = p.app.canary
	}
	t := result.Transition{
		Name: cause.name, At: e.seconds(cause.at), Abort: cause.back,
		Requested: want.Share(canary), Measured: seen.Share(canary), Answers: int(seen.Total()),
	}
	t.Low, t.High = seen.Interval(canary)
	since := func(at time.Time) *float64 { return new(at.Sub(cause.at).Round(time.Millisecond).Seconds()) }
	if !moved.IsZero() {
		t.MovedSeconds = since(moved)
	}
	if cause.back {
		t.LastCanarySeconds = since(cause.at)
	}
	for _, record := range p.Records() {
		if record.At.Before(cause.at) {
			continue
		}
		if p.failed(record) {
			t.FailedRequests++
		}
		if cause.back && record.Who == canary {
			t.LastCanarySeconds = since(record.At)
		}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if p == e.App.Route.Probe {
		e.requests = append(e.requests, request{cause.at, t.Requested})
	} else {
		t.Name += " (" + p.Name + ")"
	}
	e.result.Transitions = append(e.result.Transitions, t)
}

// during places a moment in the spec.
func (e *Env) during(at time.Time) string {
	for _, a := range slices.Backward(e.actions) {
		if a.at.Before(at) {
			return fmt.Sprintf("%.1f s after %q", at.Sub(a.at).Seconds(), a.name)
		}
	}
	return "before any action"
}

// summarise draws the timeline: the default route's answers, and every probe's failures.
func (e *Env) summarise() {
	main := e.App.Route.Probe
	if main.traffic == nil {
		return
	}
	origin := e.started.Add(main.began.Sub(e.started).Truncate(time.Second))
	var ticks []result.Tick
	tick := func(at time.Time) *result.Tick {
		i := max(0, int(at.Sub(origin)/time.Second))
		for len(ticks) <= i {
			from := origin.Add(time.Duration(len(ticks)) * time.Second)
			ticks = append(ticks, result.Tick{At: e.seconds(from), Requested: e.requestedAt(from.Add(time.Second))})
		}
		return &ticks[i]
	}
	for _, probe := range e.probes {
		for _, record := range probe.Records() {
			switch t := tick(record.At); {
			case probe.failed(record) && probe.app == nil:
				t.NeighbourFailed++
			case probe.failed(record):
				t.Failed++
			case probe == main && record.Err == nil:
				t.Answers++
				if record.Who == e.canaryAt(record.At) {
					t.Canary++
				}
			}
		}
	}
	e.result.Timeline = ticks
}

func (e *Env) requestedAt(at time.Time) float64 {
	for _, r := range slices.Backward(e.requests) {
		if r.at.Before(at) {
			return r.share
		}
	}
	return 0
}

func (e *Env) canaryAt(at time.Time) string {
	for _, a := range slices.Backward(e.actions) {
		if a.app == e.App && a.at.Before(at) {
			return a.canary
		}
	}
	return ""
}
