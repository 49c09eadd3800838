package run

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites/outcome"
)

func TestOnlyALongPauseIsAStall(t *testing.T) {
	g, start := NewWithT(t), time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	at := func(seconds time.Duration) time.Time { return start.Add(seconds * time.Second) }
	var w stallWatch
	for _, second := range []time.Duration{0, 1, 2, 1, 3} {
		g.Expect(w.beat(at(second))).To(BeEmpty())
	}
	w.beat(at(7))
	g.Expect(w.beat(at(67))).To(HaveExactElements(
		outcome.Disturbance{Cause: "the machine stalled for 4 s", From: at(3), Until: at(15)},
		outcome.Disturbance{Cause: "the machine stalled for 60 s", From: at(7), Until: at(97)}))
}
