package verdict

import (
	"fmt"
	"time"

	"github.com/trueweight/trueweight/suites/outcome"
	"github.com/trueweight/trueweight/suites/traffic"
)

// Promptness is the check on how long a change takes to reach clients.
const Promptness = "promptness"

const (
	// Margin is what a change may take beyond a plain edit of a route.
	Margin = 5 * time.Second
	// A change passes through fewer requests than this, one after another, on its way from a Rollout to a proxy.
	requestsPerChange = 20
)

// Change is something that must reach clients promptly.
type Change struct {
	Name          string
	Asked, Served time.Time
	// PlainEdit is the gateway's own delay. It is zero if that could not be measured.
	PlainEdit time.Duration
}

// Limit is how long the change may take.
func (c Change) Limit() time.Duration { return c.PlainEdit + Margin }

// Late returns the failure of a change that took too long. The probes show how slow the machine was meanwhile, and a
// failure that this can explain is in doubt.
func (c Change) Late(probes []Probe) (failure outcome.Failure, late bool) {
	took, slowest := c.Served.Sub(c.Asked), c.slowestRequest(probes)
	failure = outcome.Failure{Check: Promptness, Message: fmt.Sprintf("wanted %s to reach clients within %.1f s, as a plain edit of a route takes %.1f s; saw %.1f s",
		c.Name, c.Limit().Seconds(), c.PlainEdit.Seconds(), took.Seconds())}
	failure.From, failure.Until = c.Asked.Add(c.Limit()).UTC(), c.Served.UTC()
	switch {
	case c.PlainEdit == 0:
		failure.Doubt = "the gateway's own delay could not be measured"
	case took <= c.Limit()+requestsPerChange*slowest:
		failure.Doubt = fmt.Sprintf("the machine was so busy that a request took %.1f s", slowest.Seconds())
	}
	return failure, took > c.Limit()
}

// slowestRequest also counts how late a request was sent, since none may be under way when a machine stalls.
func (c Change) slowestRequest(probes []Probe) (slowest time.Duration) {
	for _, probe := range probes {
		for i, record := range probe.Records {
			previous := probe.Records[max(0, i-1)]
			if record.Done.After(c.Asked) && previous.At.Before(c.Served) {
				slowest = max(slowest, record.Done.Sub(record.At), record.At.Sub(previous.At)-traffic.ProbeInterval)
			}
		}
	}
	return slowest
}
