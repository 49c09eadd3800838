package cli

import (
	"fmt"
	"runtime"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/cluster/binfmt"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/gate"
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
	return gate.Subject{PluginSHA256: sum, HarnessDigest: trueweight.HarnessDigest(), Specs: runner.IDs()}, nil
}
