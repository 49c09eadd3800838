package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trueweight/trueweight/internal/cluster/remote"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Job is what Ginkgo's processes need to know about the run.
type Job struct {
	Input  []byte
	Target target.Target
	// FaultsSocket is empty if the cluster cannot be disturbed.
	FaultsSocket string
	Focus        string
	Serial, Keep bool
	Dir          string
}

// Message is a line about a running spec.
type Message struct{ ID, Text string }

// Ending is how a spec ended.
type Ending struct {
	// Observed has the spec's ID, and an outcome only if the spec could not be judged.
	Observed result.Spec
	// Stalls are those of the spec's own process.
	Stalls []result.Disturbance
	// Details add to the failures, for the terminal.
	Details string
}

const (
	interruptedReason = "the run was interrupted"
	// deathsTimeout bounds the question to a cluster that may not answer.
	deathsTimeout = 10 * time.Second
)

// server is the run's side of the socket, and the one place where what a spec observed becomes its outcome.
// Ginkgo's processes call its exported methods.
type server struct {
	ctx      context.Context
	options  Options
	job      Job
	selected Suite
	stalls   *stallWatch
	finish   func()
	finished chan struct{}

	mu    sync.Mutex
	began map[string]time.Time
	// skipped holds the specs that cannot run on the cell, and ended those that have run.
	skipped, ended map[string]result.Spec
}

func newServer(ctx context.Context, o Options, job Job, selected Suite, stalls *stallWatch) *server {
	s := &server{
		ctx: ctx, options: o, job: job, selected: selected, stalls: stalls, finished: make(chan struct{}),
		began: map[string]time.Time{}, skipped: map[string]result.Spec{}, ended: map[string]result.Spec{},
	}
	s.finish = sync.OnceFunc(func() { close(s.finished) })
	for _, spec := range selected {
		if outcome, reason := o.skip(spec); outcome != "" {
			s.skipped[spec.ID] = s.outcome(spec, result.Spec{Outcome: outcome, Reason: reason}, nil)
			s.announce(s.skipped[spec.ID], "")
		}
	}
	return s
}

// skip says why a spec cannot run on the target. The outcome is empty if it can.
func (o Options) skip(spec suites.Spec) (result.Outcome, string) {
	var missing []string
	for _, need := range spec.Needs {
		if !o.Target.Features[need] {
			missing = append(missing, need.Absence())
		}
	}
	switch {
	case len(missing) > 0:
		return result.Unsupported, strings.Join(missing, "; ")
	case spec.System != "" && o.Target.Systems[spec.System] == target.Access{}:
		return result.NotRun, fmt.Sprintf("it needs %s, which only a new kind or embedded cluster starts", spec.System)
	case spec.Disturbs && (o.Target.Shared || o.Faults == nil):
		return result.NotRun, "it stops a component, which this cluster does not allow"
	case spec.Unsafe != "" && o.Target.Shared:
		return result.NotRun, fmt.Sprintf("it %s, which is not done on a shared cluster", spec.Unsafe)
	}
	return "", ""
}

// pending returns the specs that Ginkgo has to run.
func (s *server) pending() Suite {
	return slices.DeleteFunc(slices.Clone(s.selected), func(spec suites.Spec) bool { return s.skipped[spec.ID].Outcome != "" })
}

func (s *server) outcome(spec suites.Spec, r result.Spec, disturbances []result.Disturbance) result.Spec {
	r.ID, r.Title, r.Topic, r.Labels = spec.ID, spec.Title, spec.Topic, spec.AllLabels()
	cutShort := r.Reason == interruptedReason
	if len(r.Failures) > 0 {
		r.Outcome, r.Reason = result.Fail, ""
	} else if r.Outcome == "" {
		r.Outcome = result.Pass
	}
	r = r.Judge(s.options.Cell, disturbances)
	// An interrupt is no finding, unless a failure came before it or a death caused it.
	if cutShort && r.Outcome == result.Inconclusive && len(s.deaths()) == 0 {
		return s.outcome(spec, result.Spec{Outcome: result.NotRun, Reason: interruptedReason}, nil)
	}
	return r
}

func (s *server) deaths() []result.Disturbance {
	if s.options.Deaths == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), deathsTimeout)
	defer cancel()
	return s.options.Deaths(ctx)
}

// disturbances returns what has disturbed the cell since a spec began, the gravest first.
func (s *server) disturbances(since time.Time, stalls []result.Disturbance) []result.Disturbance {
	all := slices.Concat(s.deaths(), stalls, s.stalls.beat(time.Now()))
	return slices.DeleteFunc(all, func(d result.Disturbance) bool { return !d.Overlaps(since) })
}

// Job returns the job.
func (s *server) Job(_ remote.None, job *Job) error {
	*job = s.job
	return nil
}

// AwaitStop returns when the specs should stop.
func (s *server) AwaitStop(remote.None, *remote.None) error {
	<-s.ctx.Done()
	return nil
}

// Begin notes that a spec starts. If it cannot run on the cell, the reply is its result.
func (s *server) Begin(id string, skipped *result.Spec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if *skipped = s.skipped[id]; skipped.Outcome == "" {
		s.began[id] = time.Now()
		if s.options.Socket == "" {
			s.options.Log.Printf("%s: started", id)
		}
	}
	return nil
}

// Progress prints a line about a running spec.
func (s *server) Progress(m Message, _ *remote.None) error {
	s.options.Log.Printf("%s: %s", m.ID, m.Text)
	return nil
}

// Judge returns the outcome of what a spec has observed, and records nothing.
func (s *server) Judge(ending Ending, judged *result.Spec) error {
	observed := ending.Observed
	i := s.selected.index(observed.ID)
	if i < 0 {
		return fmt.Errorf("the run did not select a spec named %q: was the program replaced meanwhile?", observed.ID)
	}
	s.mu.Lock()
	began := s.began[observed.ID]
	s.mu.Unlock()
	var disturbances []result.Disturbance
	if len(observed.Failures) > 0 {
		disturbances = s.disturbances(began, ending.Stalls)
	}
	*judged = s.outcome(s.selected[i], observed, disturbances)
	return nil
}

// End is Judge for a spec that has cleaned up, and records the outcome.
func (s *server) End(ending Ending, judged *result.Spec) error {
	if err := s.Judge(ending, judged); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	judged.Seconds = secondsSince(s.began[judged.ID])
	s.ended[judged.ID] = *judged
	delete(s.began, judged.ID)
	if s.options.Checkpoint != nil {
		s.options.Checkpoint(s.recorded())
	}
	s.announce(*judged, ending.Details)
	return nil
}

// Finish says that no more specs will run.
func (s *server) Finish(remote.None, *remote.None) error {
	s.finish()
	return nil
}

// awaitFinish waits for a Ginkgo that the user started. After a death it is still there to report what its specs saw.
func (s *server) awaitFinish() {
	select {
	case <-s.finished:
	case <-s.ctx.Done():
	}
	if s.ctx.Err() != nil && len(s.deaths()) > 0 {
		select {
		case <-s.finished:
		case <-time.After(cleanupTime):
		}
	}
}

// recorded returns a result for every spec. One that has not ended is "not run". The caller holds the lock.
func (s *server) recorded() []result.Spec {
	results := make([]result.Spec, len(s.selected))
	for i, spec := range s.selected {
		if r, ended := s.ended[spec.ID]; ended {
			results[i] = r
		} else if r, skipped := s.skipped[spec.ID]; skipped {
			results[i] = r
		} else {
			results[i] = s.outcome(spec, result.Spec{Outcome: result.NotRun, Reason: interruptedReason}, nil)
		}
	}
	return results
}

// results also counts the specs that were interrupted or never began. A spec that began and did not end is
// inconclusive, unless the run itself was interrupted.
func (s *server) results(ginkgoErr error) (results []result.Spec, unfinished int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	results = s.recorded()
	for i, spec := range s.selected {
		if began, running := s.began[spec.ID]; running && s.ctx.Err() == nil {
			message := "wanted the spec to finish; its process ended first"
			if ginkgoErr != nil {
				message += ": " + ginkgoErr.Error()
			}
			lost := result.Spec{Seconds: secondsSince(began), Failures: []result.Failure{{Check: matrix.CheckWorker, Message: message}}}
			results[i] = s.outcome(spec, lost, s.disturbances(began, nil))
			s.announce(results[i], "")
		}
		if results[i].Reason == interruptedReason {
			unfinished++
		}
	}
	return results, unfinished
}

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

// announce prints nothing for a Ginkgo that the user started, which reports each spec itself.
func (s *server) announce(r result.Spec, details string) {
	switch log := s.options.Log; {
	case s.options.Socket != "":
	case r.Outcome == result.Unsupported || r.Outcome == result.NotRun:
		log.Printf("%s: %s: %s", r.ID, r.Outcome, r.Reason)
	case r.Outcome == result.Fail:
		log.Printf("%s: FAIL (%.0f s): %s\n%s", r.ID, r.Seconds, r.Title, indent(explain(r, details), 8))
	case r.Outcome == result.Inconclusive:
		log.Printf("%s: inconclusive (%.0f s): %s\n%s", r.ID, r.Seconds, r.Reason, indent(explain(r, details), 8))
	default:
		log.Printf("%s: %s (%.0f s)", r.ID, r.Outcome, r.Seconds)
	}
}
