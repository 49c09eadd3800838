package kind

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/kind/image"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
)

// observe waits for a product's workloads and records what they run.
func (c *Cluster) observe(ctx context.Context, plan installation, workloads ...providers.Workload) error {
	for _, w := range slices.CompactFunc(workloads, func(a, b providers.Workload) bool { return a.Name == b.Name }) {
		component, err := c.observeWorkload(ctx, w)
		if err != nil {
			return err
		}
		if w.Name == plan.Controller.Name {
			if err := plan.checkVersion(component.Version); err != nil {
				return fmt.Errorf("the %s %w", component.Source, err)
			}
		}
		c.components = append(c.components, component)
	}
	for _, release := range plan.releases {
		chart := result.Component{Name: "chart " + release.Chart.Name, Version: release.Chart.Version, SHA256: release.Chart.SHA256, Source: "chart repository"}
		chart.Caveat = c.valuesCaveat(release.Chart.Name)
		if release.Chart.Local {
			chart.Source = "local file"
		}
		c.components = append(c.components, chart)
	}
	return nil
}

func (c *Cluster) observeWorkload(ctx context.Context, w providers.Workload) (result.Component, error) {
	pod, status, err := c.awaitReady(ctx, w)
	if err != nil {
		return result.Component{}, err
	}
	reference := pod.Spec.Containers[slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == w.Container })].Image
	component := result.Component{Name: w.Name, Version: image.Version(reference), Source: "image " + reference}
	_, component.SHA256, _ = strings.Cut(status.ImageID, "sha256:")
	switch {
	case slices.Contains(c.preloaded, status.Image):
		component.Caveat = "its image came from a local archive"
	case c.options.Store.Mirror.Given():
		component.Caveat = programs.MirrorCaveat
	}
	if w.VersionCommand == nil {
		return component, nil
	}
	output, err := c.client.Exec(ctx, pod, w.Container, w.VersionCommand...)
	if err != nil {
		return result.Component{}, fmt.Errorf("ask %s for its version: %w", w.Name, err)
	}
	if component.Version = programs.VersionIn(output); component.Version == "" {
		return result.Component{}, fmt.Errorf("%s in the image %s names no version: %s", w.Name, reference, output)
	}
	return component, nil
}

// checkVersion refuses a controller that is not the cell's version, under which the result would be filed.
func (i installation) checkVersion(version string) error {
	// A suffix such as -distroless names a variant of the same version.
	if i.version != "" && !matrix.Matches(i.version, strings.TrimSuffix(version, "-distroless")) {
		return fmt.Errorf("has version %s, and the cell is for %s\nsee %s in matrix.yaml", version, i.version, i.key)
	}
	return nil
}
