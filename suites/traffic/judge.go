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
// Each share is set against two rivals, one too high and one too low, in sequential probability ratio tests.
// A likelihood ratio reaches 1/x with a chance of at most x however long it is watched (Ville's inequality),
// so the error rates hold although the judge looks after every answer.
type Judge struct {
	// Seen counts the answers.
	Seen Split

	want    Split
	rivals  []rival
	convict float64
	needed  int
	answers int
	verdict Verdict
}

// rival is the claim that who's share is some wrong value.
type rival struct {
	who string
	// hit and other are the evidence for the claim in an answer from who, and in one from anybody else.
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
			j.rivals = append(j.rivals, rival{who: who, hit: evidence(wrong, p), other: evidence(1-wrong, 1-p)})
		}
	}
	j.convict = math.Log(float64(len(j.rivals)) / falseAlarm)
	return j
}

// Add takes one answer and returns the verdict so far. A verdict is final.
func (j *Judge) Add(who string) Verdict {
	if j.verdict != Undecided {
		return j.verdict
	}
	j.Seen[who]++
	j.answers++
	for i := range j.rivals {
		if r := &j.rivals[i]; r.who == who {
			r.evidence += r.hit
		} else {
			r.evidence += r.other
		}
	}
	if j.answers >= j.needed {
		j.verdict = j.weigh(who)
	}
	return j.verdict
}

func (j *Judge) weigh(last string) Verdict {
	// Strays among the first answers are looked for once, so that a wrong split is still measured.
	stray := j.want[last] == 0
	if j.answers == j.needed {
		stray = slices.ContainsFunc(j.Seen.answerers(), func(who string) bool { return j.want[who] == 0 })
	}
	if stray || slices.ContainsFunc(j.rivals, func(r rival) bool { return r.evidence >= j.convict }) {
		return Wrong
	}
	j.rivals = slices.DeleteFunc(j.rivals, func(r rival) bool { return r.evidence <= math.Log(miss) })
	if len(j.rivals) == 0 {
		return Right
	}
	return Undecided
}

// Verdict returns the verdict so far.
func (j *Judge) Verdict() Verdict { return j.verdict }
