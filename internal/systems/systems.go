// Package systems starts the other programs of a platform, such as Argo CD, for the specs that need them.
package systems

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// System is one of those programs, at the versions that matrix.yaml pins.
type System struct {
	Name target.System
	// Programs are what must be obtained before Start.
	Programs []providers.Program
	// Start runs the system as processes of the embedded cluster, once the gateway is ready.
	Start func(ctx context.Context, host *providers.Host, gateway providers.Provider) (target.Access, error)
}

// pins are versions by the name of a program.
type pins map[string]string

var known = map[target.System]func(pins) System{target.ArgoCD: argoCD, target.Flux: flux, target.Prometheus: prometheus}

// Select returns the named systems.
func Select(pinned []matrix.System, names []target.System) ([]System, error) {
	var selected []System
	for _, name := range names {
		describe, ok := known[name]
		if !ok {
			return nil, fmt.Errorf("a spec needs the system %q, which this build cannot start: use one of %v", name, slices.Sorted(maps.Keys(known)))
		}
		var versions pins
		if i := slices.IndexFunc(pinned, func(s matrix.System) bool { return s.Name == string(name) }); i >= 0 {
			versions = pinned[i].Programs
		}
		system := describe(versions)
		system.Name = name
		for _, program := range system.Programs {
			if program.Version == "" {
				return nil, fmt.Errorf("the selected specs need %s, and the matrix pins no version of %s: copy `systems` from `trueweight matrix show`",
					name, strings.TrimSuffix(program.Name, crdsSuffix))
			}
		}
		selected = append(selected, system)
	}
	return selected, nil
}

// crdsSuffix makes the name of a program's CRDs, which have the program's version.
const crdsSuffix = "-crds"

func crdsOf(program, module, version, folder string) providers.Program {
	return providers.Program{Name: program + crdsSuffix, Version: version, Sources: []providers.Source{
		providers.ModuleFolder{Module: module, Version: version, Folder: folder},
	}}
}
