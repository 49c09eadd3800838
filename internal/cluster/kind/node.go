package kind

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/kind/image"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/cluster/pull"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
)

const loopback = "127.0.0.1"

// Concurrent specs need a higher request rate, and a spec that freezes the API server would cost these two their leases.
const controlPlanePatch = `kind: ClusterConfiguration
controllerManager:
  extraArgs: {leader-elect: "false", kube-api-qps: "500", kube-api-burst: "1000"}
scheduler:
  extraArgs: {leader-elect: "false"}
`

// One node holds the Pods of every spec.
const kubeletPatch = `kind: KubeletConfiguration
maxPods: 250
`

const (
	registriesDir = "/etc/containerd/certs.d"
	mirrorPatch   = `[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "` + registriesDir + `"`
)

func (c *Cluster) nodeImage() string {
	return cmp.Or(c.options.NodeImage, c.options.Cell.Kubernetes.NodeImage)
}

func (c *Cluster) nodeImageKey() string {
	if c.options.NodeImage != "" {
		return "--node-image"
	}
	return fmt.Sprintf("kubernetes[%s].nodeImage in matrix.yaml, or give another with --node-image", c.options.Cell.Kubernetes.Version)
}

// pullNodeImage does kind's own first step, which cannot be cancelled and retries an image that does not exist.
func (c *Cluster) pullNodeImage(ctx context.Context) error {
	if _, err := c.engine.run(ctx, "image", "inspect", c.nodeImage()); err == nil {
		return nil
	}
	err := pull.Retry(ctx, func(err error) bool { return !pull.Absent(err.Error()) }, func() error {
		_, err := c.engine.run(ctx, "pull", "--quiet", c.nodeImage())
		return err
	})
	if err != nil {
		return fmt.Errorf("get the node image %s: %w\nsee %s", c.nodeImage(), err, c.nodeImageKey())
	}
	return nil
}

func (c *Cluster) gatewayListeners() []providers.Listener {
	return providers.Listeners(providers.Features(c.options.Provider, c.options.Cell))
}

// nodePort is fixed for each listener. It lies in the part of the range that Kubernetes hands out last.
func nodePort(index int) int32 { return 30010 + int32(index) }

// config maps a free loopback port to the nodePort of each listener and system, since macOS cannot reach a node's own address.
func (c *Cluster) config() (*v1alpha4.Cluster, error) {
	node := v1alpha4.Node{Role: v1alpha4.ControlPlaneRole, Image: c.nodeImage()}
	listeners, transports := c.gatewayListeners(), map[int32]corev1.Protocol{}
	for i, listener := range listeners {
		transports[nodePort(i)] = listener.Transport()
	}
	for i := range c.options.Systems {
		transports[systemNodePort(i)] = corev1.ProtocolTCP
	}
	mapped := map[int32]int32{}
	for _, port := range slices.Sorted(maps.Keys(transports)) {
		address, holder, err := reservePort(transports[port])
		if err != nil {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
		defer func() { _ = holder.Close() }() // held until all are chosen, so that they differ
		mapped[port] = int32(netip.MustParseAddrPort(address.String()).Port())
		node.ExtraPortMappings = append(node.ExtraPortMappings, v1alpha4.PortMapping{
			ListenAddress: loopback, HostPort: mapped[port], ContainerPort: port, Protocol: v1alpha4.PortMappingProtocol(transports[port]),
		})
	}
	c.target = providers.Target(c.options.Provider, c.options.Cell, c.kubeconfig(), image.LocalName, func(l providers.Listener) int32 {
		return mapped[nodePort(slices.Index(listeners, l))]
	})
	c.target.Systems = c.systemEntries(mapped)
	config := &v1alpha4.Cluster{Nodes: []v1alpha4.Node{node}, KubeadmConfigPatches: []string{controlPlanePatch, kubeletPatch}}
	if c.options.Store.Mirror.Given() {
		config.ContainerdConfigPatches = []string{mirrorPatch}
	}
	return config, nil
}

func reservePort(transport corev1.Protocol) (net.Addr, io.Closer, error) {
	if transport == corev1.ProtocolUDP {
		socket, err := net.ListenPacket("udp", loopback+":0")
		if err != nil {
			return nil, nil, err
		}
		return socket.LocalAddr(), socket, nil
	}
	socket, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, nil, err
	}
	return socket.Addr(), socket, nil
}

func (c *Cluster) create(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	c.created = make(chan struct{})
	var failure error
	go func() {
		defer close(c.created)
		// The node is retained on failure for its logs. Stop deletes it.
		failure = c.kind.Create(c.name, kindcluster.CreateWithV1Alpha4Config(config),
			kindcluster.CreateWithKubeconfigPath(c.kubeconfig()), kindcluster.CreateWithRetain(true))
	}()
	select {
	case <-ctx.Done():
		return fmt.Errorf("create the kind cluster: %w", context.Cause(ctx))
	case <-c.created:
	}
	all, err := c.kind.ListNodes(c.name)
	if len(all) > 0 {
		c.node = all[0]
	}
	if err := errors.Join(withOutput(failure), err); err != nil {
		return fmt.Errorf("create the kind cluster: %w\nif the node ran out of files or did not start, %s", err, inotifyAdvice)
	}
	c.checkInotify(ctx)
	if c.client, err = kube.Connect(c.kubeconfig(), ""); err != nil {
		return err
	}
	return c.observeKubernetes(ctx)
}

func (c *Cluster) observeKubernetes(ctx context.Context) error {
	version, err := c.client.ServerVersion(ctx)
	if err != nil {
		return err
	}
	if want := c.options.Cell.Kubernetes.Version; !matrix.Matches(want, version) {
		return fmt.Errorf("the node image %s runs Kubernetes %s, and the cell is for %s\nsee %s", c.nodeImage(), version, want, c.nodeImageKey())
	}
	c.components = append(c.components, result.Component{Name: programs.APIServerName, Version: version, Source: "node image " + c.nodeImage()})
	return nil
}

// delete repeats until Create has returned: taking its node away is the only way to end it, and it may not have made one yet.
func (c *Cluster) delete(ctx context.Context) error {
	for {
		var over bool
		select {
		case <-c.created:
			over = true
		default:
		}
		if err := c.kind.Delete(c.name, c.kubeconfig()); over {
			return withOutput(err)
		}
		select {
		case <-c.created:
		case <-time.After(time.Second):
		case <-ctx.Done():
			return fmt.Errorf("kind is still creating the cluster: %w", context.Cause(ctx))
		}
	}
}

// onNode runs a command in the node and returns its output. The input may be nil.
func (c *Cluster) onNode(ctx context.Context, input io.Reader, command string, args ...string) (string, error) {
	var output bytes.Buffer
	err := c.node.CommandContext(ctx, command, args...).SetStdin(input).SetStdout(&output).Run()
	return output.String(), withOutput(err)
}

// withOutput adds the end of what a failed command printed, which kind's errors hold and do not show.
func withOutput(err error) error {
	failed := kindexec.RunErrorForError(err)
	if failed == nil || len(failed.Output) == 0 {
		return err
	}
	const shown = 15
	lines := strings.Split(strings.TrimSpace(string(failed.Output)), "\n")
	return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-shown):], "\n"))
}
