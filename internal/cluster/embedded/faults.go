package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const stopGrace = 3 * time.Second

// Interrupt implements target.Faults.
func (c *Cluster) Interrupt(_ context.Context, component target.Component) error {
	switch component {
	case target.Plugin:
		pid, err := pluginPID()
		if err != nil {
			return err
		}
		return syscall.Kill(pid, syscall.SIGKILL)
	case target.RolloutsController:
		return c.processes.Stop(programs.RolloutsName, stopGrace)
	case target.GatewayController:
		return c.processes.Stop(providers.ControllerProcess, stopGrace)
	case target.APIServer:
		return c.signal(programs.APIServerName, syscall.SIGSTOP)
	case target.GatewayProxy:
		return c.signal(providers.ProxyProcess, syscall.SIGSTOP)
	}
	return fmt.Errorf("unknown component %q", component)
}

// Restore implements target.Faults.
func (c *Cluster) Restore(ctx context.Context, component target.Component) error {
	switch component {
	case target.Plugin:
		return nil
	case target.RolloutsController:
		if err := c.processes.Restart(programs.RolloutsName); err != nil {
			return err
		}
		return awaitRollouts(ctx)
	case target.GatewayController:
		return c.processes.Restart(providers.ControllerProcess)
	case target.APIServer:
		return c.signal(programs.APIServerName, syscall.SIGCONT)
	case target.GatewayProxy:
		return c.signal(providers.ProxyProcess, syscall.SIGCONT)
	}
	return fmt.Errorf("unknown component %q", component)
}

func (c *Cluster) signal(name string, signal os.Signal) error {
	server, err := c.processes.Get(name)
	if err != nil {
		return err
	}
	return server.Signal(signal)
}

// PluginMemory implements target.Faults.
func (c *Cluster) PluginMemory(context.Context) (int64, error) {
	pid, err := pluginPID()
	if err != nil {
		return 0, err
	}
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	var size, resident int64
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		return 0, fmt.Errorf("read the plugin's memory: %w", err)
	}
	return resident * int64(os.Getpagesize()), nil
}

// pluginPID finds the controller's copy of the plugin. The sandbox's /proc holds only this cell's processes.
func pluginPID() (int, error) {
	links, err := filepath.Glob("/proc/[0-9]*/exe")
	if err != nil {
		return 0, err
	}
	for _, link := range links {
		if path, _ := os.Readlink(link); path == filepath.Join(rolloutsDir, "plugin-bin", cluster.PluginName) {
			return strconv.Atoi(filepath.Base(filepath.Dir(link)))
		}
	}
	return 0, errors.New("the plugin is not running")
}
