package process

import (
	"os/exec"
	"syscall"
)

// Tether makes a command die with the harness. It also gets its own process group,
// so that Ctrl-C reaches only the harness, which then stops things in order.
func Tether(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
