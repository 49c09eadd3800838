package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers/all"
)

// matrixFlag adds --matrix, and returns the function that reads the matrix once flags are parsed.
func matrixFlag(cmd *cobra.Command) func() (*matrix.Matrix, error) {
	path := cmd.Flags().String("matrix", "", "read the versions from this `file` (default: the matrix.yaml built in)")
	_ = cmd.MarkFlagFilename("matrix", "yaml", "yml")
	return func() (*matrix.Matrix, error) { return readMatrix(*path) }
}

func readMatrix(path string) (m *matrix.Matrix, err error) {
	if path != "" {
		m, err = matrix.Load(path)
	} else if m, err = matrix.Parse("matrix.yaml", trueweight.MatrixYAML()); err == nil {
		err = m.CheckWhole()
	}
	if err != nil {
		return nil, err
	}
	controllers := map[string]string{}
	for _, provider := range all.Providers() {
		controllers[provider.Name()] = provider.Helm().Controller.Name
	}
	return m, m.CheckPins(controllers)
}

// queryFlags adds the flags that choose cells. Each completes to the values that fit the others.
func queryFlags(cmd *cobra.Command) *matrix.Query {
	var q matrix.Query
	for _, flag := range []struct {
		name, usage string
		value       *string
		of          func(matrix.Cell) string
	}{
		{"provider", "the gateway, by `name`", &q.Provider, func(c matrix.Cell) string { return c.Provider }},
		{"provider-version", "the gateway's `version`, or latest", &q.Version, func(c matrix.Cell) string { return c.Release.Version }},
		{"gateway-api", "the Gateway API `version`", &q.GatewayAPI, func(c matrix.Cell) string { return c.GatewayAPI }},
		{"channel", "the Gateway API `channel`: standard or experimental", &q.Channel, func(c matrix.Cell) string { return string(c.Channel) }},
		{"kubernetes", "the Kubernetes `version`", &q.Kubernetes, func(c matrix.Cell) string { return c.Kubernetes.Version }},
		{"rollouts", "the Argo Rollouts `version`", &q.Rollouts, func(c matrix.Cell) string { return c.Rollouts.Version }},
	} {
		cmd.Flags().StringVar(flag.value, flag.name, "", flag.usage)
		_ = cmd.RegisterFlagCompletionFunc(flag.name, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return completeFromCells(cmd, q, flag.of), cobra.ShellCompDirectiveNoFileComp
		})
	}
	return &q
}

func completeFromCells(cmd *cobra.Command, q matrix.Query, of func(matrix.Cell) string) []string {
	path, _ := cmd.Flags().GetString("matrix")
	m, err := readMatrix(path)
	if err != nil {
		return nil
	}
	cells, _ := m.Cells()
	var values []string
	for _, cell := range cells {
		if q.Fits(cell) {
			values = append(values, of(cell))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
