package binfmt

import (
	"fmt"
	"os"
	"path/filepath"
)

// LinuxBuild returns a static Linux build for arch of the program at path: the file itself, or else
// NAME-linux-ARCH beside it, which is where `make` and the packages for macOS put one.
func LinuxBuild(path, arch string) (string, error) {
	err := Check(path, arch)
	if err == nil {
		return path, nil
	}
	beside := fmt.Sprintf("%s-linux-%s", path, arch)
	if _, missing := os.Stat(beside); missing != nil {
		return "", fmt.Errorf("%w, and there is no %s beside it", err, filepath.Base(beside))
	}
	if err := Check(beside, arch); err != nil {
		return "", err
	}
	return beside, nil
}

// BuildCommand is the command that, in a checkout, makes the file that LinuxBuild looks for beside path.
func BuildCommand(path, arch, command string) string {
	return fmt.Sprintf("CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -o %q ./cmd/%s", arch, path+"-linux-"+arch, command)
}
