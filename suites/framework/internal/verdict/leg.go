package verdict

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trueweight/trueweight/suites/traffic"
	"github.com/trueweight/trueweight/suites/traffic/history"
)

// Leg is a probe's time from the end of one sample to the start of the next.
type Leg struct {
	From, Until time.Time
	// Old and New are the two splits. The last leg has no new one.
	Old, New traffic.Split
	// Stable and Canary are the app's revisions at the start, and Actions what the spec then did to it.
	Stable, Canary string
	Actions        []Action
}

// Strayed describes the first run of answers in a leg that lies outside its two splits and all that was asked for
// meanwhile, or that rises again on the way back. Resets are the shares that the spec itself wrote to a route.
func (t Timeline) Strayed(leg Leg, p Probe, tolerance float64, asks, resets []history.Ask) error {
	asks = append(leg.during(asks, 1), leg.during(resets, 0)...)
	ceilings := leg.ceilings(asks)
	lenient := maps.Clone(ceilings)
	for who := range lenient {
		lenient[who] += tolerance
	}
	if run, found := traffic.Exceeds(leg.since(leg.From, p.Records), lenient); found {
		return fmt.Errorf("%s: wanted at most %.4g%% for %s; %s, from %s", p.Name, 100*ceilings[run.Who], run.Who, run, t.describe(run.From))
	}
	if !leg.wayBack(asks) {
		return nil
	}
	if run, found := traffic.Rises(leg.since(leg.Actions[0].At, p.Records), leg.Actions[0].Canary); found {
		return fmt.Errorf("%s: wanted the share of %s only to fall; after it had fallen, %s, from %s", p.Name, run.Who, run, t.describe(run.From))
	}
	return nil
}

// during returns the asks of the leg, and some that came just before it.
func (l Leg) during(asks []history.Ask, earlier int) []history.Ask {
	first := slices.IndexFunc(asks, func(a history.Ask) bool { return a.At.After(l.From) })
	if first < 0 {
		first = len(asks)
	}
	return slices.DeleteFunc(slices.Clone(asks[max(0, first-earlier):]), func(a history.Ask) bool { return a.At.After(l.Until) })
}

func (l Leg) since(from time.Time, records []traffic.Record) []traffic.Record {
	at := func(moment time.Time) int {
		i, _ := slices.BinarySearchFunc(records, moment, func(r traffic.Record, t time.Time) int { return r.At.Compare(t) })
		return i
	}
	return records[min(at(from), at(l.Until)):at(l.Until)]
}

func (l Leg) ceilings(asks []history.Ask) map[string]float64 {
	ceilings := map[string]float64{}
	allow := func(who string, share float64) {
		if who != "" {
			ceilings[who] = max(ceilings[who], share)
		}
	}
	for _, split := range []traffic.Split{l.Old, l.New} {
		for who := range split {
			allow(who, split.Share(who))
		}
	}
	for _, ask := range asks {
		// After a promotion, weight 0 gives everything to the new revision and nothing back to the old.
		if ask.Promoted {
			continue
		}
		for _, a := range append([]Action{{Via: l.Stable, Canary: l.Canary}}, l.Actions...) {
			allow(a.Canary, ask.Percent/100)
			allow(a.Via, 1-ask.Percent/100)
		}
	}
	return ceilings
}

// wayBack reports whether the spec only went back, and nobody asked for a rise after it had begun to.
func (l Leg) wayBack(asks []history.Ask) bool {
	return len(l.Actions) > 0 && !slices.ContainsFunc(l.Actions, func(a Action) bool { return !a.Back }) &&
		!slices.ContainsFunc(asks, func(a history.Ask) bool { return a.Percent > 0 && a.At.After(l.Actions[0].At) })
}
