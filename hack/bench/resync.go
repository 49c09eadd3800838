package main

import (
	"context"
	"fmt"
	"os"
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
	// Each of these has a value for each run.
	seconds, abortSeconds, reads, writes, peakMiB []float64
}

// benchResync times an idle resync of many Rollouts, over RPC and against a real API server.
func benchResync(ctx context.Context, o options) error {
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
			if round > 0 && c.seconds[0] > repeatBelow.Seconds() {
				continue
			}
			if err := cluster.measure(ctx, c); err != nil {
				return fmt.Errorf("%s with %d Rollouts: %w", c.name, c.rollouts, err)
			}
		}
	}
	return reportResync(cases)
}

func reportResync(cases []*benchCase) error {
	t := newTable()
	t.line("Idle resync\tRollouts\tRuns\tResync\tAbort delay\tReads\tWrites\tPeak memory\tSize")
	for _, c := range cases {
		info, err := os.Stat(c.binary)
		if err != nil {
			return err
		}
		t.line("%s\t%d\t%d\t%.2f s\t%.2f s\t%.0f\t%.0f\t%.1f MiB\t%.1f MB", c.name, c.rollouts, len(c.seconds),
			median(c.seconds), median(c.abortSeconds), median(c.reads), median(c.writes), median(c.peakMiB), float64(info.Size())/1e6)
	}
	t.line("\n%d times the Rollouts take %.1f times as long", many/few, median(cases[1].seconds)/median(cases[0].seconds))
	if len(cases) > 2 {
		t.line("%.2f times as fast as the peer with its limit lifted, with %d Rollouts", median(cases[3].seconds)/median(cases[1].seconds), many)
		t.line("%.0f times as fast as the peer at its defaults, with %d Rollouts", median(cases[2].seconds)/median(cases[0].seconds), few)
	}
	return t.Flush()
}
