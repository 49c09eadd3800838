package traffic

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrWrongBackend marks an answer from an app or a revision that should not have got the request.
var ErrWrongBackend = errors.New("wrong backend")

// Expectations say who may answer a probe at each moment, and when its requests may fail.
// The zero value allows any answer and no failure.
type Expectations struct {
	phases  []phase
	excuses []window
}

// phase lasts until the next one begins. A nil split allows any revision.
type phase struct {
	from    time.Time
	allowed Split
}

// window has not ended while until is zero.
type window struct{ from, until time.Time }

// Allow begins a phase in which only those with a share may answer. Nil allows anybody. Phases begin in order of time.
func (x *Expectations) Allow(from time.Time, allowed Split) {
	x.phases = append(x.phases, phase{from, allowed})
}

// Restrict sets who may answer in the latest phase, from its beginning.
func (x *Expectations) Restrict(allowed Split) { x.phases[len(x.phases)-1].allowed = allowed }

// Excuse lets requests fail from a moment on, until EndExcuses.
func (x *Expectations) Excuse(from time.Time) { x.excuses = append(x.excuses, window{from: from}) }

// EndExcuses ends every window that Excuse opened.
func (x *Expectations) EndExcuses(at time.Time) {
	for i := range x.excuses {
		if x.excuses[i].until.IsZero() {
			x.excuses[i].until = at
		}
	}
}

// Apply returns the records with each answer that was not allowed turned into an error, and each excused error marked.
func (x *Expectations) Apply(records []Record) []Record {
	records = slices.Clone(records)
	for i := range records {
		record := &records[i]
		if record.Err == nil && !x.allows(*record) {
			record.Err = fmt.Errorf("%w %s", ErrWrongBackend, record.Who)
		}
		record.Excused = record.Err != nil && slices.ContainsFunc(x.excuses, func(w window) bool {
			return record.Done.After(w.from) && (w.until.IsZero() || record.At.Before(w.until))
		})
	}
	return records
}

// allows passes a request that was in flight when a phase began, since either phase may have routed it.
func (x *Expectations) allows(record Record) bool {
	next, _ := slices.BinarySearchFunc(x.phases, record.Done, func(p phase, at time.Time) int { return p.from.Compare(at) })
	if next == 0 {
		return true
	}
	current := x.phases[next-1]
	return current.allowed == nil || current.allowed[record.Who] != 0 || record.At.Before(current.from)
}
