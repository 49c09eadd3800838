package traffic

import (
	"math"
	"time"
)

const (
	// Odds of 100 million to one: a sample that began on the old split would fail a correct gateway.
	changeEvidence = 18.4
	// A new split must also last, since a gateway's workers do not all switch at once.
	holdAnswers = 100
	holdTime    = time.Second
)

// change finds the moment at which answers stopped following one split and began to follow another (Page's CUSUM).
// It only tells the two apart: whether the new one is right is for the judge to say.
type change struct {
	from, to Split
	evidence float64
	// since is the first answer of the run that favours the new split.
	since   time.Time
	answers int
}

// add takes one record and reports whether the new split has appeared.
func (c *change) add(record Record) bool {
	if record.Err != nil || c.to[record.Who] == 0 {
		c.evidence, c.answers = 0, 0
		return false
	}
	if c.same() {
		c.evidence = math.Inf(1)
	} else {
		c.evidence += evidence(c.to.Share(record.Who), c.from.Share(record.Who))
	}
	if c.evidence <= 0 {
		c.evidence, c.answers = 0, 0
		return false
	}
	if c.answers++; c.answers == 1 {
		c.since = record.At
	}
	return c.evidence >= changeEvidence && c.answers >= holdAnswers && record.At.Sub(c.since) >= holdTime
}

func (c *change) same() bool {
	for who := range c.to {
		if math.Abs(c.to.Share(who)-c.from.Share(who)) > 1e-9 {
			return false
		}
	}
	return true
}
