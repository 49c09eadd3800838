package kind

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"

	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/install"
	"github.com/trueweight/trueweight/internal/cluster/kind/helm"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
)

// pluginPath is on the node. rollouts-values.yaml mounts it into the controller.
const pluginPath = "/plugins/gatewayapi-plugin"

//go:embed rollouts-values.yaml
var rolloutsValues string

// installation is a product's charts, fetched and with their values.
type installation struct {
	providers.Helm
	releases []helm.Release
	// version is what the controller's image must be. It is empty in a cell that follows the newest release.
	version string
	// key is where matrix.yaml names the product.
	key string
}

func planGateway(ctx context.Context, cell matrix.Cell, provider providers.Provider, mirror string) (installation, error) {
	plan := installation{Helm: provider.Helm(), key: fmt.Sprintf("providers[%s].releases[0]", cell.Provider)}
	if cell.Release.Version != matrix.Latest {
		plan.version = cell.Release.Version
		plan.key = fmt.Sprintf("providers[%s].releases[%s]", cell.Provider, plan.version)
	}
	for _, chart := range cell.Release.Charts {
		if err := plan.add(ctx, cell, chart, mirror, providers.ValuesOf(provider, cell)); err != nil {
			return installation{}, fmt.Errorf("%w\nsee %s.charts[%s] in matrix.yaml, or give a mirror or folder with --charts", err, plan.key, chart.Name)
		}
	}
	return plan, nil
}

func planRollouts(ctx context.Context, cell matrix.Cell, mirror string) (installation, error) {
	chart := cell.Rollouts.Chart
	plan := installation{
		Helm: providers.Helm{
			Namespace: install.RolloutsNamespace,
			Releases:  map[string]providers.Release{"argo-rollouts": {Name: "argo-rollouts", Values: rolloutsValues}},
			Controller: providers.Workload{
				Name: programs.RolloutsName, Namespace: install.RolloutsNamespace, Container: "argo-rollouts",
				Labels: map[string]string{"app.kubernetes.io/component": "rollouts-controller"},
			},
		},
		version: cell.Rollouts.Version,
		key:     fmt.Sprintf("rollouts[%s]", cell.Rollouts.Version),
	}
	if err := plan.add(ctx, cell, chart, mirror, providers.ValuesData{}); err != nil {
		return installation{}, fmt.Errorf("%w\nsee %s.chart in matrix.yaml, or give a mirror or folder with --charts", err, plan.key)
	}
	return plan, nil
}

// add also renders the chart, so that a new version that refuses our values is found before a cluster is made.
func (i *installation) add(ctx context.Context, cell matrix.Cell, want matrix.Chart, mirror string, data providers.ValuesData) error {
	described, ok := i.Releases[want.Name]
	if !ok {
		return fmt.Errorf("there are no values for a chart named %s", want.Name)
	}
	want.Repo = cmp.Or(mirror, want.Repo)
	chart, err := helm.Fetch(ctx, want)
	if err != nil {
		return err
	}
	data.Version, data.ChartVersion = i.version, chart.Version
	values, err := data.Fill(described.Values)
	if err != nil {
		return fmt.Errorf("make the values of chart %s: %w", want.Name, err)
	}
	release := helm.Release{Name: described.Name, Namespace: i.Namespace, Chart: chart, Values: values, SkipCRDs: described.SkipCRDs}
	if _, err := release.Render(ctx, cell.Kubernetes.Version); err != nil {
		return err
	}
	i.releases = append(i.releases, release)
	return nil
}
