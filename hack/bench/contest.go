package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/embedded/sandbox"
	"github.com/trueweight/trueweight/providers/all"
	"github.com/trueweight/trueweight/suites/backend"
)

var subcommands = map[string]func(context.Context, []string) error{"aborts": aborts.inside, "wave": wave.inside, "backend": runBackend}

// contest is a benchmark in which the plugins take turns, each on a new cluster with the real controller and gateway.
type contest struct {
	name, title string
	providers   []string
	// unlimited lifts the rate limits of the controller and the plugin.
	unlimited bool
	// rows names the figures, in the order of the table.
	rows    []string
	measure func(context.Context, *fleet, figures) error
}

// figures holds the times of each row, in seconds.
type figures map[string][]float64

func (f figures) add(row string, times ...time.Duration) {
	for _, t := range times {
		f[row] = append(f[row], t.Seconds())
	}
}

func (c contest) run(ctx context.Context, out io.Writer, o options) error {
	binaries := []string{o.plugin}
	if o.peer != "" {
		binaries = append(binaries, o.peer)
	}
	if o.provider != "" {
		c.providers = []string{o.provider}
	}
	t := newTable(out)
	for _, provider := range c.providers {
		if _, err := c.cluster(ctx, o.plugin, provider); err != nil {
			return err // This fills the cache, which the sandbox has no network for.
		}
		results := [2]figures{{}, {}}
		for round := range o.rounds {
			for turn := range binaries {
				i := (round + turn) % len(binaries) // Neither always goes first.
				measured, err := c.inSandbox(ctx, binaries[i], provider)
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
				t.line("%s\t%s\t%s\t%.2f", row, spread(ours), spread(theirs), middle(ours)/middle(theirs))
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

func middle(times []float64) float64 { return median(times, func(t float64) float64 { return t }) }

func spread(times []float64) string {
	return fmt.Sprintf("%.2f s (%.2f to %.2f)", middle(times), slices.Min(times), slices.Max(times))
}

func (c contest) inSandbox(ctx context.Context, binary, provider string) (measured figures, err error) {
	cmd, err := sandbox.Command(ctx, c.name, binary, provider)
	if err != nil {
		return nil, err
	}
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	return measured, json.Unmarshal(output, &measured)
}

// cluster describes the provider's cell.
func (c contest) cluster(ctx context.Context, plugin, provider string) (*embedded.Cluster, error) {
	cluster := &embedded.Cluster{Plugin: plugin, Log: progress.New(io.Discard, time.Now())}
	if c.unlimited {
		cluster.PluginArgs, cluster.ControllerArgs = noLimit, []string{"--qps=100000", "--burst=100000"}
	}
	store, err := programs.UserStore(progress.New(os.Stderr, time.Now()))
	if err != nil {
		return nil, err
	}
	if cluster.Cell, err = cellOf(provider); err != nil {
		return nil, err
	}
	if cluster.Provider, err = all.Named(cluster.Cell.Provider); err != nil {
		return nil, err
	}
	cluster.Programs, err = embedded.Obtain(ctx, store, cluster.Cell, cluster.Provider)
	return cluster, err
}

// inside is the part that runs in the sandbox.
func (c contest) inside(ctx context.Context, args []string) error {
	cluster, err := c.cluster(ctx, args[1], args[2])
	if err != nil {
		return err
	}
	measured, err := onFleet(ctx, cluster, c.measure)
	if err = errors.Join(err, cluster.Stop(ctx)); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(measured)
}

// runBackend is a pod, whose argument is its revision.
func runBackend(ctx context.Context, args []string) error {
	ip, err := netip.ParseAddr(os.Getenv("POD_IP"))
	if err != nil {
		return err
	}
	server, err := backend.Start(backend.Config{IP: ip, Ports: backend.PodPorts(), Identity: backend.Answer{App: "bench", Revision: args[1]}})
	if err == nil {
		server.Wait(ctx)
	}
	return err
}
