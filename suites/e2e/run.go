package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/trueweight/trueweight/internal/cell"
	"github.com/trueweight/trueweight/internal/cli"
)

// run is the `trueweight run` that owns the cluster and writes the result. It is this test binary, started again.
// In a process of its own it can have the embedded cluster's namespaces, and a breakpoint in a spec does not stop it.
type run struct {
	root   string
	flags  []string
	focus  string
	serial bool

	// Set by start.
	dir       string
	interrupt io.Closer
	ready     bool
	// waiting is closed when the run waits with a kept cluster, and ended when it has exited with err.
	waiting, ended chan struct{}
	err            error
	// reported means that Ginkgo has been given err.
	reported bool
}

func newRun(ctx context.Context, a cli.Additions, labelFilter string) (*run, error) {
	flags, err := flagsFrom(os.Getenv, labelFilter)
	if err != nil {
		return nil, err
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	r := &run{root: moduleRoot(here), flags: flags}
	if err := os.Chdir(r.root); err != nil {
		return nil, err
	}
	r.focus, r.serial, err = a.Plan(ctx, flags)
	return r, errors.Join(err, os.Chdir(here))
}

// moduleRoot is where relative paths start. A test runs in its package's folder, wherever the user stood.
func moduleRoot(start string) string {
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return start
}

// start returns the run's socket once its cluster is ready.
func (r *run) start(ctx context.Context, focus string) (socket string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if r.dir, err = os.MkdirTemp("", "trueweight-"); err != nil {
		return "", err
	}
	socket = filepath.Join(r.dir, "run")
	cmd := exec.Command(self, append([]string{"run"}, r.flags...)...) //nolint:noctx // It ends when its input closes.
	cmd.Args = append(cmd.Args, "--focus="+focus, "--"+cli.ServeFlag+"="+socket)
	cmd.Dir = r.root
	// Ctrl-C must not reach it, since the specs need the cluster in order to clean up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if r.interrupt, err = cmd.StdinPipe(); err != nil {
		return "", err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return "", err
	}
	r.waiting, r.ended = make(chan struct{}), make(chan struct{})
	go r.follow(cmd, output)

	for {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-r.ended:
			r.reported = true
			return "", r.err
		case <-time.After(50 * time.Millisecond):
		}
		if _, err := os.Stat(socket); err == nil {
			r.ready = true
			return socket, nil
		}
	}
}

// follow prints the run's output until it exits, and keeps its closing message as the error.
func (r *run) follow(cmd *exec.Cmd, output io.Reader) {
	defer close(r.ended)
	var message string
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		if first, found := strings.CutPrefix(line, cli.ErrorPrefix); found || message != "" {
			message += first
		} else {
			fmt.Print(line)
		}
		if strings.HasSuffix(line, cell.WaitingNotice+"\n") {
			close(r.waiting)
		}
		if err != nil {
			break
		}
	}
	if r.err = cmd.Wait(); r.err != nil && message != "" {
		r.err = errors.New(strings.TrimSpace(message))
	}
}

// awaitResult returns the run's verdict, unless the run goes on with a kept cluster.
func (r *run) awaitResult(ctx context.Context) error {
	if r.ended == nil || r.reported {
		return nil
	}
	if !r.ready {
		_ = r.interrupt.Close()
	}
	select {
	case <-r.waiting:
		return nil
	case <-r.ended:
		r.reported = true
		return r.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// end holds on to a kept cluster until Ctrl-C, and returns any verdict that Ginkgo has not been given.
func (r *run) end(ctx context.Context) error {
	if r.ended == nil {
		return nil
	}
	defer func() { _ = os.RemoveAll(r.dir) }()
	select {
	case <-r.waiting:
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		select {
		case <-ctx.Done():
		case <-r.ended:
		}
	default:
	}
	_ = r.interrupt.Close()
	if r.reported {
		return nil
	}
	<-r.ended
	return r.err
}
