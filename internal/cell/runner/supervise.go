package runner

import (
	"context"
	"errors"
	"fmt"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// WorkerCommand is the hidden subcommand that calls Work.
const WorkerCommand = "worker"

// cleanupTime bounds all that a worker does after its spec has ended.
const cleanupTime = 3 * time.Minute

const workerNiceness = 5

// timeLimit only catches a spec that hangs: each of its waits has a bound of its own.
func timeLimit(spec suites.Spec) time.Duration {
	return 8*time.Minute + 3*time.Duration(spec.Seconds)*time.Second
}

// supervise runs one spec in a worker process. A worker that leaves no report has failed.
func (o Options) supervise(ctx context.Context, spec suites.Spec) result.Spec {
	started := time.Now()
	p := &Parent{
		ctx: ctx, faults: o.Faults, ended: make(chan struct{}), interrupted: map[target.Component]bool{},
		job: Job{ID: spec.ID, Target: o.Target, Dir: filepath.Join(o.Dir, spec.ID)},
	}
	err := errors.Join(p.runWorker(timeLimit(spec)+cleanupTime+time.Minute), p.restoreAll())

	p.mu.Lock()
	defer p.mu.Unlock()
	var observed result.Spec
	if p.report != nil {
		observed = *p.report
	} else if err == nil {
		err = errors.New("it left no report")
	}
	if err != nil {
		observed.Failures = append(observed.Failures, result.Failure{
			Check: checkWorker, Message: fmt.Sprintf("wanted the worker to finish; saw: %v (its log is in %s)", err, p.job.Dir),
		})
	}
	observed.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return observed
}

// Job is what a worker is to do.
type Job struct {
	ID     string
	Target target.Target
	Dir    string
}

// Parent is what a worker may ask of the process that started it. Its exported methods are called by RPC.
type Parent struct {
	ctx    context.Context
	job    Job
	faults target.Faults
	ended  chan struct{}

	mu          sync.Mutex
	report      *result.Spec
	interrupted map[target.Component]bool
}

func (p *Parent) runWorker(limit time.Duration) error {
	defer close(p.ended)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.job.Dir, 0o755); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(p.job.Dir, "spec.log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()
	server := rpc.NewServer()
	if err := server.Register(p); err != nil {
		return errors.Join(err, ours.Close())
	}
	// JSON, because gob would turn a pointer to zero seconds into nil.
	go server.ServeCodec(jsonrpc.NewServerCodec(ours))

	// An interrupt does not kill the worker: it learns of that from AwaitStop, and cleans up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), limit)
	defer cancel()
	command := exec.CommandContext(ctx, self, WorkerCommand)
	command.Stdout, command.Stderr, command.ExtraFiles = log, log, []*os.File{theirs}
	// Many workers share a few cores with the cluster, so each trades memory for CPU.
	command.Env = append(os.Environ(), "GOMAXPROCS=1", "GOGC=300")
	// In the terminal's process group it would be interrupted twice, and Ginkgo would skip the clean-up.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return err
	}
	// On a busy machine the load must yield to the gateway, or it would cause the timeouts that it then reports.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, command.Process.Pid, workerNiceness)
	if err := command.Wait(); err != nil {
		return errors.Join(err, ctx.Err())
	}
	return nil
}

// socketPair needs no path, and so has no limit on one and leaves nothing behind.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("make a socket for the worker: %w", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "worker"), os.NewFile(uintptr(fds[1]), "parent"), nil
}

// restoreAll keeps a spec that ended mid-fault from failing the next one.
func (p *Parent) restoreAll() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), cleanupTime)
	defer cancel()
	var errs []error
	// The others cannot come back while the API server is frozen.
	for _, component := range []target.Component{target.APIServer, target.GatewayController, target.RolloutsController} {
		if p.interrupted[component] {
			errs = append(errs, p.faults.Restore(ctx, component))
			delete(p.interrupted, component)
		}
	}
	return errors.Join(errs...)
}

// Job returns the worker's job.
func (p *Parent) Job(_ struct{}, job *Job) error {
	*job = p.job
	return nil
}

// AwaitStop returns when the worker should stop.
func (p *Parent) AwaitStop(struct{}, *struct{}) error {
	select {
	case <-p.ctx.Done():
	case <-p.ended:
	}
	return nil
}

// Report takes what the spec observed.
func (p *Parent) Report(report result.Spec, _ *struct{}) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.report = &report
	return nil
}

// Interrupt serves target.Faults.
func (p *Parent) Interrupt(component target.Component, _ *struct{}) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.faults.Interrupt(p.ctx, component)
	if err == nil {
		p.interrupted[component] = true
	}
	return err
}

// Restore serves target.Faults.
func (p *Parent) Restore(component target.Component, _ *struct{}) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.faults.Restore(p.ctx, component)
	if err == nil {
		delete(p.interrupted, component)
	}
	return err
}

// RestoreAll brings back whatever is still interrupted.
func (p *Parent) RestoreAll(struct{}, *struct{}) error { return p.restoreAll() }

// PluginMemory serves target.Faults.
func (p *Parent) PluginMemory(_ struct{}, bytes *int64) (err error) {
	*bytes, err = p.faults.PluginMemory(p.ctx)
	return err
}
