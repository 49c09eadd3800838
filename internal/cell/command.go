package cell

import (
	"al.essio.dev/pkg/shellescape"
)

// On records the cluster type, and with it the command that repeats the run.
func (r *Run) On(clusterType string) {
	c := r.Result.Cell
	args := []string{
		"trueweight", "run", "--provider", c.Provider, "--provider-version", c.Release.Version,
		"--gateway-api", c.GatewayAPI, "--channel", string(c.Channel),
		"--rollouts", c.Rollouts.Version, "--kubernetes", c.Kubernetes.Version, "--cluster", clusterType,
	}
	if r.Result.Focus != "" {
		args = append(args, "--focus", r.Result.Focus)
	}
	for _, arg := range r.Result.PluginArgs {
		args = append(args, "--plugin-arg="+arg)
	}
	if r.Result.PluginRBAC != "" {
		args = append(args, "--plugin-rbac", r.Result.PluginRBAC)
	}
	r.Result.Cluster, r.Result.Command = clusterType, shellescape.QuoteCommand(args)
}
