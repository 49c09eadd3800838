package verdict

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites/outcome"
	"github.com/trueweight/trueweight/suites/traffic"
)

func TestAChangeIsLateOnlyIfTheMachineHadTheTime(t *testing.T) {
	const ms = time.Millisecond
	asked := time.Unix(1000, 0)
	// The probe's requests take 10 ms, but for one that takes longer or is sent late.
	probe := func(slow, stall time.Duration) Probe {
		var p Probe
		for at := asked.Add(-time.Second); at.Before(asked.Add(30 * time.Second)); at = at.Add(traffic.ProbeInterval) {
			p.Records = append(p.Records, traffic.Record{At: at, Done: at.Add(10 * ms)})
			if len(p.Records) == 50 {
				p.Records[49].Done, at = at.Add(slow), at.Add(stall)
			}
		}
		return p
	}
	for name, c := range map[string]struct {
		took, edit, slow, stall time.Duration
		want                    outcome.Outcome
	}{
		"at the limit":             {7000 * ms, 2000 * ms, 0, 0, outcome.Pass},
		"prompt on a busy machine": {1000 * ms, 100 * ms, 900 * ms, 0, outcome.Pass},
		"just late":                {7300 * ms, 2000 * ms, 0, 0, outcome.Fail},
		"late on a busy machine":   {10000 * ms, 100 * ms, 300 * ms, 0, outcome.Inconclusive},
		"later than that explains": {25000 * ms, 100 * ms, 300 * ms, 0, outcome.Fail},
		"late after a stall":       {10000 * ms, 100 * ms, 0, 9000 * ms, outcome.Inconclusive},
		"with no measure":          {25000 * ms, 0, 0, 0, outcome.Inconclusive},
	} {
		spec := outcome.Spec{Outcome: outcome.Pass}
		if failure, late := (Change{"abort", asked, asked.Add(c.took), c.edit}).Late([]Probe{probe(c.slow, c.stall)}); late {
			spec.Failures = append(spec.Failures, failure)
		}
		NewWithT(t).Expect(spec.Judge(nil, true, nil).Outcome).To(Equal(c.want), name)
	}
}
