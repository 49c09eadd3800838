package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	idleTries, manyAborts = 5, 20

	idleAbort     = "One abort, idle cluster"
	idleEdit      = "A neighbour's edit after it"
	manyAbort     = "Slowest of twenty aborts"
	manyEdit      = "A neighbour's edit after them"
	manyStep      = "Another Rollout's step after them, to its route"
	manyScaleDown = "Their last canary pod scaled away"
	busyAbort     = "One abort during 100 deploys"

	neighbour = "neighbour"
)

// stepping are Rollouts that take a step during the loops of twenty aborts: as those begin, and later.
var stepping = names("stepping", 2)

// aborts times an abort from the change of the Rollout's status to the canary's last response.
var aborts = contest{
	name: "aborts", title: "Aborts with everything at its defaults", providers: []string{"istio", "envoy", "traefik"},
	rows: []string{idleAbort, idleEdit, manyAbort, manyEdit, manyStep, manyScaleDown, busyAbort}, measure: measureAborts,
}

func measureAborts(ctx context.Context, f *fleet) error {
	single, many, busy, rollouts := names("single", 1), names("many", manyAborts), names("busy", bystanders), names("app", waveSize)
	steps := []func() error{func() error { return f.create(ctx, slices.Concat(single, many, busy, stepping, []string{neighbour})) }}
	for range idleTries {
		steps = append(steps, func() error { return f.pause(ctx, single) }, func() error {
			time.Sleep(calm)
			return together(
				func() error { return f.timeAborts(ctx, single, 5*time.Millisecond, idleAbort) },
				func() error { return f.timeEdits(ctx, 2, idleEdit) },
			)
		}, func() error { return f.rollBack(ctx, single) })
	}
	return inOrder(append(steps,
		func() error { return f.pause(ctx, slices.Concat(many, busy, stepping)) },
		func() error { return f.timeManyAborts(ctx, many) },
		func() error { return f.create(ctx, rollouts) },
		func() error {
			time.Sleep(calm)
			parts := []func() error{func() error { return f.deploy(ctx, rollouts, canaryRevision) }}
			for i := range busy {
				parts = append(parts, func() error {
					time.Sleep(time.Duration(i+1) * calm)
					return f.timeAborts(ctx, busy[i:i+1], 25*time.Millisecond, busyAbort)
				})
			}
			return together(parts...)
		},
	)...)
}

func (f *fleet) timeManyAborts(ctx context.Context, rollouts []string) error {
	time.Sleep(calm)
	began := time.Now()
	parts := []func() error{
		func() error { return f.timeAborts(ctx, rollouts, 100*time.Millisecond, manyAbort) },
		func() error { return f.timeEdits(ctx, 10, manyEdit) },
		func() error {
			err := f.await(ctx, "to lose their canary", rollouts, len(rollouts), func(name string) bool {
				return f.statuses[name].Abort && f.statuses[name].UpdatedReplicas == 0
			})
			f.record(manyScaleDown, time.Since(began))
			return err
		},
	}
	for i, name := range stepping {
		parts = append(parts, func() error {
			time.Sleep(time.Second + time.Duration(i)*3*calm)
			asked := time.Now()
			err := errors.Join(f.patchStatus(ctx, name, `{"pauseConditions":null}`),
				f.await(ctx, "to go on", stepping[i:i+1], 1, func(name string) bool { return f.weights[name] != lastWeight }))
			f.record(manyStep, time.Since(asked))
			return err
		})
	}
	return together(parts...)
}

// timeAborts aborts Rollouts at once, and records the time of the slowest.
func (f *fleet) timeAborts(ctx context.Context, rollouts []string, interval time.Duration, row string) error {
	times := make([]time.Duration, len(rollouts))
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range rollouts {
		group.Go(func() error {
			asked := time.Now()
			last, err := f.lastCanaryResponse(ctx, name, interval, func() error { return f.abort(ctx, name) })
			times[i] = max(0, last.Sub(asked))
			return err
		})
	}
	err := group.Wait()
	f.record(row, slices.Max(times))
	return err
}

// timeEdits changes a route of no canary again and again, while the controller's loop after an abort lasts.
func (f *fleet) timeEdits(ctx context.Context, edits int, row string) error {
	const apart = 2500 * time.Millisecond
	for end := time.Now().Add(time.Duration(edits) * apart); time.Now().Before(end); {
		time.Sleep(apart)
		took, err := f.timeEdit(ctx, neighbour)
		if err != nil {
			return err
		}
		f.record(row, took)
	}
	return nil
}

func together(parts ...func() error) error {
	var group errgroup.Group
	for _, part := range parts {
		group.Go(part)
	}
	return group.Wait()
}
