package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trueweight/trueweight/internal/cell"
	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/binfmt"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/cluster/embedded/sandbox"
	"github.com/trueweight/trueweight/internal/files"
)

const (
	sandboxedFlag       = "sandboxed-at"
	sandboxedPluginFlag = "sandboxed-plugin"
)

type embeddedOptions struct {
	pluginArgs []string
	pluginRBAC string
}

func embeddedFlags(o *embeddedOptions) *pflag.FlagSet {
	flags := pflag.NewFlagSet(cluster.Embedded, pflag.ContinueOnError)
	flags.StringArrayVar(&o.pluginArgs, "plugin-arg", nil, "start the plugin with this `flag`; repeat it for more")
	flags.StringVar(&o.pluginRBAC, "plugin-rbac", "", "grant the plugin the rights in this `file`, in place of those in deploy/")
	return flags
}

// runEmbedded runs twice: on the host, where it has the network to fill the cache, and again in the sandbox.
func (r *runCommand) runEmbedded(cmd *cobra.Command, run *cell.Run) error {
	run.Result.PluginArgs, run.Result.PluginRBAC = r.embedded.pluginArgs, r.embedded.pluginRBAC
	run.On(cluster.Embedded)
	c, err := r.prepareEmbedded(cmd, run)
	switch {
	case err != nil:
		return run.CannotRun(err)
	case r.sandboxedAt != 0:
		return run.Execute(cmd.Context(), c)
	}

	// A folder directly under the root would otherwise be made in the sandbox's own, and go with it.
	if err := cell.MakeResultsDir(run.Results); err != nil {
		return exit.With(exit.CannotRun, err)
	}
	decided := []string{"--cluster=" + cluster.Embedded, "--" + sandboxedPluginFlag + "=" + c.Plugin, fmt.Sprintf("--%s=%d", sandboxedFlag, run.Result.Started.UnixMilli())}
	again, err := sandbox.Command(cmd.Context(), slices.Concat(os.Args[1:], decided)...)
	if err != nil {
		return run.CannotRun(err)
	}
	again.Stdin, again.Stdout, again.Stderr = bytes.NewReader(run.Input), cmd.OutOrStdout(), cmd.ErrOrStderr()
	err = again.Run()
	switch ended := again.ProcessState; {
	case ended != nil && ended.Success():
		return nil
	case ended != nil && (ended.ExitCode() == int(exit.Failed) || ended.ExitCode() == int(exit.CannotRun)):
		return exit.With(exit.Status(ended.ExitCode()), errors.New("")) // It has printed its own message.
	}
	return run.CannotRun(fmt.Errorf("the embedded cluster's sandbox ended: %w", err))
}

func (r *runCommand) prepareEmbedded(cmd *cobra.Command, run *cell.Run) (*embedded.Cluster, error) {
	if r.sandboxedAt == 0 {
		if err := embedded.Preflight(cmd.Context(), run.Result.Cell); err != nil {
			return nil, err
		}
	}
	p, err := r.findParts(cmd.Context(), run)
	if err != nil {
		return nil, err
	}
	c := &embedded.Cluster{Cell: run.Result.Cell, Provider: p.provider, Plugin: p.plugin, PluginArgs: r.embedded.pluginArgs, Systems: p.systems, Log: run.Log}
	if path := r.embedded.pluginRBAC; path != "" {
		const maxMiB = 1
		grants, err := files.Read(path, maxMiB)
		if err == nil && len(grants) == 0 {
			err = fmt.Errorf("%s is empty: start from deploy/rbac-minimal.yaml", path)
		}
		if err != nil {
			return nil, exit.With(exit.Usage, fmt.Errorf("--plugin-rbac: %w", err))
		}
		c.PluginRBAC = string(grants)
	}
	// Here a dynamic binary would work, but the controller's image could not run it.
	if err := binfmt.Check(c.Plugin, runtime.GOARCH); err != nil {
		return nil, fmt.Errorf("%w: build the plugin with `make plugin` or `CGO_ENABLED=0 go install ./cmd/...`", err)
	}
	if err := recordPlugin(&run.Result, c.Plugin); err != nil {
		return nil, err
	}
	c.PluginSHA256 = run.Result.PluginSHA256
	c.Programs, err = embedded.Obtain(cmd.Context(), p.store, c.Cell, c.Provider, c.Systems...)
	return c, err
}

func newSandboxProbe() *cobra.Command {
	return &cobra.Command{
		Use:    embedded.ProbeCommand,
		Hidden: true,
		RunE: func(*cobra.Command, []string) error {
			_, err := embedded.Enter()
			return err
		},
	}
}
