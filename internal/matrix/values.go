package matrix

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/files"
)

// Values is a file of a user's own Helm values, which is laid over the harness's for one chart.
type Values struct {
	Chart  string `json:"chart"`
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
	// Text stays out of a cell's JSON, which tables publish.
	Text string `json:"-"`
}

// ValuesFiles names files of values, each as FILE or CHART=FILE. In a matrix, a single one needs no list.
type ValuesFiles []string

// ReadValues reads the file of FILE or CHART=FILE, which is relative to dir. CHART is a chart of the cell, or gateway
// or rollouts. The default is gateway: the last of its charts, since those before it only bring CRDs.
func (c Cell) ReadValues(typed, dir string) (Values, error) {
	if len(c.Release.Charts) == 0 {
		return Values{}, fmt.Errorf("%s %s has no charts, so Helm values cannot apply to it", c.Provider, c.Release.Version)
	}
	charts := map[string]string{"gateway": c.Release.Charts[len(c.Release.Charts)-1].Name, "rollouts": c.Rollouts.Chart.Name}
	names := []string{"gateway", "rollouts"}
	for _, chart := range append(slices.Clone(c.Release.Charts), c.Rollouts.Chart) {
		charts[chart.Name], names = chart.Name, append(names, chart.Name)
	}
	v := Values{Chart: charts["gateway"], File: strings.TrimSpace(typed)}
	before, after, named := strings.Cut(v.File, "=")
	if name := strings.ToLower(strings.TrimSpace(before)); named && namePattern.MatchString(name) {
		if v.Chart, v.File = charts[name], strings.TrimSpace(after); v.Chart == "" {
			return Values{}, fmt.Errorf("this cell has no chart %q: %s", name, Suggest(name, names))
		}
	}
	if v.File == "" {
		return Values{}, errors.New("it names no file: write FILE for the gateway, or rollouts=FILE")
	}
	path := v.File
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	text, err := files.Read(path, maxFileMiB)
	if err != nil {
		return Values{}, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return Values{}, fmt.Errorf("%s is empty: put Helm values in it, or leave it out", path)
	}
	v.Text, v.SHA256 = string(text), fmt.Sprintf("%x", sha256.Sum256(text))
	return v, nil
}

// readValues reads a row's files once, so that each use of the matrix sees the same.
func (c *checker) readValues(path string, row *Row, cell Cell) {
	for i, typed := range row.Values {
		values, err := cell.ReadValues(typed, filepath.Dir(c.file))
		if err != nil {
			c.at(fmt.Sprintf("%s[%d]", path, i), "%v", err)
		}
		row.read = append(row.read, values)
	}
}
