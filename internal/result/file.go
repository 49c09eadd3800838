package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/matrix"
)

// FileName is the name of a result in its cell's directory.
const FileName = "result.json"

const maxFileMiB = 32

var outcomes = []Outcome{Pass, Fail, KnownIssue, Unsupported, NotRun}

// Dir returns the directory, under a results directory, that holds a cell's result and logs.
func Dir(results string, cell matrix.Cell) string { return filepath.Join(results, cell.ID()) }

// Write stores a result whole or not at all, in the current format.
func Write(path string, r *Result) error {
	stamped := *r
	stamped.Format, stamped.Version = Format, FormatVersion
	data, err := json.MarshalIndent(&stamped, "", " ")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return files.Write(path, append(data, '\n'))
}

// Read opens a result file. Every error names the file.
func Read(path string) (*Result, error) {
	data, err := files.Read(path, maxFileMiB)
	if err != nil {
		return nil, err
	}
	r, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// ReadAll opens the named files, and every result.json under the named directories.
func ReadAll(paths ...string) ([]*Result, error) {
	var results []*Result
	for _, root := range paths {
		// The separator makes the walk follow a root that is a link to a directory.
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator)
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || (path != root && entry.Name() != FileName) {
				return err
			}
			r, err := Read(path)
			results = append(results, r)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func decode(data []byte) (*Result, error) {
	// The header comes first, since another format's fields may not fit these types.
	var header struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	err := json.Unmarshal(data, &header)
	switch {
	case errors.As(err, new(*json.SyntaxError)):
		return nil, fmt.Errorf("truncated or not JSON (%w): delete it and run the cell again", err)
	case err != nil || header.Format != Format || header.Version < 1:
		return nil, errors.New("not a result of `trueweight run`: move it out of the results")
	case header.Version > FormatVersion:
		return nil, fmt.Errorf("its format version is %d and this release reads up to %d: upgrade trueweight", header.Version, FormatVersion)
	}
	var r Result
	if err = json.Unmarshal(data, &r); err == nil {
		err = r.check()
	}
	if err != nil {
		return nil, fmt.Errorf("damaged result (%w): delete it and run the cell again", err)
	}
	return &r, nil
}

// check refuses what would otherwise be counted wrongly.
func (r *Result) check() error {
	if r.Cell.Provider == "" {
		return errors.New("it names no provider")
	}
	seen := map[string]bool{}
	for _, spec := range r.Specs {
		switch {
		case !slices.Contains(outcomes, spec.Outcome):
			return fmt.Errorf("spec %q has the unknown outcome %q", spec.ID, spec.Outcome)
		case spec.Outcome == Pass && len(spec.Failures) > 0:
			return fmt.Errorf("spec %q both passed and has failures", spec.ID)
		case seen[spec.ID]:
			return fmt.Errorf("spec %q appears twice", spec.ID)
		}
		seen[spec.ID] = true
	}
	return nil
}
