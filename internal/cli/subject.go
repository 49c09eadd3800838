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
	"github.com/trueweight/trueweight/internal/rehearse"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/providers/all"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// subjectOf describes a plugin, this harness and the cells' manifests as a run would record them. No plugin means the one
// beside trueweight.
func subjectOf(named string, cells ...matrix.Cell) (gate.Subject, error) {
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
	subject := gate.Subject{
		PluginSHA256: sum, HarnessDigest: trueweight.HarnessDigest(), Specs: runner.IDs(), Optional: optionalSpecs, Subsets: map[string]gate.Subset{},
	}
	for _, cell := range cells {
		if subject.Subsets[cell.ID()], err = subsetOf(cell); err != nil {
			return gate.Subject{}, fmt.Errorf("%s: %w", cell, err)
		}
	}
	return subject, nil
}

func subsetOf(cell matrix.Cell) (gate.Subset, error) {
	if cell.Rehearsal == nil {
		// A focus that this build cannot read may name another module's specs, which only their results list.
		selected, _ := Additions{}.Suite().Select(cell.Focus)
		return gate.Subset{Specs: selected.IDs()}, nil
	}
	input, err := rehearse.Read(*cell.Rehearsal, nil)
	if err != nil {
		return gate.Subset{}, err
	}
	rehearsal, selected, err := openRehearsal(input, cell.Focus)
	if err != nil {
		return gate.Subset{}, err
	}
	return gate.Subset{Specs: selected.IDs(), ManifestsSHA256: rehearsal.SHA256}, nil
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
