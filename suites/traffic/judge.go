package traffic

import (
	"math"
	"slices"
)

const (
	// falseAlarm bounds the chance that a correct gateway fails one check.
	falseAlarm = 1e-4
	// miss bounds the chance that a share which is off by the tolerance passes.
	miss = 0.01
	// exactAnswers is how many answers show a share of 100%, and with it every other's 0%.
	exactAnswers = 1000
	// No verdict on a share rests on fewer answers, since a round-robin balancer may serve in runs.
	fewestAnswers = 200
)

// Tolerance returns the error in a share that the judge catches 99 times in 100. It is wider where every
// answer costs a connection.
func (p Protocol) Tolerance() float64 {
	if p.PerRequest() {
		return 0.03
	}
	return 0.05
}

// Verdict is what a judge has concluded.
type Verdict int

// The verdicts.
const (
	Undecided Verdict = iota
	Right
	Wrong
)

// Judge decides whether answers follow a split, as soon as it has seen enough of them.
//
// Each share is tested against two alternatives, one too high and one too low, in sequential probability ratio tests.
// A likelihood ratio reaches 1/x with a chance of at most x however long it is watched (Ville's inequality),
// so the error rates hold although the judge looks after every answer.
type Judge struct {
	// Seen counts the answers.
	Seen Split

	want         Split
	alternatives []alternative
	threshold    float64
	needed       int
	answers      int
	verdict      Verdict
}

// alternative is the hypothesis that who's share is one particular wrong value.
type alternative struct {
	who string
	// hit and other are the evidence for it in an answer from who, and in one from anybody else.
	hit, other float64
	evidence   float64
}

// NewJudge returns a judge for the wanted split.
func NewJudge(want Split, tolerance float64) *Judge {
	j := &Judge{Seen: Split{}, want: want, needed: fewestAnswers}
	tested := want.answerers()
	switch len(tested) {
	case 0, 1:
		j.needed = exactAnswers
		return j
	case 2:
		tested = tested[:1] // One share settles the other.
	}
	for _, who := range tested {
		p := want.Share(who)
		// Near 0 and 1 the tolerance would hide too much: there the smaller side may be neither halved nor doubled.
		for _, wrong := range []float64{p - min(tolerance, p/2, 1-p), p + min(tolerance, p, (1-p)/2)} {
			j.alternatives = append(j.alternatives, alternative{who: who, hit: evidence(wrong, p), other: evidence(1-wrong, 1-p)})
		}
	}
	j.threshold = math.Log(float64(len(j.alternatives)) / falseAlarm)
	return j
}

// Add takes one answer and returns the verdict so far. A verdict is final.
func (j *Judge) Add(who string) Verdict {
	if j.verdict != Undecided {
		return j.verdict
	}
	j.Seen[who]++
	j.answers++
	for i := range j.alternatives {
		if r := &j.alternatives[i]; r.who == who {
			r.evidence += r.hit
		} else {
			r.evidence += r.other
		}
	}
	if j.answers >= j.needed {
		j.verdict = j.decide(who)
	}
	return j.verdict
}

// AddBatch takes answers of two kinds whose order is unknown. It spreads them evenly, so that the verdict rests on
// their totals and not on a run that never happened.
func (j *Judge) AddBatch(who string, count int, other string, otherCount int) {
	total := count + otherCount
	for i := range total {
		if (i+1)*count/total > i*count/total {
			j.Add(who)
		} else {
			j.Add(other)
		}
	}
}

func (j *Judge) decide(last string) Verdict {
	// Unexpected answerers end the sample only once it has its minimum size, so that a wrong split is still measured.
	unexpected := j.want[last] == 0
	if j.answers == j.needed {
		unexpected = slices.ContainsFunc(j.Seen.answerers(), func(who string) bool { return j.want[who] == 0 })
	}
	if unexpected || slices.ContainsFunc(j.alternatives, func(r alternative) bool { return r.evidence >= j.threshold }) {
		return Wrong
	}
	j.alternatives = slices.DeleteFunc(j.alternatives, func(r alternative) bool { return r.evidence <= math.Log(miss) })
	if len(j.alternatives) == 0 {
		return Right
	}
	return Undecided
}

// Verdict returns the verdict so far.
func (j *Judge) Verdict() Verdict { return j.verdict }
