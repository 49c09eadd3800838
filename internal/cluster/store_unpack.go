package cluster

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/trueweight/trueweight/internal/files"
)

// treeLimitGiB bounds the files of one image.
const treeLimitGiB = 4

// unpack writes an image's files into a new folder. Owners, special modes and devices are left out, so any user can do it.
// No path or link leads out of the folder, even for a program that does not have it as its root.
func unpack(archive io.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	// Links are made last. So no entry is written through one, and the folders above each are real ones.
	var hard, symbolic []*tar.Header
	var size int64
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if size += header.Size; size > treeLimitGiB<<30 {
			return fmt.Errorf("its files are larger than the limit of %d GiB", treeLimitGiB)
		}
		header.Name = within(header.Name)
		if err := root.MkdirAll(path.Dir(header.Name), 0o755); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(header.Name, 0o755)
		case tar.TypeReg:
			err = files.Create(filepath.Join(dir, header.Name), entries, 0o644|header.FileInfo().Mode()&0o111)
		case tar.TypeLink:
			hard = append(hard, header)
		case tar.TypeSymlink:
			symbolic = append(symbolic, header)
		}
		if err != nil {
			return err
		}
	}
	// A layer that broke off or has the wrong digest shows only after the archive's end.
	if _, err := io.Copy(io.Discard, archive); err != nil {
		return err
	}
	for _, link := range slices.Concat(hard, symbolic) {
		if err := makeLink(root, link); err != nil {
			return err
		}
	}
	return nil
}

func makeLink(root *os.Root, link *tar.Header) error {
	if link.Typeflag == tar.TypeLink {
		return root.Link(within(link.Linkname), link.Name)
	}
	target := link.Linkname
	if !path.IsAbs(target) {
		target = path.Join(path.Dir(link.Name), target)
	}
	relative, err := filepath.Rel(path.Dir(link.Name), within(target))
	if err != nil {
		return err
	}
	return root.Symlink(relative, link.Name)
}

// within returns a path relative to the image's root, above which ".." does not lead.
func within(name string) string { return path.Join(".", path.Join("/", name)) }
