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

// hideRoot gives a tethered command a user namespace in which our user has another id.
func hideRoot(cmd *exec.Cmd) {
	const ordinaryID = 1000
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: syscall.Geteuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: syscall.Getegid(), Size: 1}}
}
