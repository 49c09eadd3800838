package kind

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/trueweight/trueweight/internal/files"
)

// chartFolder holds charts as NAME-VERSION.tgz, which is how `helm pull` saves them, or unpacked as NAME-VERSION.
type chartFolder string

func (f chartFolder) versions(_ context.Context, name string) ([]string, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil {
		return nil, err
	}
	var versions []string
	for _, entry := range entries {
		if version, ok := strings.CutPrefix(entry.Name(), name+"-"); ok {
			versions = append(versions, strings.TrimSuffix(version, ".tgz"))
		}
	}
	return versions, nil
}

func (f chartFolder) fetch(_ context.Context, name, version string) (helmChart, error) {
	if _, err := os.Stat(string(f)); err != nil {
		return helmChart{}, err
	}
	base := name + "-" + version
	path := filepath.Join(string(f), base)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return helmChart{Local: true, load: func() (*chartv2.Chart, error) { return loader.LoadDir(path) }}, nil
	}
	archive, err := files.Read(path+".tgz", limitMiB)
	if errors.Is(err, fs.ErrNotExist) {
		return helmChart{}, fmt.Errorf("it has neither %s.tgz nor a folder %[1]s", base)
	}
	if err != nil {
		return helmChart{}, err
	}
	chart := archived(archive)
	chart.Local = true
	return chart, nil
}
