package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/download"
)

// limitMiB bounds an index or a chart.
const limitMiB = 64

// httpRepository is a classic repository, with an index. Helm's own client cannot be cancelled and keeps a cache in the user's folders.
type httpRepository struct {
	url   string
	index *repo.IndexFile
}

func (r *httpRepository) entries(ctx context.Context, name string) (repo.ChartVersions, error) {
	if r.index == nil {
		content, err := get(ctx, r.url+"/index.yaml")
		if err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(content, &r.index); err != nil || r.index == nil {
			return nil, errors.Join(errors.New("its index.yaml is not a chart index"), err)
		}
	}
	var entries repo.ChartVersions
	for _, entry := range r.index.Entries[name] {
		if entry != nil && entry.Metadata != nil && len(entry.URLs) > 0 {
			entries = append(entries, entry)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("its index has no such chart")
	}
	return entries, nil
}

func (r *httpRepository) versions(ctx context.Context, name string) ([]string, error) {
	entries, err := r.entries(ctx, name)
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	return versions, err
}

func (r *httpRepository) fetch(ctx context.Context, name, version string) (helmChart, error) {
	entries, err := r.entries(ctx, name)
	if err != nil {
		return helmChart{}, err
	}
	for _, entry := range entries {
		if entry.Version != version {
			continue
		}
		url, err := repo.ResolveReferenceURL(r.url, entry.URLs[0])
		if err != nil {
			return helmChart{}, err
		}
		archive, err := get(ctx, url)
		if err != nil {
			return helmChart{}, err
		}
		chart := archived(archive)
		if entry.Digest != "" && strings.TrimPrefix(entry.Digest, "sha256:") != chart.SHA256 {
			return helmChart{}, fmt.Errorf("%s has the SHA-256 %s, and the index says %s", url, chart.SHA256, entry.Digest)
		}
		return chart, nil
	}
	return helmChart{}, errors.New("its index has no such version")
}

func readBounded(body io.ReadCloser) ([]byte, error) {
	content, err := io.ReadAll(http.MaxBytesReader(nil, body, limitMiB<<20))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, fmt.Errorf("the answer is larger than the limit of %d MiB", limitMiB)
	}
	return content, err
}

// ociRepository is a registry and a path. Each chart is a repository below it.
type ociRepository string

func (r ociRepository) versions(ctx context.Context, chart string) ([]string, error) {
	repository, err := name.NewRepository(string(r) + "/" + chart)
	if err != nil {
		return nil, err
	}
	return remote.List(repository, download.Options(ctx)...)
}

func (r ociRepository) fetch(ctx context.Context, chart, version string) (helmChart, error) {
	// A tag cannot hold a plus sign, so Helm stores an underscore.
	tag, err := name.NewTag(string(r) + "/" + chart + ":" + strings.ReplaceAll(version, "+", "_"))
	if err != nil {
		return helmChart{}, err
	}
	artifact, err := remote.Image(tag, download.Options(ctx)...)
	if err != nil {
		return helmChart{}, err
	}
	layers, err := artifact.Layers()
	if err != nil {
		return helmChart{}, err
	}
	for _, layer := range layers {
		if mediaType, _ := layer.MediaType(); mediaType != registry.ChartLayerMediaType {
			continue
		}
		body, err := layer.Compressed()
		if err != nil {
			return helmChart{}, err
		}
		archive, err := readBounded(body)
		return archived(archive), errors.Join(err, body.Close())
	}
	return helmChart{}, fmt.Errorf("%s is not a Helm chart", tag)
}

func get(ctx context.Context, url string) (content []byte, err error) {
	err = download.Get(ctx, url, func(body io.Reader) error {
		content, err = readBounded(io.NopCloser(body))
		return err
	})
	return content, err
}
