package programs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// SHA256 returns a file's digest in hexadecimal.
func SHA256(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", fmt.Errorf("read %s: %w", path, err)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// digest returns the SHA-256 of a file, or for a folder that of a list of its files with theirs and of its links.
func digest(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return SHA256(path)
	}
	list := sha256.New()
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		identify := os.Readlink
		if entry.Type().IsRegular() {
			identify = SHA256
		}
		sum, err := identify(filepath.Join(path, name))
		_, _ = fmt.Fprintf(list, "%s  %s\n", sum, name)
		return err
	})
	return hex.EncodeToString(list.Sum(nil)), err
}
