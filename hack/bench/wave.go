package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	// Each wave has this many further Rollouts, which are aborted from their pause in the midst of it.
	bystanders = 3

	waveServed  = "Whole wave, until it is served"
	waveWritten = "Whole wave, to the routes"
	wavePaused  = "Whole wave, to the pause"
	waveAbort   = "Slowest abort, to its route"
	frozenAbort = "The same, gateway frozen"
)

// wave deploys many Rollouts at once, and aborts others meanwhile.
var wave = contest{
	name: "wave", title: "100 deploys with no rate limits", providers: []string{"istio", "traefik"}, unlimited: true,
	rows: []string{waveServed, waveWritten, wavePaused, waveAbort, frozenAbort}, measure: measureWaves,
}

// measureWaves runs a wave with the gateway healthy, and another with its controller frozen if its proxy is apart.
func measureWaves(ctx context.Context, f *fleet) error {
	f.abortDelay = "1" // The controller's loop after an abort is timed elsewhere.
	rollouts, first, second := names("app", waveSize), names("first", bystanders), names("second", bystanders)
	var began time.Time
	err := inOrder(
		func() error { return f.create(ctx, slices.Concat(rollouts, first, second)) },
		func() error { return f.pause(ctx, slices.Concat(first, second)) },
		func() error {
			time.Sleep(calm)
			began = time.Now()
			return f.deployAndAbort(ctx, rollouts, first, waveAbort)
		},
		func() error { return f.awaitWave(ctx, rollouts, began) },
	)
	if err != nil || !f.cell.Features[feature.SeparateProxy] {
		return err
	}
	return inOrder(
		func() error { return f.rollBack(ctx, rollouts) },
		func() error { return f.cluster.Interrupt(ctx, target.GatewayController) },
		func() error {
			time.Sleep(calm)
			return f.deployAndAbort(ctx, rollouts, second, frozenAbort)
		},
	)
}

// awaitWave times the three ends of a wave, each apart: a gateway can serve a weight before the Rollout pauses, or after.
func (f *fleet) awaitWave(ctx context.Context, rollouts []string, began time.Time) error {
	var written, served, paused time.Time
	err := together(func() (err error) {
		if err = f.await(ctx, "to have the last weight", rollouts, len(rollouts), func(name string) bool { return f.weights[name] == lastWeight }); err == nil {
			written = time.Now()
			served, err = f.awaitServed(ctx, rollouts, lastWeight)
		}
		return err
	}, func() error {
		defer func() { paused = time.Now() }()
		return f.await(ctx, "to pause", rollouts, len(rollouts), f.paused)
	})
	f.record(waveServed, served.Sub(began))
	f.record(waveWritten, written.Sub(began))
	f.record(wavePaused, paused.Sub(began))
	return err
}

// deployAndAbort aborts a bystander when a quarter, a half and three quarters of the wave have been given a weight.
func (f *fleet) deployAndAbort(ctx context.Context, rollouts, aborted []string, row string) error {
	delays := make([]time.Duration, len(aborted))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return f.deploy(ctx, rollouts, canaryRevision) })
	for i, name := range aborted {
		group.Go(func() error {
			err := errors.Join(
				f.await(ctx, "to be given a weight", rollouts, len(rollouts)*(i+1)/(len(aborted)+1), f.weighted),
				f.await(ctx, "to be paused still", aborted[i:i+1], 1, f.paused))
			asked := time.Now()
			if err = errors.Join(err, f.abort(ctx, name)); err != nil {
				return err
			}
			err = f.await(ctx, "to be aborted", aborted[i:i+1], 1, f.back)
			delays[i] = time.Since(asked)
			return err
		})
	}
	err := group.Wait()
	f.record(row, slices.Max(delays))
	return err
}
