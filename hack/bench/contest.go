package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/progress"
)

// contest is a benchmark in which the plugins take turns, each on a new cluster with the real controller and gateway.
type contest struct {
	name, title string
	providers   []string
	// unlimited lifts the rate limits of the controller and the plugin.
	unlimited bool
	// rows names the figures, in the order of the table.
	rows    []string
	measure func(context.Context, *fleet) error
}

// figures holds the times of each row, in seconds.
type figures map[string][]float64

func (c contest) run(ctx context.Context, o options) error {
	binaries := []string{o.plugin}
	if o.peer != "" {
		binaries = append(binaries, o.peer)
	}
	if o.provider != "" {
		c.providers = []string{o.provider}
	}
	t := newTable()
	for _, provider := range c.providers {
		results := [2]figures{{}, {}}
		for round := range o.rounds {
			for turn := range binaries {
				i := (round + turn) % len(binaries) // Neither always goes first.
				measured, err := c.onCluster(ctx, binaries[i], provider)
				if err != nil {
					return fmt.Errorf("%s on %s: %w", binaries[i], provider, err)
				}
				fmt.Fprintf(os.Stderr, "%s on %s: round %d of %d: %s\n", c.name, provider, round+1, o.rounds, filepath.Base(binaries[i]))
				for _, row := range c.rows {
					fmt.Fprintf(os.Stderr, "  %s: %.2f\n", row, measured[row])
					results[i][row] = append(results[i][row], measured[row]...)
				}
			}
		}
		t.line("%s, on %s\tPlugin\tPeer\tPlugin over peer", c.title, provider)
		for _, row := range c.rows {
			if ours, theirs := results[0][row], results[1][row]; len(ours) > 0 && len(theirs) > 0 {
				t.line("%s\t%s\t%s\t%.2f", row, spread(ours), spread(theirs), median(ours)/median(theirs))
			} else if len(ours) > 0 {
				t.line("%s\t%s", row, spread(ours))
			}
		}
		t.line("")
		if err := t.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// onCluster measures a plugin on a new cluster of the provider's first cell.
func (c contest) onCluster(ctx context.Context, plugin, provider string) (_ figures, err error) {
	options := cluster.Options{Settings: cluster.Settings{Plugin: plugin}, Log: progress.New(io.Discard, time.Now())}
	if c.unlimited {
		options.PluginArgs, options.ControllerArgs = noLimit, []string{"--qps=100000", "--burst=100000"}
	}
	if options.Store, err = cluster.UserStore(progress.New(os.Stderr, time.Now())); err != nil {
		return nil, err
	}
	if options.Cell, err = matrix.DefaultCell(provider); err != nil {
		return nil, err
	}
	if options.Provider, err = matrix.Named(options.Cell.Provider, nil); err != nil {
		return nil, err
	}
	sandboxed := &embedded.Cluster{Options: options}
	if err := sandboxed.Prepare(ctx); err != nil {
		return nil, err
	}
	defer func() { _ = sandboxed.Stop(ctx) }()
	running, err := sandboxed.Start(ctx)
	if err != nil {
		return nil, err
	}
	return onFleet(ctx, running, c.measure)
}
