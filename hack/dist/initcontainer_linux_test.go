package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/binfmt"
)

func TestTheInitContainersCommandRunsAsUser999(t *testing.T) {
	g := NewWithT(t)
	const busybox, user = "/bin/busybox", 999
	if err := binfmt.Check(busybox, runtime.GOARCH); err != nil {
		g.Expect(os.Getenv("CI")).To(BeEmpty(), "CI must run this test: install busybox-static: %v", err)
		t.Skipf("install busybox-static to run the image: %v", err)
	}
	d := newDist(t, "linux/"+runtime.GOARCH, busybox)
	g.Expect(d.Make(t.Context())).To(Succeed())
	root := unpack(t, images(t, d)[0])
	// An emptyDir is writable by all.
	plugins := filepath.Join(root, "plugins")
	g.Expect(os.Mkdir(plugins, 0o700)).To(Succeed())
	g.Expect(os.Chmod(plugins, 0o777)).To(Succeed())
	g.Expect(os.Chmod(root, 0o755)).To(Succeed())

	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", "cp /bin/rollouts-plugin-trafficrouter-gatewayapi /plugins && busybox id -u")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: user, Gid: user}}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Chroot: root, Cloneflags: syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Geteuid(), Size: 1}},
		}
	}
	output, err := cmd.CombinedOutput()
	if os.IsPermission(err) {
		t.Skipf("run as root, or allow user namespaces, to run the image: %v", err)
	}
	g.Expect(string(output), err).To(Equal("999\n"))
	g.Expect(os.ReadFile(filepath.Join(plugins, imageBinary))).To(Equal(tiny(t, plugin, d.Platforms[0])))
}
