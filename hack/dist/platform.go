package main

import (
	"debug/macho"
	"debug/pe"
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/binfmt"
)

// Platform is an operating system and an architecture, as Go names them.
type Platform struct{ OS, Arch string }

// AllPlatforms is what a release has. On Windows there is only the plugin.
const AllPlatforms = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64"

// ParsePlatforms reads a list of some of AllPlatforms, separated by blanks or commas.
func ParsePlatforms(list string) ([]Platform, error) {
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
	if len(names) == 0 {
		return nil, fmt.Errorf("no platform: use some of %s", AllPlatforms)
	}
	slices.Sort(names)
	var platforms []Platform
	for _, name := range slices.Compact(names) {
		if !slices.Contains(strings.Fields(AllPlatforms), name) {
			return nil, fmt.Errorf("unknown platform %q: use some of %s", name, AllPlatforms)
		}
		os, arch, _ := strings.Cut(name, "/")
		platforms = append(platforms, Platform{os, arch})
	}
	return platforms, nil
}

// asset is the name of a program's build for the platform.
func (p Platform) asset(program string) string {
	name := fmt.Sprintf("%s-%s-%s", program, p.OS, p.Arch)
	if p.OS == "windows" {
		name += ".exe"
	}
	return name
}

// check reads a binary's own header, rather than trusting the build to have done as it was told.
func (p Platform) check(path string) error {
	var arch string
	switch p.OS {
	case "linux":
		return binfmt.Check(path, p.Arch)
	case "darwin":
		if file, err := macho.Open(path); err == nil {
			arch = map[macho.Cpu]string{macho.CpuAmd64: "amd64", macho.CpuArm64: "arm64"}[file.Cpu]
			_ = file.Close()
		}
	case "windows":
		if file, err := pe.Open(path); err == nil {
			arch = map[uint16]string{pe.IMAGE_FILE_MACHINE_AMD64: "amd64"}[file.Machine]
			_ = file.Close()
		}
	}
	if arch != p.Arch {
		return fmt.Errorf("%s is not a binary for %s/%s", path, p.OS, p.Arch)
	}
	return nil
}
