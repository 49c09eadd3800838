package providers

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/trueweight/trueweight/internal/download"
	"github.com/trueweight/trueweight/internal/files"
)

// ErrChecksum means that a file arrived but is not the one that was published. No other source is tried after it.
var ErrChecksum = errors.New("checksum mismatch")

const maxChecksumBytes = 1 << 20

// Download takes a program from upstream's release and verifies it against the checksums published beside it.
type Download struct {
	URL string
	// Checksums is the address of a bare SHA-256, or of a list in the form that sha256sum prints.
	Checksums string
	// Member is the executable's name inside a .tar.gz. Empty means that the download is the executable.
	Member string
}

// Origin implements Source.
func (Download) Origin() (string, string) { return "makers' release download", "" }

// Needs implements Source.
func (Download) Needs() string { return "" }

// Install implements Source.
func (d Download) Install(ctx context.Context, dest, scratch string) error {
	ctx, cancel := context.WithTimeout(ctx, download.Timeout)
	defer cancel()
	var list []byte
	err := download.Get(ctx, d.Checksums, func(body io.Reader) (err error) {
		list, err = io.ReadAll(io.LimitReader(body, maxChecksumBytes))
		return err
	})
	if err != nil {
		return err
	}
	name := path.Base(d.URL)
	want, err := checksumOf(name, string(list))
	if err != nil {
		return fmt.Errorf("%s: %w", d.Checksums, err)
	}
	file := filepath.Join(scratch, name)
	if err := download.Get(ctx, d.URL, func(body io.Reader) error { return files.Create(file, body, 0o755) }); err != nil {
		return err
	}
	if err := verify(file, want); err != nil {
		return err
	}
	if d.Member == "" {
		return os.Rename(file, dest)
	}
	return extract(file, d.Member, dest)
}

func checksumOf(name, list string) (string, error) {
	if fields := strings.Fields(list); len(fields) == 1 {
		return fields[0], nil
	}
	for line := range strings.Lines(list) {
		if fields := strings.Fields(line); len(fields) == 2 && path.Base(strings.TrimPrefix(fields[1], "*")) == name {
			return fields[0], nil
		}
	}
	return "", fmt.Errorf("it lists no checksum for %s", name)
}

func verify(file, want string) error {
	got, err := files.SHA256(file)
	if err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("%w: %s has SHA-256 %s, not %s", ErrChecksum, filepath.Base(file), got, want)
	}
	return nil
}

func extract(archive, member, dest string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf("open %s: %w", filepath.Base(archive), err)
	}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if err != nil {
			return fmt.Errorf("find %s in %s: %w", member, filepath.Base(archive), err)
		}
		if path.Clean(header.Name) == member {
			return files.Create(dest, entries, 0o755)
		}
	}
}
