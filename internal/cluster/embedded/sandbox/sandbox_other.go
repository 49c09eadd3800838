//go:build !linux

// Package sandbox runs the harness inside private namespaces, which only Linux has.
package sandbox

import (
	"context"
	"errors"
	"os/exec"
)

// Command is unsupported on this system.
func Command(context.Context, ...string) (*exec.Cmd, error) { return nil, errors.ErrUnsupported }

// Enter is unsupported on this system.
func Enter(...string) (string, error) { return "", errors.ErrUnsupported }

// PrivateDir is unsupported on this system.
func PrivateDir(string) error { return errors.ErrUnsupported }
