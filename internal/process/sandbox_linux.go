package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Sandbox returns a command that runs this program again in private network, mount and PID namespaces. Nothing in there
// opens a port on the host, and the kernel ends all of it with the command. The program must call EnterSandbox first.
func Sandbox(ctx context.Context, args ...string) *exec.Cmd {
	// This path stays our own program even if a build replaces its file.
	cmd := Command(ctx, "/proc/self/exe", args...)
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}

// EnterSandbox prepares the namespaces that Sandbox made. Afterwards the address ranges are local, and the root folder is a
// private one that shows the host's folders, so that programs can have fixed paths such as /certs.
func EnterSandbox(ranges ...string) error {
	if os.Getpid() != 1 {
		return errors.New("this process was not started in a sandbox")
	}
	if err := privateRoot(); err != nil {
		return fmt.Errorf("mount a private root: %w", err)
	}
	if err := localRanges(ranges); err != nil {
		return fmt.Errorf("add a local route: %w", err)
	}
	return shareFileLimit()
}

// shareFileLimit gives children the open-file limit that Go raised for this process, as a container would have.
// Setting it is what keeps Go from lowering it again for them. Kong fails at a shell's usual 1,024.
func shareFileLimit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

func privateRoot() error {
	const staging, host = "/tmp", "/.host"
	workDir, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", staging, "tmpfs", 0, "mode=0755"); err != nil {
		return err
	}
	if err := os.Mkdir(staging+host, 0o755); err != nil {
		return err
	}
	if err := unix.PivotRoot(staging, staging+host); err != nil {
		return err
	}
	entries, err := os.ReadDir(host)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := show(filepath.Join(host, entry.Name()), "/"+entry.Name(), entry.Type()); err != nil {
			return fmt.Errorf("/%s: %w", entry.Name(), err)
		}
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("/proc: %w", err)
	}
	if err := unix.Unmount(host, unix.MNT_DETACH); err != nil {
		return err
	}
	return os.Chdir(workDir)
}

// show makes one entry of the host's root folder appear in the private one.
func show(source, path string, mode os.FileMode) error {
	var err error
	switch {
	case mode&os.ModeSymlink != 0:
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, path)
	case mode.IsDir():
		err = os.Mkdir(path, 0o755)
	default:
		err = os.WriteFile(path, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return unix.Mount(source, path, "", unix.MS_BIND|unix.MS_REC, "")
}

// PrivateDir makes an empty folder directly under the root, which hides any of the host's by that name.
func PrivateDir(path string) error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s can be made private only in a sandbox", path)
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", path, "tmpfs", 0, "mode=0755"); err != nil {
		return fmt.Errorf("mount %s: %w", path, err)
	}
	return nil
}

func localRanges(ranges []string) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(loopback); err != nil {
		return err
	}
	for _, cidr := range ranges {
		_, network, err := net.ParseCIDR(cidr)
		if err != nil {
			return err
		}
		route := netlink.Route{LinkIndex: loopback.Attrs().Index, Dst: network, Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST}
		if err := netlink.RouteAdd(&route); err != nil {
			return fmt.Errorf("%s: %w", cidr, err)
		}
	}
	return nil
}

// MachineMemory returns the bytes of memory that sandboxes have to share.
func MachineMemory() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad pointer.
	return info.Totalram * uint64(info.Unit)
}
