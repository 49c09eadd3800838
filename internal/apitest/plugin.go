package apitest

import (
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"
	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"

	"github.com/trueweight/trueweight/internal/process"
)

const dispensedName = "RpcTrafficRouterPlugin"

// Plugin is a running plugin that has answered InitPlugin.
type Plugin struct {
	rpc.TrafficRouterPlugin
	client   *goplugin.Client
	protocol goplugin.ClientProtocol
	cmd      *exec.Cmd
}

// StartPlugin runs the binary against the cluster of the kubeconfig. The log gets what the controller's log would.
func StartPlugin(path, kubeconfig string, log io.Writer, args ...string) (*Plugin, error) {
	p := &Plugin{cmd: exec.Command(path, args...)} //nolint:noctx // It lives until Stop, not for one call.
	p.cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "TMPDIR=" + os.TempDir()}
	process.Tether(p.cmd)
	p.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: goplugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "ARGO_ROLLOUTS_RPC_PLUGIN", MagicCookieValue: "trafficrouter"},
		Plugins:         goplugin.PluginSet{dispensedName: &rpc.RpcTrafficRouterPlugin{}},
		Cmd:             p.cmd,
		SkipHostEnv:     true,
		Logger:          hclog.New(&hclog.LoggerOptions{Output: log, Level: hclog.Trace, DisableTime: true}),
	})
	if err := p.connect(); err != nil {
		p.Stop()
		return nil, fmt.Errorf("start plugin %s: %w", path, err)
	}
	return p, nil
}

func (p *Plugin) connect() (err error) {
	if p.protocol, err = p.client.Client(); err != nil {
		return err
	}
	dispensed, err := p.protocol.Dispense(dispensedName)
	if err != nil {
		return err
	}
	p.TrafficRouterPlugin = dispensed.(rpc.TrafficRouterPlugin)
	if answer := p.InitPlugin(); answer.HasError() {
		return answer
	}
	return nil
}

// Ping is what the controller sends first in every reconcile.
func (p *Plugin) Ping() error { return p.protocol.Ping() }

// Process returns the plugin's process.
func (p *Plugin) Process() *os.Process { return p.cmd.Process }

// Stop ends the plugin, and waits until its log has been read.
func (p *Plugin) Stop() { p.client.Kill() }
