//go:build !linux

package process

import (
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"syscall"
)

// Sandbox is unsupported on this system.
func Sandbox(context.Context, ...string) *exec.Cmd { return &exec.Cmd{Err: errors.ErrUnsupported} }

// EnterSandbox is unsupported on this system.
func EnterSandbox(...string) error { return errors.ErrUnsupported }

// PrivateDir is unsupported on this system.
func PrivateDir(string) error { return errors.ErrUnsupported }

// ImageRoot is unsupported on this system.
func ImageRoot(string, string, ...string) error { return errors.ErrUnsupported }

// LendSockets is unsupported on this system.
func LendSockets(string) (io.Closer, error) { return nil, errors.ErrUnsupported }

// SandboxDialer is unsupported on this system.
func SandboxDialer(string) net.Dialer {
	return net.Dialer{ControlContext: func(context.Context, string, string, syscall.RawConn) error { return errors.ErrUnsupported }}
}

// MachineMemory returns 0, since there are no sandboxes to use it.
func MachineMemory() uint64 { return 0 }
