package suites

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/traffic"
)

const (
	// soakVariable sets how long the soak cycles, such as 2m.
	soakVariable = "TRUEWEIGHT_SOAK"
	soakRollouts = 20
	// soakPace is the time from one Rollout's turn to the next one's. A Rollout has settled when its own comes again.
	soakPace = 2500 * time.Millisecond
	// In less than this, no Rollout would get both of its turns.
	shortestSoak = 2 * soakRollouts * soakPace
	// soakEditEvery is the number of turns between edits of a neighbour.
	soakEditEvery = 10

	// pluginMemory is that the plugin's resident memory stays flat.
	pluginMemory framework.Check = "plugin-memory"
	// memorySlack allows for what the Go runtime takes and gives back as it likes.
	memorySlack = 0.10
)

func soak() []Spec {
	length, err := soakLength(os.Getenv(soakVariable))
	return []Spec{{
		// Reading the plugin's memory takes the same access as killing it.
		ID: SoakLabel, Topic: "Soak", Disturbs: true, Seconds: int(length.Seconds()),
		Title: "Twenty Rollouts cycle through promote and abort while neighbours change, with no failed request, no leftover and flat memory",
		Run: func(e *framework.Env) {
			e.Must(err)
			runSoak(e, length)
		},
	}}
}

func soakLength(text string) (time.Duration, error) {
	length, err := time.ParseDuration(cmp.Or(strings.TrimSpace(text), "15m"))
	if err != nil || length < shortestSoak {
		return 0, fmt.Errorf("the soak's duration (%s) is %q: use %.0fs or more, with a unit, as in 15m", soakVariable, text, shortestSoak.Seconds())
	}
	return length, nil
}

// cycler is one Rollout of the soak. Only the first has background traffic, which keeps the soak light.
type cycler struct {
	*framework.App
	e *framework.Env
	// settle awaits and checks the outcome of its last turn.
	settle func()
}

func runSoak(e *framework.Env, length time.Duration) {
	cyclers := []*cycler{{App: e.App, e: e}}
	for i := 1; i < soakRollouts; i++ {
		app := e.AddApp(fmt.Sprint("app-", i))
		app.Route = e.AddRoute(framework.HTTPRoute, app.Name, app.Rule(framework.HTTPRoute, "/"))
		app.Manage(app.Route)
		// Until an aborted canary's pods go, the controller flips its Service in a loop that takes a whole core.
		app.Strategy.AbortScaleDownDelaySeconds = new(int32(1))
		cyclers = append(cyclers, &cycler{App: app, e: e})
	}
	for _, c := range cyclers {
		c.Strategy.Steps, c.Rollout.Spec.RevisionHistoryLimit = framework.Pauses(50), new(int32(1))
		c.settle = c.atRest
	}
	e.Start()

	var promotions, aborts, edits int
	var memory []float64
	started := time.Now()
	// It ends only after a round of promotions and aborts, so that every route is at rest.
	for round := 0; round%2 == 1 || time.Since(started) < length; round++ {
		for i, c := range cyclers {
			next := time.Now().Add(soakPace)
			c.settle()
			switch {
			case round%2 == 0:
				c.Deploy(fmt.Sprint("v", 2+round/2))
				c.settle = func() { c.AwaitPause(); c.expect(50) }
			case (round/2+i)%2 == 0:
				promotions++
				c.Promote()
				c.settle = func() { c.AwaitHealthy(); c.atRest() }
			default:
				aborts++
				c.Abort()
				c.settle = func() { c.AwaitAborted(); c.atRest() }
			}
			if i%soakEditEvery == 0 {
				edits++
				e.EditNeighbour()
			}
			resident, err := e.Faults.PluginMemory(e.Ctx)
			e.Must(err)
			memory = append(memory, float64(resident)/(1<<20))
			e.Hold(time.Until(next))
		}
		if round%2 == 1 {
			e.ReplaceNeighbourPod()
		}
	}
	for _, c := range cyclers {
		c.settle()
	}

	e.Notef("%d Rollouts went through %d promotions and %d aborts in %s, beside %d edits of a neighbour.",
		len(cyclers), promotions, aborts, time.Since(started).Round(time.Second), edits)
	e.Notef("Leftovers on routes: none, in a check after each promotion and abort.")
	failed, sent := e.NeighbourFailures()
	e.Notef("Failed neighbour requests: %d of %d.", failed, sent)
	e.Notef("The plugin's resident memory, as the median of each tenth of the run: %s MiB.", strings.Trim(fmt.Sprintf("%.1f", medians(memory, 10)), "[]"))
	if err := flat(memory); err != nil {
		e.Failf(pluginMemory, "%v", err)
	}
}

func (c *cycler) atRest() {
	c.expect(0)
	c.ExpectClean()
}

// expect judges the share where there is background traffic. Elsewhere it waits until just the right revisions answer.
func (c *cycler) expect(percent float64) {
	want := c.Split(percent)
	if c.Route.Probe != nil {
		c.ExpectSplit(want)
		return
	}
	c.e.Await(framework.SplitCheck, fmt.Sprintf("%s on route %s", want, c.Name), framework.GatewayBound, func() error {
		seen := traffic.Split{}
		for range 20 {
			answer, err := c.e.Ask(c.Route.Request("/"))
			if err != nil {
				return err
			}
			if answer.App != c.Name || want[answer.Revision] == 0 {
				return fmt.Errorf("an answer from %s %s", answer.App, answer.Revision)
			}
			seen[answer.Revision]++
		}
		if len(seen) < len(want) {
			return fmt.Errorf("%s", seen)
		}
		return nil
	})
}

// flat compares the last third of the readings with the middle one. In the first, a process grows to its working size.
func flat(mebibytes []float64) error {
	if thirds := medians(mebibytes, 3); thirds[2] > thirds[1]*(1+memorySlack) {
		return fmt.Errorf("wanted the plugin's memory to grow by at most %.0f%% from the middle third of the run to the last; saw %.1f MiB, then %.1f MiB",
			100*memorySlack, thirds[1], thirds[2])
	}
	return nil
}

// medians cuts the readings into equal parts, and returns the median of each.
func medians(readings []float64, parts int) []float64 {
	middles := make([]float64, parts)
	for i := range middles {
		part := slices.Sorted(slices.Values(readings[i*len(readings)/parts : (i+1)*len(readings)/parts]))
		middles[i] = part[len(part)/2]
	}
	return middles
}
