package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trueweight/trueweight/internal/cluster/remote"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Job is what Ginkgo's processes need to know about the run.
type Job struct {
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
	// Details add to the failures, for the terminal.
	Details string
}

const interruptedReason = "the run was interrupted"

// server is the run's side of the socket, and the one place where what a spec observed becomes its outcome.
// Ginkgo's processes call its exported methods.
type server struct {
	ctx      context.Context
	options  Options
	job      Job
	selected Suite
	finish   func()
	finished chan struct{}

	mu    sync.Mutex
	began map[string]time.Time
	// skipped holds the specs that cannot run on the cell, and ended those that have run.
	skipped, ended map[string]result.Spec
}

func newServer(ctx context.Context, o Options, job Job, selected Suite) *server {
	s := &server{
		ctx: ctx, options: o, job: job, selected: selected, finished: make(chan struct{}),
		began: map[string]time.Time{}, skipped: map[string]result.Spec{}, ended: map[string]result.Spec{},
	}
	s.finish = sync.OnceFunc(func() { close(s.finished) })
	for _, spec := range selected {
		if outcome, reason := o.skip(spec); outcome != "" {
			s.skipped[spec.ID] = s.outcome(spec, result.Spec{Outcome: outcome, Reason: reason})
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
			missing = append(missing, string(need))
		}
	}
	switch {
	case len(missing) > 0:
		return result.Unsupported, "the cell lacks " + strings.Join(missing, ", ")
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

func (s *server) outcome(spec suites.Spec, r result.Spec) result.Spec {
	r.ID, r.Title, r.Topic, r.Labels = spec.ID, spec.Title, spec.Topic, spec.AllLabels()
	if len(r.Failures) > 0 {
		r.Outcome, r.Reason = result.Fail, ""
	} else if r.Outcome == "" {
		r.Outcome = result.Pass
	}
	return applyCell(s.options.Cell, r)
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
func (s *server) Judge(observed result.Spec, judged *result.Spec) error {
	i := s.selected.index(observed.ID)
	if i < 0 {
		return fmt.Errorf("the run did not select a spec named %q: was the program replaced meanwhile?", observed.ID)
	}
	*judged = s.outcome(s.selected[i], observed)
	return nil
}

// End is Judge for a spec that has cleaned up, and records the outcome.
func (s *server) End(ending Ending, judged *result.Spec) error {
	if err := s.Judge(ending.Observed, judged); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	judged.Seconds = secondsSince(s.began[judged.ID])
	s.ended[judged.ID] = *judged
	delete(s.began, judged.ID)
	s.announce(*judged, ending.Details)
	return nil
}

// Finish says that no more specs will run.
func (s *server) Finish(remote.None, *remote.None) error {
	s.finish()
	return nil
}

// results also counts the specs that were interrupted or never began. A spec that began and did not end has failed,
// unless the run itself was interrupted.
func (s *server) results(ginkgoErr error) (results []result.Spec, unfinished int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spec := range s.selected {
		r, ended := s.ended[spec.ID]
		began, running := s.began[spec.ID]
		switch {
		case s.skipped[spec.ID].Outcome != "":
			r = s.skipped[spec.ID]
		case running && s.ctx.Err() == nil:
			message := "wanted the spec to finish; its process ended first"
			if ginkgoErr != nil {
				message += ": " + ginkgoErr.Error()
			}
			r = s.outcome(spec, result.Spec{Seconds: secondsSince(began), Failures: []result.Failure{{Check: checkWorker, Message: message}}})
			s.announce(r, "")
		case !ended:
			r = s.outcome(spec, result.Spec{Outcome: result.NotRun, Reason: interruptedReason})
		}
		if r.Reason == interruptedReason {
			unfinished++
		}
		results = append(results, r)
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
	default:
		log.Printf("%s: %s (%.0f s)", r.ID, r.Outcome, r.Seconds)
	}
}
