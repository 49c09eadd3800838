// Command bench times plugin binaries in an idle resync of many Rollouts, over RPC and against a real API server.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"text/tabwriter"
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

func main() {
	plugin := flag.String("plugin", "bin/gatewayapi-plugin", "the plugin to time")
	peer := flag.String("peer", "", "another plugin binary to compare it with")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *plugin, *peer)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, plugin, peer string) error {
	cases := []*benchCase{{name: "plugin", binary: plugin, rollouts: few}, {name: "plugin", binary: plugin, rollouts: many}}
	if peer != "" {
		cases = append(cases,
			&benchCase{name: "peer", binary: peer, rollouts: few},
			&benchCase{name: "peer, limit lifted", binary: peer, rollouts: many, args: []string{"-kubeClientQPS=100000", "-kubeClientBurst=100000"}})
	}
	sizes := map[string]int64{}
	for _, c := range cases {
		info, err := os.Stat(c.binary)
		if err != nil || info.IsDir() {
			return errors.Join(fmt.Errorf("%s is not a plugin binary: name one that is built for this machine", c.binary), err)
		}
		sizes[c.binary] = info.Size()
	}
	cluster, err := newCluster(ctx, many)
	if err != nil {
		return err
	}
	defer cluster.Stop()

	// The cases take turns, so that other load on the machine falls on all alike.
	for round := range rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\n", round+1, rounds)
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
	return report(os.Stdout, cases, sizes)
}

func median[T cmp.Ordered](c *benchCase, of func(sample) T) T {
	values := make([]T, len(c.samples))
	for i, s := range c.samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (c *benchCase) seconds() float64 {
	return median(c, func(s sample) float64 { return s.resync.Seconds() })
}

func report(out io.Writer, cases []*benchCase, sizes map[string]int64) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) } // Flush reports errors.
	line("%d workers, %d cores, %s/%s; medians", workers, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	line("\nBinary\tRollouts\tRuns\tResync\tAbort delay\tReads\tWrites\tPeak memory\tSize")
	for _, c := range cases {
		line("%s\t%d\t%d\t%.2f s\t%.2f s\t%d\t%d\t%.1f MiB\t%.1f MB", c.name, c.rollouts, len(c.samples), c.seconds(),
			median(c, func(s sample) float64 { return s.abort.Seconds() }),
			median(c, func(s sample) int { return s.reads }), median(c, func(s sample) int { return s.writes }),
			median(c, func(s sample) float64 { return s.peakMiB }), float64(sizes[c.binary])/1e6)
	}
	line("\n%d times the Rollouts take %.1f times as long", many/few, cases[1].seconds()/cases[0].seconds())
	if len(cases) > 2 {
		line("%.0f times as fast as the peer at its defaults, with %d Rollouts", cases[2].seconds()/cases[0].seconds(), few)
		line("%.1f times as fast as the peer with its limit lifted, with %d Rollouts", cases[3].seconds()/cases[1].seconds(), many)
	}
	return table.Flush()
}
