// Command mirror serves image archives and unpacked charts until it is interrupted, to try the harness's pulls with no
// network. The first download of each fails.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/process"
)

func main() {
	address := flag.String("listen", "127.0.0.1:5000", "the address to serve at")
	flag.Usage = func() { fmt.Fprintln(os.Stderr, "usage: mirror [-listen ADDRESS] IMAGE.tar... CHART...") }
	flag.Parse()
	process.Main("mirror", func(ctx context.Context) error { return serve(ctx, *address, flag.Args()) })
}

func serve(ctx context.Context, address string, paths []string) error {
	process.CleansUp()
	dir, err := os.MkdirTemp("", "mirror-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	registry, err := fixtures.StartRegistry(ctx, address, dir, os.Stdout)
	if err != nil {
		return err
	}
	defer registry.Close()
	for _, path := range paths {
		add := addChart
		if filepath.Ext(path) == ".tar" {
			add = addImage
		}
		if err := add(ctx, registry, path); err != nil {
			return fmt.Errorf("add %s: %w", path, err)
		}
	}
	fmt.Printf("ready: --registry-mirror http://%s --charts http://%[1]s (or oci://%[1]s/charts)\n", registry.Address)
	<-ctx.Done()
	return nil
}

func addChart(_ context.Context, registry *fixtures.Registry, path string) error {
	chart, err := loader.Load(path)
	if err != nil {
		return err
	}
	return registry.AddChart(chart)
}

func addImage(ctx context.Context, registry *fixtures.Registry, path string) error {
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	manifest, err := tarball.LoadManifest(open)
	if err != nil {
		return err
	}
	image, err := tarball.Image(open, nil)
	if err != nil {
		return err
	}
	for _, tag := range manifest[0].RepoTags {
		if err := registry.AddImage(ctx, tag, image); err != nil {
			return err
		}
	}
	return nil
}
