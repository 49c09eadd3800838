// Package process is the one place that handles signals and child processes. No child outlives the harness.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Spec says how to start a program.
type Spec struct {
	// Name is also the name of its log.
	Name string
	Path string
	Args []string
	// Env is all that it gets besides PATH and TMPDIR, so that the user's settings and credentials stay out of the cell.
	Env []string
	Dir string
	// Root, if set, is the folder that the program sees as its root, in which Path and Dir lie.
	Root string
	// NotRoot makes a program that the sandbox's root starts see itself as an ordinary user.
	NotRoot bool
}

// Process is a running program.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Start runs a program and appends its output to the log file.
func Start(spec Spec, logFile string) (*Process, error) {
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("open the log of %s: %w", spec.Name, err)
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(spec.Path, spec.Args...) //nolint:noctx // It lives until Stop, not for one call.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}, spec.Env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = spec.Dir, log, log
	Tether(cmd)
	cmd.SysProcAttr.Chroot = spec.Root
	if spec.NotRoot {
		hideRoot(cmd)
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Name, err)
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // State reports how it ended.
		close(p.done)
	}()
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// State says how the process ended. It is valid once Done is closed.
func (p *Process) State() *os.ProcessState { return p.cmd.ProcessState }

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Stop asks the process to end. After the grace period, or once it has ended, it kills whatever is left of it and its children.
func (p *Process) Stop(grace time.Duration) {
	_ = p.Signal(syscall.SIGTERM) // It fails only when the process has ended already.
	select {
	case <-p.done:
	case <-time.After(grace):
	}
	_ = killGroup(p.PID())
	<-p.done
}

// killGroup kills a tethered process and its children.
func killGroup(pid int) error { return syscall.Kill(-pid, syscall.SIGKILL) }

// LastLines returns the end of a program's output, which is where it says why it failed.
func LastLines(output string) string {
	const keep = 10
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
