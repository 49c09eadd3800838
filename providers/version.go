package providers

import (
	"strings"

	"golang.org/x/mod/semver"
)

// Canonical spells a version as the semver package wants it.
func Canonical(version string) string {
	return "v" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(version)), "v")
}

// Matches reports whether typed names the version: in full, or as a prefix such as 1.10 for v1.10.1.
// A leading v and letter case do not matter.
func Matches(typed, version string) bool {
	typed, version = Canonical(typed), Canonical(version)
	return typed == version || strings.HasPrefix(version, typed+".")
}

// AtLeast reports whether a version is the given minor version or later. Latest is later than all.
func AtLeast(version, minor string) bool {
	return version == Latest || semver.Compare(semver.MajorMinor(Canonical(version)), Canonical(minor)) >= 0
}

// Contains reports whether the version's minor version lies in the range.
func (r Range) Contains(version string) bool {
	minor := semver.MajorMinor(Canonical(version))
	return (r.Min == "" || AtLeast(version, r.Min)) && (r.Max == "" || AtLeast(r.Max, minor))
}
