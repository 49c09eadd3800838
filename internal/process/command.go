package process

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Command returns a command that ends with the context or the harness, along with all that it has started.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	Tether(cmd)
	cmd.Cancel = func() error { return killGroup(cmd.Process.Pid) }
	cmd.WaitDelay = time.Second
	return cmd
}

// Output runs a command and returns what it printed. Its error has the end of the command's standard error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, LastLines(complaints.String()))
	}
	return output, err
}

// Run is Output for a command whose output is of no use.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// lifelineFD is the first descriptor after the standard ones.
const lifelineFD = 3

// Supervise runs a command whose processes clean up before they end. They inherit a pipe that closes when the context
// ends or this process dies, even by SIGKILL, and after it the files. Inherited finds both.
func Supervise(ctx context.Context, cleanUpTime time.Duration, output *os.File, files []*os.File, env []string, name string, args ...string) error {
	lifeline, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = lifeline.Close(), held.Close() }()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.Env = output, output, append([]*os.File{lifeline}, files...), append(os.Environ(), env...)
	// In a group of their own they get one interrupt. A second, from the terminal, would cut their clean-up short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = held.Close, cleanUpTime
	if err = cmd.Run(); err != nil && cmd.Process != nil {
		_ = killGroup(cmd.Process.Pid)
	}
	return err
}

// Inherited returns a context that ends when Supervise's pipe closes, and so many of its files.
func Inherited(count int) (context.Context, []*os.File) {
	var files []*os.File
	for fd := lifelineFD; fd <= lifelineFD+count; fd++ {
		syscall.CloseOnExec(fd)
		files = append(files, os.NewFile(uintptr(fd), "inherited"))
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, files[0])
	}()
	return ctx, files[1:]
}
