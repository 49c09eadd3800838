package cli

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/cluster/binfmt"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/providers/all"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// subjectOf describes a plugin and this harness as a run would record them. No plugin means the one beside trueweight.
func subjectOf(named string) (gate.Subject, error) {
	plugin, err := pluginPath(named)
	if err != nil {
		return gate.Subject{}, err
	}
	// On macOS what runs is the Linux build beside it.
	if linux, err := binfmt.LinuxBuild(plugin, runtime.GOARCH); err == nil {
		plugin = linux
	}
	sum, err := programs.SHA256(plugin)
	if err != nil {
		return gate.Subject{}, fmt.Errorf("read the plugin: %w", err)
	}
	return gate.Subject{PluginSHA256: sum, HarnessDigest: trueweight.HarnessDigest(), Specs: runner.IDs(), Optional: optionalSpecs}, nil
}

// optionalSpecs returns the specs that need a feature which the cell lacks. A provider that this build does not know
// may lack any.
func optionalSpecs(cell matrix.Cell) []string {
	var features feature.Set
	if provider, err := all.Named(cell.Provider); err == nil {
		features = providers.Features(provider, cell)
	}
	var ids []string
	for _, spec := range suites.All() {
		if slices.ContainsFunc(spec.Needs, func(need feature.Feature) bool { return !features[need] }) {
			ids = append(ids, spec.ID)
		}
	}
	return ids
}
