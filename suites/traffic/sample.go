package traffic

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// Waiting may take seconds, so it is paced; a sample has a known size, and is not.
	waitPause = 12 * time.Millisecond
	// A share below this takes so many answers to show that its wait is not paced either.
	smallShare = 0.05

	sampleSenders = 8
	// A UDP session outlasts its one request, and a gateway holds only so many. This keeps to 320 new ones a second.
	udpPause   = 25 * time.Millisecond
	sampleTime = 3 * time.Minute
	// A sample gives up on a route that is down.
	sampleFailures = 100
)

// AwaitSplit waits until the answers have changed from one split to another, and returns when they did.
// It looks back as far as since.
func (p *Probe) AwaitSplit(ctx context.Context, since time.Time, from, to Split, bound time.Duration) (time.Time, error) {
	c := change{from: from, to: to}
	// Earlier records tell when the split changed, but only new requests can show that it still holds.
	for _, record := range p.Records() {
		if !record.At.Before(since) {
			c.add(record)
		}
	}
	bounded, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	pause := waitPause
	if min(from.smallest(), to.smallest()) < smallShare {
		pause = 0
	}
	if !p.sendUntil(bounded, 1, pause, c.add) {
		return time.Time{}, fmt.Errorf("the split did not appear within %s", bound)
	}
	return c.since, nil
}

// Sample judges one fresh sample. The probe's steady requests are part of it: they take turns on the same
// balancer, so leaving them out could tilt it. The verdict stays Undecided if there were too few answers.
func (p *Probe) Sample(ctx context.Context, want Split) *Judge {
	judge := NewJudge(want, p.client.request.Protocol.Tolerance())
	bounded, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	failures, pause := 0, time.Duration(0)
	if p.client.request.Protocol == UDP {
		pause = udpPause
	}
	p.sendUntil(bounded, sampleSenders, pause, func(record Record) bool {
		if record.Err != nil {
			failures++
			return failures >= sampleFailures
		}
		return judge.Add(record.Who) != Undecided
	})
	return judge
}

// sendUntil sends extra requests until enough returns true, or the context ends. It passes enough the record of
// every request sent from now on, and reports whether it returned true.
func (p *Probe) sendUntil(ctx context.Context, senders int, pause time.Duration, enough func(Record) bool) bool {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	started, done := time.Now(), false
	p.setObserver(func(record Record) {
		if !done && !record.At.Before(started) && enough(record) {
			done = true
			stop()
		}
	})
	var group sync.WaitGroup
	for range senders {
		group.Go(func() {
			for ctx.Err() == nil {
				p.send(ctx, false, true)
				time.Sleep(pause)
			}
		})
	}
	group.Wait()
	p.setObserver(nil)
	return done
}

func (p *Probe) setObserver(observe func(Record)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.observe = observe
}
