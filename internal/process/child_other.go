//go:build !linux

package process

import (
	"os/exec"
	"syscall"
)

// Tether gives a command its own process group. Only Linux can also make it die with the harness.
func Tether(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// hideRoot has nothing to do where there is no sandbox.
func hideRoot(*exec.Cmd) {}
