package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// ImageRoot makes a new folder the root for a program that runs from an image's file tree. It shows the tree, which
// cannot be written, an empty /tmp, the sandbox's /dev, /proc and /sys, and the shared folders, which lie directly under the root.
func ImageRoot(dir, tree string, shared ...string) error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s can be mounted only in a sandbox", tree)
	}
	temp := filepath.Join(dir, "tmp")
	if err := os.MkdirAll(temp, 0o777); err != nil {
		return err
	}
	shared = append(shared, "/dev", "/proc", "/sys")
	for _, path := range shared {
		if err := show(path, filepath.Join(dir, path), os.ModeDir); err != nil {
			return fmt.Errorf("mount %s: %w", path, err)
		}
	}
	entries, err := os.ReadDir(tree)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if path == temp || slices.Contains(shared, "/"+entry.Name()) {
			continue
		}
		err := show(filepath.Join(tree, entry.Name()), path, entry.Type())
		if err == nil && entry.Type()&os.ModeSymlink == 0 {
			err = protect(path)
		}
		if err != nil {
			return fmt.Errorf("mount /%s of the image: %w", entry.Name(), err)
		}
	}
	return nil
}

// protect makes a bind mount read-only. It repeats the mount's other limits, which an ordinary user may not lift.
func protect(path string) error {
	var mounted unix.Statfs_t
	if err := unix.Statfs(path, &mounted); err != nil {
		return err
	}
	limits := uintptr(mounted.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", path, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|limits, "")
}
