package matrix

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/trueweight/trueweight/internal/files"
)

// Parse reads a matrix. The name is used in errors.
func Parse(name string, data []byte) (*Matrix, error) {
	var m Matrix
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&m); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &m, nil
}

// Load reads a matrix file.
func Load(path string) (*Matrix, error) {
	data, err := files.Read(path, 1)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}
