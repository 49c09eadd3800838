package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/trueweight/trueweight/internal/exit"
)

var cleansUp atomic.Bool

// Main does a program's work, prints its error and exits with its status. An interrupt ends the program at once,
// whatever the work is waiting for, unless that has called CleansUp.
func Main(program string, work func(context.Context) error) {
	ctx, _ := Interruptible(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- work(ctx) }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		if err = exit.With(exit.CannotRun, errors.New("interrupted")); cleansUp.Load() {
			err = <-ended
		}
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
	}
	os.Exit(int(exit.Of(err)))
}

// CleansUp has an interrupt only end the work's context from now on, so that it can remove what it has made.
func CleansUp() {
	cleansUp.Store(true)
	// Ctrl-C also ends a `tee` after us, and printing to that must not end the program.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

// Interruptible returns a context that ends on Ctrl-C, SIGTERM, or a hang-up that nohup does not keep off.
func Interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}

// InterruptSelf does to this process what Ctrl-C would.
func InterruptSelf() { _ = syscall.Kill(os.Getpid(), syscall.SIGTERM) }

// Yield lowers the priority of this process's group.
func Yield() {
	const niceness = 5
	_ = syscall.Setpriority(syscall.PRIO_PGRP, 0, niceness)
}
