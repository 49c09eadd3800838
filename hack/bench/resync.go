package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

const (
	few, many = 100, 1000
	rounds    = 5
	// A case that has taken longer than this is bound by its rate limit, and would take as long again.
	repeatBelow = 45 * time.Second
)

// benchCase is one row of the table.
type benchCase struct {
	name, binary string
	args         []string
	rollouts     int
	samples      []sample
}

// benchResync times an idle resync of many Rollouts, over RPC and against a real API server.
func benchResync(ctx context.Context, out io.Writer, o options) error {
	plugin, peer := o.plugin, o.peer
	cases := []*benchCase{{name: "plugin", binary: plugin, rollouts: few}, {name: "plugin", binary: plugin, rollouts: many}}
	if peer != "" {
		cases = append(cases,
			&benchCase{name: "peer", binary: peer, rollouts: few},
			&benchCase{name: "peer, limit lifted", binary: peer, rollouts: many, args: noLimit})
	}
	cluster, err := newCluster(ctx, many)
	if err != nil {
		return err
	}
	defer cluster.Stop()

	// The cases take turns, so that other load on the machine falls on all alike.
	for round := range rounds {
		fmt.Fprintf(os.Stderr, "resync: round %d of %d\n", round+1, rounds)
		for _, c := range cases {
			if round > 0 && c.samples[0].resync > repeatBelow {
				continue
			}
			s, err := cluster.measure(ctx, c)
			if err != nil {
				return fmt.Errorf("%s with %d Rollouts: %w", c.name, c.rollouts, err)
			}
			c.samples = append(c.samples, s)
		}
	}
	return reportResync(out, cases)
}

func median[S any, T cmp.Ordered](samples []S, of func(S) T) T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (c *benchCase) seconds() float64 {
	return median(c.samples, func(s sample) float64 { return s.resync.Seconds() })
}

func reportResync(out io.Writer, cases []*benchCase) error {
	t := newTable(out)
	t.line("Idle resync\tRollouts\tRuns\tResync\tAbort delay\tReads\tWrites\tPeak memory\tSize")
	for _, c := range cases {
		info, err := os.Stat(c.binary)
		if err != nil {
			return err
		}
		t.line("%s\t%d\t%d\t%.2f s\t%.2f s\t%d\t%d\t%.1f MiB\t%.1f MB", c.name, c.rollouts, len(c.samples), c.seconds(),
			median(c.samples, func(s sample) float64 { return s.abort.Seconds() }),
			median(c.samples, func(s sample) int { return s.reads }), median(c.samples, func(s sample) int { return s.writes }),
			median(c.samples, func(s sample) float64 { return s.peakMiB }), float64(info.Size())/1e6)
	}
	t.line("\n%d times the Rollouts take %.1f times as long", many/few, cases[1].seconds()/cases[0].seconds())
	if len(cases) > 2 {
		t.line("%.2f times as fast as the peer with its limit lifted, with %d Rollouts", cases[3].seconds()/cases[1].seconds(), many)
		t.line("%.0f times as fast as the peer at its defaults, with %d Rollouts", cases[2].seconds()/cases[0].seconds(), few)
	}
	return t.Flush()
}
