package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/matrix"
)

// FileName is the name of a result in its cell's directory.
const FileName = "result.json"

// The limits on a result file. A run of the whole suite has under 100 specs and about 10,000 values.
const (
	maxFileMiB = 32
	maxValues  = 1_500_000
	maxEntries = 2_000
	// Each of these becomes a row of a page. A soak of several hours stays below it.
	maxFindings = 100_000
)

var outcomes = []Outcome{Pass, Fail, KnownIssue, Inconclusive, Unsupported, NotRun}

// Dir returns the directory, under a results directory, that holds a cell's result and logs.
func Dir(results string, cell matrix.Cell) string { return filepath.Join(results, cell.ID()) }

// Write stores a result whole or not at all, in the current format.
func Write(path string, r *Result) error {
	data, err := json.MarshalIndent(struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
		Attempt string `json:"attempt"`
		*Result
	}{Format, FormatVersion, r.Attempt(), r}, "", " ")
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
	// Windows tools add a byte order mark, and PowerShell's > writes UTF-16.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.Path = path
	return r, nil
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
	if err := withinLimits(data); err != nil {
		return nil, err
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

// withinLimits comes before decoding, which turns the three bytes of an empty entry into some hundreds.
func withinLimits(data []byte) error {
	const remedy = "no run leaves such a result: move it out of the results"
	if bytes.Count(data, []byte(",")) > maxValues {
		return fmt.Errorf("more than the limit of %d values: %s", maxValues, remedy)
	}
	// Empty structs are counted without being stored. A list that does not fit them is reported by the real decoding.
	var lists struct {
		Cell              struct{ KnownIssues []struct{} }
		Specs, Components []struct{}
	}
	_ = json.Unmarshal(data, &lists)
	if max(len(lists.Specs), len(lists.Components), len(lists.Cell.KnownIssues)) > maxEntries {
		return fmt.Errorf("more than the limit of %d specs, components or known issues: %s", maxEntries, remedy)
	}
	var within struct {
		Specs []struct{ Transitions, Failures, Probes, Notes []struct{} }
	}
	_ = json.Unmarshal(data, &within)
	findings := 0
	for _, spec := range within.Specs {
		findings += len(spec.Transitions) + len(spec.Failures) + len(spec.Probes) + len(spec.Notes)
	}
	if findings > maxFindings {
		return fmt.Errorf("more than the limit of %d transitions, failures, probes and notes: %s", maxFindings, remedy)
	}
	return nil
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
