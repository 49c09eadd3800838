// Package binfmttest makes the smallest files that binfmt takes for programs, so that tests need no compiler.
package binfmttest

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

// ELF returns a Linux program with one segment of the given type: PT_LOAD for a static one, PT_INTERP for a dynamic one.
func ELF(t *testing.T, machine elf.Machine, segment elf.ProgType) []byte {
	t.Helper()
	const headerSize, segmentSize, bodySize = 64, 56, 32
	content, err := binary.Append(nil, binary.LittleEndian, struct {
		Header  elf.Header64
		Segment elf.Prog64
		Body    [bodySize]byte
	}{
		Header: elf.Header64{
			Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT), Entry: 1,
			Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
		},
		Segment: elf.Prog64{Type: uint32(segment), Off: headerSize + segmentSize, Filesz: bodySize},
	})
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Write saves content in dir and returns its path.
func Write(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}
