// Package binfmt tells whether a file can run in a container that holds nothing else, and if not, what it is instead.
package binfmt

import (
	"cmp"
	"debug/elf"
	"debug/macho"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// Kind is what a file turned out to be. It reads as a noun phrase.
type Kind string

// The kinds of file that end up where a Linux binary was wanted.
const (
	StaticLinux  Kind = "a static Linux binary"
	DynamicLinux Kind = "a dynamically linked Linux binary"
	Damaged      Kind = "a truncated or damaged Linux binary"
	OtherELF     Kind = "an ELF file that is not a Linux program"
	MacOS        Kind = "a macOS binary"
	Windows      Kind = "a Windows binary"
	HTML         Kind = "an HTML page"
	Archive      Kind = "a compressed archive"
	Text         Kind = "a text file"
	Empty        Kind = "an empty file"
	Unknown      Kind = "a file of unknown format"
)

// File is the result of Identify.
type File struct {
	Kind Kind
	// Arch is a Linux binary's architecture, spelt as Go and Kubernetes spell it.
	Arch string
}

// String describes the file to a person.
func (f File) String() string {
	if f.Arch == "" {
		return string(f.Kind)
	}
	return fmt.Sprintf("%s for %s", f.Kind, f.Arch)
}

// Check returns nil if the file at path is a static Linux binary for arch, and otherwise says what it is.
func Check(path, arch string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fmt.Errorf("%s is a folder, not %s", path, File{StaticLinux, arch})
	}
	if got, want := Identify(file, info.Size()), (File{StaticLinux, arch}); got != want {
		return fmt.Errorf("%s is %s, not %s", path, got, want)
	}
	return nil
}

// Identify says what the content is. It reads only headers.
func Identify(content io.ReaderAt, size int64) File {
	const sniffed = 512
	head := make([]byte, sniffed)
	n, _ := content.ReadAt(head, 0) // a short read leaves less to recognise
	start := string(head[:n])
	mediaType := http.DetectContentType(head[:n])
	switch {
	case size == 0:
		return File{Kind: Empty}
	case strings.HasPrefix(start, elf.ELFMAG):
		return identifyELF(content, size)
	case isMachO(content):
		return File{Kind: MacOS}
	case strings.HasPrefix(mediaType, "text/html"):
		return File{Kind: HTML}
	case strings.HasPrefix(mediaType, "text/"):
		return File{Kind: Text}
	case strings.HasPrefix(start, "MZ"):
		return File{Kind: Windows}
	case strings.HasSuffix(mediaType, "zip"):
		return File{Kind: Archive}
	default:
		return File{Kind: Unknown}
	}
}

func isMachO(content io.ReaderAt) bool {
	_, thin := macho.NewFile(content)
	_, fat := macho.NewFatFile(content)
	return thin == nil || fat == nil
}

func identifyELF(content io.ReaderAt, size int64) File {
	program, err := elf.NewFile(content)
	if err != nil {
		return File{Kind: Damaged}
	}
	linux := program.OSABI == elf.ELFOSABI_NONE || program.OSABI == elf.ELFOSABI_LINUX
	if !linux || program.Entry == 0 {
		return File{Kind: OtherELF}
	}
	file := File{Kind: StaticLinux, Arch: cmp.Or(architectures[program.Machine], program.Machine.String())}
	for _, segment := range program.Progs {
		if segment.Off+segment.Filesz > uint64(size) {
			return File{Kind: Damaged}
		}
		// An interpreter, not a dynamic section, is what needs other files: static PIE binaries have the latter.
		if segment.Type == elf.PT_INTERP {
			file.Kind = DynamicLinux
		}
	}
	return file
}

var architectures = map[elf.Machine]string{
	elf.EM_X86_64:  "amd64",
	elf.EM_AARCH64: "arm64",
	elf.EM_386:     "386",
	elf.EM_ARM:     "arm",
	elf.EM_PPC64:   "ppc64le",
	elf.EM_RISCV:   "riscv64",
	elf.EM_S390:    "s390x",
}
