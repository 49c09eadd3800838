package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"

	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/cluster/binfmt"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
)

// Preflight finds all that can be wrong before a cluster exists, quickest first, and fetches the charts and CRDs.
func (c *Cluster) Preflight(ctx context.Context) error {
	if err := errors.Join(c.checkSources(), c.checkValues()); err != nil {
		return exit.With(exit.Usage, err)
	}
	return exit.With(exit.CannotRun, c.prepare(ctx))
}

func (c *Cluster) checkSources() error {
	sources := c.options.Sources
	if sources.NodeImage != "" {
		if _, err := name.ParseReference(sources.NodeImage); err != nil || strings.HasPrefix(sources.NodeImage, "-") {
			return fmt.Errorf("--node-image %q is not an image name such as kindest/node:%s", sources.NodeImage, c.options.Cell.Kubernetes.Version)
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

func (c *Cluster) prepare(ctx context.Context) (err error) {
	cell := c.options.Cell
	if len(cell.Release.Charts) == 0 {
		return fmt.Errorf("%s %s has no charts in matrix.yaml, so it runs only with --cluster embedded", cell.Provider, cell.Release.Version)
	}
	if c.engine, err = FindEngine(ctx); err != nil {
		return fmt.Errorf("%w: start Docker or Podman, or on Linux use --cluster embedded", err)
	}
	if err := c.engine.checkSize(); err != nil {
		return err
	}
	c.kind = kindcluster.NewProvider(c.engine.option)
	if c.options.Harness, err = linuxBuild(c.options.Harness, c.engine.Arch, "trueweight"); err != nil {
		return err
	}
	if c.options.Plugin, err = linuxBuild(c.options.Plugin, c.engine.Arch, "gatewayapi-plugin"); err != nil {
		return err
	}
	err = c.options.Log.During("fetching the charts", func() (err error) {
		if c.gateway, err = planGateway(ctx, cell, c.options.Provider, c.options.Charts); err == nil {
			c.rollouts, err = planRollouts(ctx, cell, c.options.Charts)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, plan := range []*installation{&c.gateway, &c.rollouts} {
		if err := plan.layOver(ctx, c.options.Values, cell.Kubernetes.Version); err != nil {
			return exit.With(exit.Usage, err)
		}
	}
	bundles := []programs.Program{programs.GatewayAPI(cell.GatewayAPI), programs.RolloutsManifests(cell.Rollouts.Version)}
	for _, system := range c.options.Systems {
		bundles = append(bundles, system.CRDs...)
	}
	c.bundles, err = c.options.Store.Get(ctx, bundles...)
	return err
}

func linuxBuild(path, arch, command string) (string, error) {
	build, err := binfmt.LinuxBuild(path, arch)
	if err != nil {
		return "", fmt.Errorf("the kind node cannot run %s: %w; build it in a checkout with: %s", command, err, binfmt.BuildCommand(path, arch, command))
	}
	return build, nil
}
