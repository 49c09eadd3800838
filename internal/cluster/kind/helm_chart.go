package kind

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/trueweight/trueweight/internal/download"
	"github.com/trueweight/trueweight/providers"
)

const fetchTimeout = 2 * time.Minute

// helmChart is a chart that has been fetched.
type helmChart struct {
	Name string
	// Version is the one under which the repository holds it.
	Version string
	// SHA256 is the archive's. An unpacked chart has none.
	SHA256 string
	// Local is set for a chart that came from a folder.
	Local bool

	// Helm changes a chart as it renders it, so each use loads its own.
	load func() (*chartv2.Chart, error)
}

// repository is a place that holds charts.
type repository interface {
	versions(ctx context.Context, name string) ([]string, error)
	fetch(ctx context.Context, name, version string) (helmChart, error)
}

// fetchChart gets a chart from an HTTP repository, an OCI one or a folder. No version means the newest stable one.
func fetchChart(ctx context.Context, want providers.Chart) (helmChart, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var chart helmChart
	err := download.Retry(ctx, download.Transient, func() (err error) {
		chart, err = fetch(ctx, openRepository(want.Repo), want.Name, want.Version)
		return err
	})
	if err != nil {
		return helmChart{}, fmt.Errorf("fetch chart %s from %s: %w", strings.TrimSpace(want.Name+" "+want.Version), want.Repo, err)
	}
	return chart, nil
}

func openRepository(location string) repository {
	scheme, address, _ := strings.Cut(strings.TrimRight(location, "/"), "://")
	switch scheme {
	case "oci":
		return ociRepository(address)
	case "http", "https":
		return &httpRepository{url: scheme + "://" + address}
	default:
		return chartFolder(strings.TrimPrefix(location, "file://"))
	}
}

func fetch(ctx context.Context, repo repository, name, version string) (helmChart, error) {
	if version == "" {
		versions, err := repo.versions(ctx, name)
		if err != nil {
			return helmChart{}, err
		}
		if version, err = newest(versions); err != nil {
			return helmChart{}, err
		}
	}
	chart, err := repo.fetch(ctx, name, version)
	if err != nil {
		return helmChart{}, err
	}
	loaded, err := chart.load()
	if err != nil {
		return helmChart{}, err
	}
	if loaded.Name() != name {
		return helmChart{}, fmt.Errorf("it holds the chart %s instead", loaded.Name())
	}
	chart.Name, chart.Version = name, version
	return chart, nil
}

// newest accepts a leading v, which Helm's own search of an OCI repository does not, although Envoy Gateway's tags have one.
func newest(versions []string) (string, error) {
	var stable []*semver.Version
	for _, text := range versions {
		// Requiring all three numbers leaves out tags such as a short commit hash that has only digits.
		if version, err := semver.NewVersion(text); err == nil && version.Prerelease() == "" && strings.Count(text, ".") >= 2 {
			stable = append(stable, version)
		}
	}
	if len(stable) == 0 {
		return "", errors.New("it has no stable version")
	}
	return slices.MaxFunc(stable, (*semver.Version).Compare).Original(), nil
}

func archived(archive []byte) helmChart {
	return helmChart{
		SHA256: fmt.Sprintf("%x", sha256.Sum256(archive)),
		load:   func() (*chartv2.Chart, error) { return loader.LoadArchive(bytes.NewReader(archive)) },
	}
}
