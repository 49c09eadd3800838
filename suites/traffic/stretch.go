package traffic

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// stretchFalseAlarm bounds the chance that Exceeds, or Rises, finds something in the answers of a correct gateway.
const stretchFalseAlarm = 1e-5

// A share that is too high is looked for at these parts of the way from its limit to 100%.
var excesses = []float64{1, 0.5, 0.2}

// Run is consecutive answers in which one answerer had more than it should.
type Run struct {
	Who           string
	From, Until   time.Time
	Hits, Answers int
}

func (r Run) String() string {
	return fmt.Sprintf("%s gave %d of %d answers in %.1f s", r.Who, r.Hits, r.Answers, r.Until.Sub(r.From).Seconds())
}

// Exceeds looks for a run in which somebody's share is above its ceiling, which goes from 0 to 1. Those who have no
// ceiling, and failed requests, are left to other checks.
func Exceeds(records []Record, ceilings map[string]float64) (Run, bool) {
	s := newScan(records, len(ceilings))
	for _, who := range slices.Sorted(maps.Keys(ceilings)) {
		if from, to, found := s.above(0, ceilings[who], func(r Record) bool { return r.Who == who }); found {
			return s.run(who, from, to), true
		}
	}
	return Run{}, false
}

// Rises looks for a run in which who's share is above a level that it had already fallen below. If the share only
// ever falls, one of those two findings is false, so the bound on false alarms holds for any way down.
func Rises(records []Record, who string) (Run, bool) {
	levels := []float64{0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9}
	s := newScan(records, 2*len(levels))
	for _, level := range levels {
		_, fallen, found := s.above(0, 1-level, func(r Record) bool { return r.Who != who })
		if !found {
			continue
		}
		if from, to, found := s.above(fallen, level, func(r Record) bool { return r.Who == who }); found {
			return s.run(who, from, to), true
		}
	}
	return Run{}, false
}

// scan tests every run of some answers. A run that begins at a given answer ever reaches a likelihood ratio of x with
// a chance of at most 1/x (Ville's inequality), so the threshold grows with the number of beginnings and of tests.
type scan struct {
	answers   []Record
	threshold float64
}

func newScan(records []Record, tests int) scan {
	answers := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Err != nil })
	return scan{answers, math.Log(float64(len(answers)*tests*len(excesses)) / stretchFalseAlarm)}
}

// above returns the bounds of the first run, from an index on, in which the share of hits is evidently above a limit.
func (s scan) above(start int, limit float64, hit func(Record) bool) (from, to int, found bool) {
	if limit >= 1 {
		return 0, 0, false
	}
	// Each alternative is a share that is too high, with the evidence for it in the run that favours it most.
	alternatives, starts := make([]alternative, len(excesses)), make([]int, len(excesses))
	for k, part := range excesses {
		rest := (1 - limit) * (1 - part)
		alternatives[k], starts[k] = alternative{hit: evidence(1-rest, limit), other: evidence(rest, 1-limit)}, start
	}
	for i := start; i < len(s.answers); i++ {
		isHit := hit(s.answers[i])
		for k := range alternatives {
			a := &alternatives[k]
			if isHit {
				a.evidence += a.hit
			} else {
				a.evidence += a.other
			}
			if a.evidence <= 0 {
				a.evidence, starts[k] = 0, i+1
			} else if a.evidence >= s.threshold {
				return starts[k], i + 1, true
			}
		}
	}
	return 0, 0, false
}

func (s scan) run(who string, from, to int) Run {
	run := Run{Who: who, From: s.answers[from].At, Until: s.answers[to-1].At, Answers: to - from}
	for _, answer := range s.answers[from:to] {
		if answer.Who == who {
			run.Hits++
		}
	}
	return run
}
