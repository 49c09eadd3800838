package kind

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"

	"github.com/trueweight/trueweight/internal/binfmt"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
)

// Prepare implements cluster.Cluster. It checks the quickest things first, and fetches the charts and CRDs.
func (c *Cluster) Prepare(ctx context.Context) (err error) {
	if err := errors.Join(c.checkSources(), c.checkValues()); err != nil {
		return exit.With(exit.Usage, err)
	}
	if len(c.Cell.Release.Charts) == 0 {
		return fmt.Errorf("%s %s has no charts in matrix.yaml, so it runs only with --cluster embedded", c.Cell.Provider, c.Cell.Release.Version)
	}
	if c.engine, err = FindEngine(ctx); err != nil {
		return fmt.Errorf("%w: start Docker or Podman, or on Linux use --cluster embedded", err)
	}
	if err := c.engine.checkSize(); err != nil {
		return err
	}
	c.name, c.kind = "trueweight-"+strings.ToLower(rand.Text()[:8]), kindcluster.NewProvider(c.engine.option)
	if c.Harness, err = linuxBuild(c.Harness, c.engine.Arch, "trueweight"); err != nil {
		return err
	}
	if c.Plugin, err = linuxBuild(c.Plugin, c.engine.Arch, "gatewayapi-plugin"); err != nil {
		return err
	}
	if c.components, err = c.Components(cluster.Site{}); err != nil {
		return err
	}
	c.Log.Printf("fetching the charts")
	c.releases = map[string][]helmRelease{}
	for _, component := range c.components {
		if c.releases[component.Name], err = c.fetchCharts(ctx, component); err != nil {
			return err
		}
	}
	c.bundles, err = c.Store.Get(ctx, cluster.Bundles(c.components)...)
	return err
}

func (c *Cluster) checkValues() error {
	for _, values := range c.Values {
		if err := checkHelmValues(values.Text); err != nil {
			return fmt.Errorf("%s does not hold Helm values: %w", values.File, err)
		}
	}
	return nil
}

func (c *Cluster) checkSources() error {
	sources := c.Sources
	if sources.NodeImage != "" {
		if _, err := name.ParseReference(sources.NodeImage); err != nil || strings.HasPrefix(sources.NodeImage, "-") {
			return fmt.Errorf("--node-image %q is not an image name such as kindest/node:%s", sources.NodeImage, c.Cell.Kubernetes.Version)
		}
	}
	if sources.Images == "" {
		return nil
	}
	entries, err := os.ReadDir(sources.Images)
	if err != nil {
		return fmt.Errorf("--images needs a folder of image archives: %w", err)
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tar" && !strings.HasPrefix(entry.Name(), ".") {
			c.archives = append(c.archives, filepath.Join(sources.Images, entry.Name()))
		}
	}
	if len(c.archives) == 0 {
		return fmt.Errorf("--images %s holds no .tar file: save the images there with `docker save`", sources.Images)
	}
	return nil
}

func linuxBuild(path, arch, command string) (string, error) {
	build, err := binfmt.LinuxBuild(path, arch)
	if err != nil {
		return "", fmt.Errorf("the kind node cannot run %s: %w; build it in a checkout with: %s", command, err, binfmt.BuildCommand(path, arch, command))
	}
	return build, nil
}
