//go:build !linux

// Package sandbox runs the harness inside private namespaces, which only Linux has.
package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"syscall"
)

// Command is unsupported on this system.
func Command(context.Context, ...string) (*exec.Cmd, error) { return nil, errors.ErrUnsupported }

// Enter is unsupported on this system.
func Enter(...string) (string, error) { return "", errors.ErrUnsupported }

// PrivateDir is unsupported on this system.
func PrivateDir(string) error { return errors.ErrUnsupported }

// ImageRoot is unsupported on this system.
func ImageRoot(string, string, ...string) error { return errors.ErrUnsupported }

// LendSockets is unsupported on this system.
func LendSockets(string) (io.Closer, error) { return nil, errors.ErrUnsupported }

// Dialer is unsupported on this system.
func Dialer(string) net.Dialer {
	return net.Dialer{ControlContext: func(context.Context, string, string, syscall.RawConn) error { return errors.ErrUnsupported }}
}
