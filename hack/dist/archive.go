package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
)

// member is an entry of a tar archive. It has no owner and no time, so that archives are reproducible.
type member struct {
	tar.Header
	content []byte
}

func file(name string, mode int64, content []byte) member {
	return member{tar.Header{Name: name, Mode: mode, Size: int64(len(content))}, content}
}

func writeTar(out io.Writer, members []member) error {
	archive := tar.NewWriter(out)
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.Name, b.Name) })
	for _, m := range members {
		if err := archive.WriteHeader(&m.Header); err != nil {
			return err
		}
		if _, err := archive.Write(m.content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func gzipped(members []member) ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	err := errors.Join(writeTar(compressor, members), compressor.Close())
	return out.Bytes(), err
}
