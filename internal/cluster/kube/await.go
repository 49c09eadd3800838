package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/e2e-framework/klient/wait"
)

const pollInterval = 100 * time.Millisecond

// Await polls until check returns nil. On a timeout the error says what was awaited and what was last seen.
func Await(ctx context.Context, what string, timeout time.Duration, check func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	last := errors.New("no answer")
	err := wait.For(func(ctx context.Context) (bool, error) {
		err := check(ctx)
		// A check that the deadline cut short says less than the one before it.
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	}, wait.WithContext(bounded), wait.WithTimeout(timeout), wait.WithInterval(pollInterval), wait.WithImmediate())
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
	default:
		return fmt.Errorf("waited %s for %s: %w", timeout, what, last)
	}
}
