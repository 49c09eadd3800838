package traffic

import (
	"math/rand/v2"
	"testing"
	"time"
)

// spell is a time for which a gateway that picks at random gives v2 a share.
type spell struct{ seconds, share float64 }

func simulate(random *rand.Rand, spells []spell) []Record {
	records := make([]Record, 0, 1000)
	for _, s := range spells {
		for range int(s.seconds * float64(time.Second) / float64(ProbeInterval)) {
			record := Record{At: time.Unix(0, 0).Add(time.Duration(len(records)) * ProbeInterval), Who: "v1"}
			if random.Float64() < s.share {
				record.Who = "v2"
			}
			records = append(records, record)
		}
	}
	return records
}

func outside(low, high float64) func([]Record) (Run, bool) {
	return func(records []Record) (Run, bool) {
		return Exceeds(records, map[string]float64{"v1": 1 - low, "v2": high})
	}
}

func rising(records []Record) (Run, bool) { return Rises(records, "v2") }

type stretchCase struct {
	check  func([]Record) (Run, bool)
	spells []spell
}

func (c stretchCase) alarms(trials int) (n int) {
	random := rand.New(rand.NewPCG(14, 1))
	for range trials {
		if _, found := c.check(simulate(random, c.spells)); found {
			n++
		}
	}
	return n
}

// The shares sit right at their ceilings, which the framework raises by the judge's tolerance.
func TestCorrectStretchesRaiseNoAlarm(t *testing.T) {
	for name, c := range map[string]stretchCase{
		"a step":            {outside(0.2, 0.5), []spell{{10, 0.2}, {10, 0.5}}},
		"a small step":      {outside(0.01, 0.02), []spell{{10, 0.01}, {10, 0.02}}},
		"an abort":          {rising, []spell{{10, 0.5}, {10, 0}}},
		"an abort by steps": {rising, []spell{{5, 0.9}, {5, 0.3}, {10, 0.05}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if n := c.alarms(5000); n > 0 {
				t.Errorf("%d false alarms in 5,000", n)
			}
		})
	}
}

func TestBriefFaultsAreFound99TimesIn100(t *testing.T) {
	for name, c := range map[string]stretchCase{
		"everyone for 1 s before 20%":           {outside(0, 0.23), []spell{{10, 0}, {1, 1}, {10, 0.2}}},
		"everyone for 2 s in an abort at 50%":   {outside(0, 0.53), []spell{{10, 0.5}, {2, 1}, {10, 0}}},
		"half for 15 s before 20%":              {outside(0, 0.23), []spell{{10, 0}, {15, 0.5}, {10, 0.2}}},
		"nobody for 6 s between 20% and 50%":    {outside(0.17, 0.53), []spell{{10, 0.2}, {6, 0}, {10, 0.5}}},
		"50% again for 8 s, 10 s after it left": {rising, []spell{{5, 0.5}, {10, 0}, {8, 0.5}, {5, 0}}},
	} {
		if n := c.alarms(500); n < 495 {
			t.Errorf("%s: found %d times in 500", name, n)
		}
	}
}

func TestFailedRequestsAreNobodysAnswers(t *testing.T) {
	records := simulate(rand.New(rand.NewPCG(14, 2)), []spell{{10, 1}})
	if run, found := outside(0, 0.5)(records); !found || run.Who != "v2" || run.Hits != run.Answers || !run.From.Equal(records[0].At) {
		t.Errorf("found %t: %s", found, run)
	}
	for i := range records {
		records[i].Err = StatusError(503)
	}
	if run, found := outside(0, 0.5)(records); found {
		t.Errorf("found %s", run)
	}
}
