package verdict

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites/traffic"
	"github.com/trueweight/trueweight/suites/traffic/history"
)

// served returns a probe to which v2 gave each percentage for 10 s.
func served(percents ...int) Probe {
	probe := Probe{Name: "app"}
	for i := range 10 * perSecond * len(percents) {
		record := traffic.Record{At: at(0).Add(time.Duration(i) * time.Second / perSecond), Who: "v1"}
		if percent := percents[i/(10*perSecond)]; (i+1)*percent/100 > i*percent/100 {
			record.Who = "v2"
		}
		probe.Records = append(probe.Records, record)
	}
	return probe
}

func TestTrafficStaysBetweenTwoSplits(t *testing.T) {
	g := NewWithT(t)
	leg := Leg{
		From: at(0), Until: at(100), Old: traffic.Split{"v1": 80, "v2": 20}, New: traffic.Split{"v1": 50, "v2": 50},
		Stable: "v1", Canary: "v2", Actions: []Action{{Name: "promote", At: at(5), Canary: "v2"}},
	}
	timeline := Timeline{Actions: leg.Actions}
	asks := []history.Ask{{Percent: 0, At: at(-9)}, {Percent: 20, At: at(-8)}, {Percent: 50, At: at(6)}, {Percent: 100, At: at(101)}}
	strayed := func(p Probe, resets ...history.Ask) error { return timeline.Strayed(leg, p, 0.03, asks, resets) }

	g.Expect(strayed(served(20, 35, 50))).To(Succeed())
	g.Expect(strayed(served(20, 100, 50))).To(MatchError(And(HavePrefix("app: wanted at most 50% for v2; v2 gave "), HaveSuffix(`5.0 s after "promote"`))))
	g.Expect(strayed(served(20, 0, 50))).To(MatchError(ContainSubstring("at most 80% for v1")))
	g.Expect(strayed(served(20, 0, 50), history.Ask{At: at(9)})).To(Succeed())
	g.Expect(strayed(served(20, 0, 50), history.Ask{At: at(-1)})).NotTo(Succeed())

	leg.New, asks = traffic.Split{"v2": 100}, append(asks[:2], history.Ask{Percent: 100, At: at(6)}, history.Ask{At: at(7), Promoted: true})
	g.Expect(strayed(served(20, 100))).To(Succeed())
	g.Expect(strayed(served(20, 0, 100))).NotTo(Succeed())
}

func TestTrafficRisesOnTheWayBackOnlyIfAsked(t *testing.T) {
	g := NewWithT(t)
	leg := Leg{
		From: at(0), Until: at(100), Old: traffic.Split{"v1": 50, "v2": 50}, New: traffic.Split{"v1": 100},
		Stable: "v1", Canary: "v2", Actions: []Action{{Name: "abort", At: at(5), Canary: "v2", Via: "v1", Back: true}},
	}
	asks := []history.Ask{{Percent: 50, At: at(-1)}, {At: at(5), Back: true}}
	g.Expect(Timeline{}.Strayed(leg, served(50, 20, 0), 0.03, asks, nil)).To(Succeed())
	g.Expect(Timeline{}.Strayed(leg, served(50, 0, 50, 0), 0.03, asks, nil)).To(MatchError(ContainSubstring("only to fall")))
	g.Expect(Timeline{}.Strayed(leg, served(50, 0, 50, 0), 0.03, append(asks, history.Ask{Percent: 50, At: at(19)}), nil)).To(Succeed())
}
