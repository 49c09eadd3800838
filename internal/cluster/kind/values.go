package kind

import (
	"context"
	"fmt"
	"strings"

	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/kind/helm"
	"github.com/trueweight/trueweight/internal/matrix"
)

func (c *Cluster) checkValues() error {
	for _, values := range c.options.Values {
		if err := helm.CheckValues(values.Text); err != nil {
			return fmt.Errorf("%s does not hold Helm values: %w", values.File, err)
		}
	}
	return nil
}

// layOver gives each release the user's values for its chart, and renders it again. Ours have rendered, so a failure is the file's.
func (i *installation) layOver(ctx context.Context, own []matrix.Values, kubernetes string) error {
	for _, values := range own {
		for n := range i.releases {
			release := &i.releases[n]
			if release.Chart.Name != values.Chart {
				continue
			}
			release.Overrides = append(release.Overrides, values.Text)
			if _, err := release.Render(ctx, kubernetes); err != nil {
				return fmt.Errorf("with the values of %s: %w\nvalues for another chart are given as CHART=FILE, such as rollouts=FILE", values.File, err)
			}
		}
	}
	return nil
}

// valuesCaveat is empty for a chart that has only our values.
func (c *Cluster) valuesCaveat(chart string) string {
	var names []string
	for _, values := range c.options.Values {
		if values.Chart == chart {
			names = append(names, values.File)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "with the values of " + strings.Join(names, " and ")
}

// checkPlugin refuses values that give the controller another plugin than the one that the result will name.
func (c *Cluster) checkPlugin(ctx context.Context) error {
	if c.valuesCaveat(c.options.Cell.Rollouts.Chart.Name) == "" {
		return nil
	}
	want, err := programs.SHA256(c.options.Plugin)
	if err != nil {
		return err
	}
	// The controller makes this copy before it turns ready, whatever the plugin's location.
	pid, _, err := c.process(ctx, rolloutsProcess)
	if err != nil {
		return fmt.Errorf("%w: leave controller.replicas out of the values for Rollouts", err)
	}
	sum, err := c.onNode(ctx, nil, "sha256sum", "/proc/"+pid+"/cwd/"+pluginCopy)
	if err != nil || !strings.HasPrefix(sum, want) {
		return fmt.Errorf("the values for Rollouts do not give the controller the plugin under test, %s: "+
			"leave controller.trafficRouterPlugins out of them, or name the same binary with --plugin", c.options.Plugin)
	}
	return nil
}
