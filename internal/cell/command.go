package cell

import (
	"slices"

	"al.essio.dev/pkg/shellescape"
)

// On records the cluster type, and with it the command that repeats the run.
func (r *Run) On(clusterType string) {
	args := slices.Concat([]string{"trueweight", r.Result.Cell.Command()}, r.Result.Cell.Flags(), []string{"--cluster", clusterType}, r.Flags)
	if rehearsal := r.Result.Cell.Rehearsal; rehearsal != nil {
		args = append(args, rehearsal.Flags()...)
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
	for _, values := range r.Result.ExtraValues() {
		args = append(args, "--values", values.Chart+"="+values.File)
	}
	r.Result.Cluster, r.Result.Command = clusterType, shellescape.QuoteCommand(args)
}
