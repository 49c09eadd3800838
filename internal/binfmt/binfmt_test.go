package binfmt_test

import (
	"debug/elf"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/trueweight/trueweight/internal/binfmt"
	"github.com/trueweight/trueweight/internal/fixtures"
)

var machO = append([]byte{0xcf, 0xfa, 0xed, 0xfe, 0x0c, 0, 0, 1, 0, 0, 0, 0, 2}, make([]byte, 19)...)

func TestCheckNamesWhatTheFileIs(t *testing.T) {
	t.Parallel()
	static := fixtures.ELF(t, elf.EM_X86_64, elf.PT_LOAD)
	freeBSD := slices.Clone(static)
	freeBSD[elf.EI_OSABI] = byte(elf.ELFOSABI_FREEBSD)
	for _, tc := range []struct {
		content []byte
		want    string
	}{
		{fixtures.ELF(t, elf.EM_AARCH64, elf.PT_LOAD), "a static Linux binary for arm64"},
		{fixtures.ELF(t, elf.EM_X86_64, elf.PT_INTERP), "a dynamically linked Linux binary for amd64"},
		{static[:len(static)-1], "a truncated or damaged Linux binary"},
		{static[:20], "a truncated or damaged Linux binary"},
		{freeBSD, "an ELF file that is not a Linux program"},
		{machO, "a macOS binary"},
		{[]byte("MZ\x90\x00\x03\x00"), "a Windows binary"},
		{[]byte("\n\n<!DOCTYPE html>\n<html lang=\"en\">"), "an HTML page"},
		{[]byte("Not Found"), "a text file"},
		{[]byte("\x1f\x8b\x08\x00"), "a compressed archive"},
		{[]byte("PK\x03\x04\x00"), "a compressed archive"},
		{nil, "an empty file"},
		{[]byte{0, 1, 2}, "a file of unknown format"},
	} {
		path := fixtures.WriteProgram(t, t.TempDir(), "plugin", tc.content)
		want := path + " is " + tc.want + ", not a static Linux binary for amd64"
		if err := binfmt.Check(path, "amd64"); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := binfmt.Check(fixtures.WriteProgram(t, t.TempDir(), "plugin", static), "amd64"); err != nil {
		t.Error(err)
	}
	if err := binfmt.Check(t.TempDir(), "amd64"); err == nil || !strings.Contains(err.Error(), "is a folder") {
		t.Errorf("a folder gave %v", err)
	}
}

func TestIdentifyReadsARealProgram(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"linux": "Linux binary for " + runtime.GOARCH, "darwin": "a macOS binary"}[runtime.GOOS]
	if err := binfmt.Check(self, "none"); err == nil || !strings.Contains(err.Error(), want+", not") {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestLinuxBuildLooksBesideTheProgram(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program := fixtures.WriteProgram(t, dir, "trueweight", machO)
	arm := fixtures.WriteProgram(t, dir, "trueweight-linux-arm64", fixtures.ELF(t, elf.EM_AARCH64, elf.PT_LOAD))
	for _, path := range []string{program, arm} {
		if got, err := binfmt.LinuxBuild(path, "arm64"); got != arm || err != nil {
			t.Errorf("%s: got %q, %v, want %s", path, got, err, arm)
		}
	}
	if _, err := binfmt.LinuxBuild(program, "amd64"); err == nil || !strings.Contains(err.Error(), "no trueweight-linux-amd64 beside it") {
		t.Errorf("a missing build gave %v", err)
	}
	fixtures.WriteProgram(t, dir, "trueweight-linux-amd64", []byte("<html>"))
	if _, err := binfmt.LinuxBuild(program, "amd64"); err == nil || !strings.Contains(err.Error(), "trueweight-linux-amd64 is an HTML page") {
		t.Errorf("a bad build gave %v", err)
	}
}
