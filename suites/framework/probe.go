package framework

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/traffic"
)

// Probe is background traffic to one target. One failed request fails the spec, unless it was excused beforehand.
// A probe that is added before Start begins with it, and a later one at once.
type Probe struct {
	Name    string
	Request traffic.Request
	// Also names other apps that may answer, such as a third backend. A split lists them by name, not by revision.
	Also []string

	env *Env
	// app is nil for a neighbour.
	app     *App
	follows bool
	traffic *traffic.Probe
	began   time.Time

	// split is the last one judged, and pending the actions since then.
	split   traffic.Split
	pending []action
	phases  []phase
	excuses []excuse
}

var errWrongBackend = errors.New("wrong backend")

// phase says who may answer from a moment on. Nil means any revision.
type phase struct {
	from    time.Time
	allowed traffic.Split
}

// excuse is a window in which requests may fail. It is open while until is zero.
type excuse struct{ from, until time.Time }

// AddNeighbour adds traffic that the named app must answer, whatever any Rollout does.
func (e *Env) AddNeighbour(name string, request traffic.Request, app string) *Probe {
	return e.addProbe(&Probe{Name: name, Request: request, Also: []string{app}})
}

// Follow adds traffic that must follow the app's split. The App's Expect methods judge it.
func (a *App) Follow(name string, request traffic.Request) *Probe {
	probe := a.Watch(name, request)
	probe.follows = true
	return probe
}

// Watch adds traffic to the app that only the probe's own ExpectSplit judges, such as requests with a header.
func (a *App) Watch(name string, request traffic.Request) *Probe {
	probe := &Probe{Name: name, Request: request, app: a, split: a.Split(0)}
	if len(a.probes) > 0 {
		probe.split = a.probes[0].split
	}
	a.probes = append(a.probes, probe)
	return a.env.addProbe(probe)
}

func (e *Env) addProbe(probe *Probe) *Probe {
	probe.env = e
	open := slices.ContainsFunc(e.probes, func(p *Probe) bool { return p.traffic != nil })
	e.probes = append(e.probes, probe)
	if open {
		e.startProbes(probe)
	}
	return probe
}

// Ask sends one request that is no part of the background traffic.
func (e *Env) Ask(request traffic.Request) (backend.Answer, error) {
	return traffic.Ask(e.Ctx, request)
}

func (e *Env) startProbes(probes ...*Probe) {
	for _, p := range probes {
		// One answer would not do: a gateway's replicas and workers learn of a route one by one.
		e.Await(RouteServes, p.Name+" to answer", 2*GatewayBound, func() error {
			for range 10 {
				answer, err := e.Ask(p.Request)
				if err == nil {
					_, err = p.identify(answer)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	for _, p := range probes {
		p.traffic, p.began = traffic.NewProbe(p.Request, p.identify), time.Now()
		if p.follows && len(p.pending) == 0 && len(p.Also) == 0 {
			p.phases = []phase{{p.began, p.split}}
		}
		e.running.Go(func() { p.traffic.Run(e.background) })
	}
}

func (p *Probe) identify(answer backend.Answer) (string, error) {
	switch {
	case !slices.Contains(p.env.namespaces, answer.Namespace):
	case p.app != nil && answer.App == p.app.Name && answer.Namespace == p.env.Namespace:
		if answer.Marked {
			return "v2", nil
		}
		return version(answer), nil
	case slices.Contains(p.Also, answer.App):
		return answer.App, nil
	}
	return "", fmt.Errorf("%w %s/%s", errWrongBackend, answer.Namespace, answer.App)
}

func (p *Probe) begin(a action) {
	p.pending = append(p.pending, a)
	p.phases = append(p.phases, phase{from: a.at})
}

// Excuse declares that requests may fail from now until the probe's next split appears. The failures are counted.
func (p *Probe) Excuse(reason string) {
	p.env.Notef("Requests to %s may fail from %.0f s: %s.", p.Name, p.env.seconds(time.Now()), reason)
	p.excuses = append(p.excuses, excuse{from: time.Now()})
}

// ExpectSplit waits, within a bound, for a split to appear, and then judges one fresh sample. From then until the
// app's next action, an answer from outside the split is a failed request.
func (p *Probe) ExpectSplit(want traffic.Split) {
	e := p.env
	ginkgo.By(fmt.Sprintf("expecting %s on %s", want, p.Name))
	cause := action{name: "steady", at: time.Now()}
	if len(p.pending) > 0 {
		cause = p.pending[len(p.pending)-1]
	}
	if len(p.pending) == 1 {
		// On the way from one split to the next, only those of either may answer.
		either := traffic.Split{cause.fallback: 1}
		maps.Copy(either, p.split)
		maps.Copy(either, want)
		p.phases[len(p.phases)-1].allowed = either
	}

	moved, waitErr := p.traffic.AwaitSplit(e.Ctx, cause.at, p.split, want, GatewayBound)
	if waitErr == nil {
		for i := range p.excuses {
			if p.excuses[i].until.IsZero() {
				p.excuses[i].until = time.Now()
			}
		}
	}
	judge := p.traffic.Sample(e.Ctx, want)
	p.recordTransition(cause, moved, want, judge.Seen)

	seen := fmt.Sprintf("%s in %.0f answers", judge.Seen, judge.Seen.Total())
	switch {
	case waitErr != nil:
		e.Failf(SplitCheck, "%s after %s: wanted %s; %v, and then saw %s", p.Name, cause.name, want, waitErr, seen)
	case judge.Verdict() == traffic.Undecided:
		e.Failf(SampleSize, "%s after %s: wanted %s; saw %s, which are too few to judge", p.Name, cause.name, want, seen)
	case judge.Verdict() == traffic.Wrong:
		e.Failf(SplitCheck, "%s after %s: wanted %s; saw %s", p.Name, cause.name, want, seen)
	}
	p.split, p.pending = want, nil
	p.phases = append(p.phases, phase{time.Now(), want})
}

// Records returns the fate of every request so far. An answer from a revision that was not allowed is a failure.
func (p *Probe) Records() []traffic.Record {
	if p.traffic == nil {
		return nil
	}
	records := p.traffic.Records()
	for i, record := range records {
		// The phase in force when the answer came decides: a request sent just before an action may feel it.
		next, _ := slices.BinarySearchFunc(p.phases, record.Done, func(ph phase, at time.Time) int { return ph.from.Compare(at) })
		if record.Err != nil || next == 0 {
			continue
		}
		if ph := p.phases[next-1]; ph.allowed != nil && ph.allowed[record.Who] == 0 && !record.At.Before(ph.from) {
			records[i].Err = fmt.Errorf("%w %s", errWrongBackend, record.Who)
		}
	}
	return records
}

func (p *Probe) excused(record traffic.Record) bool {
	return slices.ContainsFunc(p.excuses, func(x excuse) bool {
		return record.Done.After(x.from) && (x.until.IsZero() || record.At.Before(x.until))
	})
}

func (p *Probe) failed(record traffic.Record) bool { return record.Err != nil && !p.excused(record) }

// checkOf returns the check that a failed request breaks.
func (p *Probe) checkOf(record traffic.Record) Check {
	switch {
	case errors.Is(record.Err, errWrongBackend):
		return WrongBackend
	case p.app == nil:
		return NeighbourRequests
	case len(p.Request.Header) > 0:
		return HeaderRequests
	}
	return FailedRequests
}

// judge reports the probe's failed requests, and any transition that it did not cover.
func (p *Probe) judge(ended time.Time) {
	if p.traffic == nil {
		return
	}
	e, records := p.env, p.Records()
	total := result.Probe{Name: p.Name, Neighbour: p.app == nil, Requests: len(records)}
	failures := map[Check][]traffic.Record{}
	for _, record := range records {
		if p.failed(record) {
			check := p.checkOf(record)
			failures[check] = append(failures[check], record)
			total.Failed++
		} else if record.Err != nil {
			total.Excused++
		}
	}
	e.result.Probes = append(e.result.Probes, total)
	for _, check := range slices.Sorted(maps.Keys(failures)) {
		failed := failures[check]
		first, last := failed[0], failed[len(failed)-1]
		e.reportRequests(check, len(failed), fmt.Sprintf("%s: wanted no failed request; saw %d of %d, from %.1f s (%s) to %.1f s; the first: %v",
			p.Name, len(failed), total.Requests, e.seconds(first.At), e.during(first.At), e.seconds(last.At), first.Err))
	}

	for i, a := range e.actions {
		until := ended
		if i+1 < len(e.actions) {
			until = e.actions[i+1].at
		}
		if err := traffic.Covered(records, a.at, until); err != nil && a.at.After(p.began) {
			e.report(Coverage, fmt.Sprintf("%s did not cover %q: %v", p.Name, a.name, err))
			return
		}
	}
}
