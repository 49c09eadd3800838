package main

import (
	"cmp"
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

const (
	// One wave can take a third longer than the next on a shared machine.
	waveRounds = 7
	// The states of the gateway. A frozen one takes up no change, and writes no status.
	healthy, frozen = "healthy", "frozen"
)

var subcommands = map[string]func(context.Context, []string) error{"wave": runWaves, "backend": runBackend}

// waveSample is one wave.
type waveSample struct {
	// Abort is the time that the slowest abort took to reach its route.
	Abort time.Duration
	// Wave is the time until every Rollout stood at its pause, with its weight on its route. It is 0 for a frozen gateway.
	Wave time.Duration
}

// waveSamples holds a wave for each state of the gateway.
type waveSamples map[string]waveSample

// benchWave deploys many Rollouts at once, under the real controller and gateway, and aborts others meanwhile.
func benchWave(ctx context.Context, out io.Writer, o options) error {
	if _, err := waveCluster(ctx, o.plugin, o.provider); err != nil {
		return err // This fills the cache, which the sandbox has no network for.
	}
	binaries := []string{o.plugin}
	if o.peer != "" {
		binaries = append(binaries, o.peer)
	}
	samples := make([][]waveSamples, len(binaries))
	for round := range waveRounds {
		for turn := range binaries {
			i := (round + turn) % len(binaries) // Neither always goes first.
			binary := binaries[i]
			sample, err := inSandbox(ctx, binary, o.provider)
			if err != nil {
				return fmt.Errorf("%s: %w", binary, err)
			}
			fmt.Fprintf(os.Stderr, "wave: round %d of %d: %s: %+v\n", round+1, waveRounds, filepath.Base(binary), sample)
			samples[i] = append(samples[i], sample)
		}
	}

	t := newTable(out)
	t.line("Wave of %d on %s\tSlowest abort\tThe same, gateway frozen\tWhole wave\tIts range", waveSize, o.provider)
	figures := make([][3]float64, len(binaries))
	for i, name := range []string{"plugin", "peer"}[:len(binaries)] {
		figures[i] = [3]float64{
			median(samples[i], func(s waveSamples) float64 { return s[healthy].Abort.Seconds() }),
			median(samples[i], func(s waveSamples) float64 { return s[frozen].Abort.Seconds() }),
			median(samples[i], func(s waveSamples) float64 { return s[healthy].Wave.Seconds() }),
		}
		slices.SortFunc(samples[i], func(a, b waveSamples) int { return cmp.Compare(a[healthy].Wave, b[healthy].Wave) })
		t.line("%s\t%.2f s\t%.2f s\t%.1f s\t%.1f to %.1f s", name, figures[i][0], figures[i][1], figures[i][2],
			samples[i][0][healthy].Wave.Seconds(), samples[i][waveRounds-1][healthy].Wave.Seconds())
	}
	if o.peer != "" {
		ours, theirs := figures[0], figures[1]
		t.line("\nThe slowest abort is %.1f times as fast as the peer's, and %.1f times with the gateway frozen", theirs[0]/ours[0], theirs[1]/ours[1])
		t.line("The wave takes %.2f times as long as the peer's", ours[2]/theirs[2])
	}
	return t.Flush()
}

func inSandbox(ctx context.Context, binary, provider string) (samples waveSamples, err error) {
	cmd, err := sandbox.Command(ctx, "wave", binary, provider)
	if err != nil {
		return nil, err
	}
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	return samples, json.Unmarshal(output, &samples)
}

// waveCluster describes the provider's cell, with no rate limit on the controller or the plugin.
func waveCluster(ctx context.Context, plugin, provider string) (*embedded.Cluster, error) {
	c := &embedded.Cluster{
		Plugin: plugin, PluginArgs: noLimit, ControllerArgs: []string{"--qps=100000", "--burst=100000"}, Log: progress.New(io.Discard, time.Now()),
	}
	store, err := programs.UserStore(progress.New(os.Stderr, time.Now()))
	if err != nil {
		return nil, err
	}
	if c.Cell, err = cellOf(provider); err != nil {
		return nil, err
	}
	if c.Provider, err = all.Named(c.Cell.Provider); err != nil {
		return nil, err
	}
	c.Programs, err = embedded.Obtain(ctx, store, c.Cell, c.Provider)
	return c, err
}

// runWaves is the part that runs in the sandbox.
func runWaves(ctx context.Context, args []string) error {
	c, err := waveCluster(ctx, args[1], args[2])
	if err != nil {
		return err
	}
	samples, err := measureWaves(ctx, c)
	if err = errors.Join(err, c.Stop(ctx)); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(samples)
}

// runBackend is a pod. The wave sends it nothing but readiness probes.
func runBackend(ctx context.Context, _ []string) error {
	ip, err := netip.ParseAddr(os.Getenv("POD_IP"))
	if err != nil {
		return err
	}
	server, err := backend.Start(backend.Config{IP: ip, Ports: backend.PodPorts()})
	if err == nil {
		server.Wait(ctx)
	}
	return err
}
