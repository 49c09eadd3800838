package traffic

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/trueweight/trueweight/suites/backend"
)

const (
	// ProbeInterval is the time between two steady requests.
	ProbeInterval = time.Second / 22
	freshEvery    = 8
	// A probe that falls further behind than this skips the requests that it missed, so that the gap can be seen.
	maxDelay = 400 * time.Millisecond

	// Covered asks for this many requests a second, and no longer gap between two.
	coverRate = 20
	coverGap  = 2 * time.Second
)

// Record is the outcome of one request.
type Record struct {
	// At is when it was sent, and Done when it was answered or failed.
	At, Done time.Time
	// Who answered, unless it failed with Err.
	Who string
	Err error
	// Extra marks a request sent for a sample, on top of the steady ones.
	Extra bool
	// Excused marks an error in a window in which the spec allowed them. Expectations sets it.
	Excused bool
}

// Failed reports whether the request counts against the spec.
func (r Record) Failed() bool { return r.Err != nil && !r.Excused }

// Identify names the sender of an answer, or says why it should not have been the one to answer.
type Identify func(backend.Answer) (string, error)

// Probe sends one request again and again, and records every outcome.
type Probe struct {
	client   *Client
	identify Identify

	mu      sync.Mutex
	records []Record
	// observe, if set, sees each new record.
	observe func(Record)
}

// NewProbe returns a probe that has not started.
func NewProbe(request Request, identify Identify) *Probe {
	return &Probe{client: NewClient(request), identify: identify}
}

// Run sends steady requests until the context ends, and returns once the last has finished.
// It does not wait for one answer before the next request, so a hanging gateway is asked as often as a healthy one.
func (p *Probe) Run(ctx context.Context) {
	var requests sync.WaitGroup
	defer p.client.Close()
	defer requests.Wait()
	// All probes tick together, even across processes: a gateway serves a batch far more cheaply than a trickle.
	due := time.Now().Truncate(ProbeInterval)
	for n := rand.N(freshEvery); ctx.Err() == nil; n++ {
		requests.Go(func() { p.send(ctx, n%freshEvery == 0, false) })
		if due = due.Add(ProbeInterval); time.Since(due) > maxDelay {
			due = time.Now().Truncate(ProbeInterval)
		}
		// The jitter shuffles the batch, so that probes which share a round-robin balancer do not fall into step with it.
		time.Sleep(time.Until(due.Add(rand.N(200 * time.Microsecond))))
	}
}

func (p *Probe) send(ctx context.Context, fresh, extra bool) {
	record := Record{At: time.Now(), Extra: extra}
	// Stopping a probe must not fail the requests that are under way.
	answer, err := p.client.Do(context.WithoutCancel(ctx), fresh)
	if err == nil {
		record.Who, err = p.identify(answer)
	}
	record.Err, record.Done = err, time.Now()

	p.mu.Lock()
	defer p.mu.Unlock()
	p.records = append(p.records, record)
	if p.observe != nil {
		p.observe(record)
	}
}

// Records returns the finished requests, in the order in which they were sent.
func (p *Probe) Records() []Record {
	p.mu.Lock()
	records := slices.Clone(p.records)
	p.mu.Unlock()
	slices.SortStableFunc(records, func(a, b Record) int { return a.At.Compare(b.At) })
	return records
}

// Covered returns an error unless steady requests were sent all through a stretch of time. The records are in order.
func Covered(records []Record, from, to time.Time) error {
	sent, last, gap := 0, from, time.Duration(0)
	for _, record := range records {
		if !record.Extra && !record.At.Before(from) && record.At.Before(to) {
			sent++
			gap, last = max(gap, record.At.Sub(last)), record.At
		}
	}
	if gap = max(gap, to.Sub(last)); gap > coverGap {
		return fmt.Errorf("wanted no pause over %s between requests, saw %.1fs", coverGap, gap.Seconds())
	}
	// Requests that are due at the very end may be sent just after it.
	if length := to.Sub(from); sent < int((length-maxDelay).Seconds()*coverRate) {
		return fmt.Errorf("wanted %d requests a second, saw %d in %.1fs", coverRate, sent, length.Seconds())
	}
	return nil
}
