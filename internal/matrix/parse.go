package matrix

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// The limits on a matrix file. Values and their text are counted with every alias expanded.
const (
	maxFileMiB    = 1
	maxValues     = 20_000
	maxValueBytes = 8_000
	maxEntries    = 500
	// Each cell holds a copy of the known issues that apply to it, so their product has a limit of its own.
	maxResolvedMiB = 16

	maxProblems = 20
)

// Parse reads and validates a matrix. Its error lists the problems, each as name:line: what to change.
func Parse(name string, data []byte) (*Matrix, error) {
	var m Matrix
	c, err := decode(name, data, &m)
	if err != nil {
		return nil, err
	}
	m.source = c.source
	if c.meaning(&m); len(c.problems) > 0 {
		return nil, c.err()
	}
	return &m, nil
}

// decode checks the shape of a file as it fills into. The checker is for what the types cannot check.
func decode[T any](name string, data []byte, into *T) (*checker, error) {
	root, err := document(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	c := &checker{source: source{name, map[string]int{}}}
	for line := range bytes.Lines(data) {
		c.text = append(c.text, bytes.Runes(line))
	}
	if c.shape(root, reflect.TypeFor[T](), ""); len(c.problems) > 0 {
		return nil, c.err()
	}
	if err := root.Decode(into); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// document returns the one YAML document in data, unless a newer release wrote it.
func document(data []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root *yaml.Node
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty: start from the output of `trueweight matrix show`, or from a provider.yaml of ours")
		case errors.Is(err, io.EOF):
			return root, refuseNewer(root)
		case err != nil:
			return nil, fmt.Errorf("%w: look there for a tab, a non-breaking space, an open quote or bracket, or text that is not YAML", err)
		case isNull(doc.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here: the file must be one document", doc.Line)
		default:
			root = doc.Content[0]
		}
	}
}

// refuseNewer comes before all other checks, which would call a newer format's keys typos.
func refuseNewer(root *yaml.Node) error {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		key, value := root.Content[i], root.Content[i+1]
		if version, _ := strconv.Atoi(value.Value); strings.EqualFold(key.Value, "version") && version > FormatVersion {
			return fmt.Errorf("line %d: its format version is %d and this release reads up to %d: upgrade trueweight", key.Line, version, FormatVersion)
		}
	}
	return nil
}

// source says where a matrix's values were written.
type source struct {
	file string
	// lines maps a path such as cells[0].provider to its line.
	lines map[string]int
}

// checker collects the problems of one file.
type checker struct {
	source
	// text is the file, line by line.
	text [][]rune
	// values and valueBytes count towards the limits, and full is set once one is passed.
	values, valueBytes int
	full               bool
	problems           []problem
}

type problem struct {
	line int
	text string
}

func (c *checker) atLine(line int, format string, args ...any) {
	c.problems = append(c.problems, problem{line, fmt.Sprintf(format, args...)})
}

// at reports a problem with the value at a path. One that is absent is placed at what should hold it.
func (c *checker) at(path, format string, args ...any) {
	holder := path
	for holder != "" && c.lines[holder] == 0 {
		holder = holder[:max(0, strings.LastIndexAny(holder, ".["))]
	}
	c.atLine(c.lines[holder], "%s: %s", path, fmt.Sprintf(format, args...))
}

func (c *checker) err() error {
	slices.SortStableFunc(c.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	// The cells of one grid share their problems.
	c.problems = slices.Compact(c.problems)
	var errs []error
	for _, p := range c.problems[:min(len(c.problems), maxProblems)] {
		errs = append(errs, fmt.Errorf("%s:%d: %s", c.file, p.line, p.text))
	}
	if more := len(c.problems) - maxProblems; more > 0 {
		errs = append(errs, fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// Suggest advises on a name that is not among the known ones: the nearest if it looks like a typo, and the whole list if not.
func Suggest(typed string, known []string) string {
	if name, near := nearest(typed, known); near {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "use one of " + strings.Join(known, ", ")
}

// nearest returns the known name of which typed looks like a typo.
func nearest(typed string, known []string) (name string, near bool) {
	const longestName = 64
	if len(known) == 0 || len(typed) > longestName {
		return "", false
	}
	distance := func(name string) int {
		return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
	}
	name = slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	// Versions that differ by one character are not typos of each other.
	return name, distance(name) <= max(2, len(name)/3) && !versionPattern.MatchString(name)
}
