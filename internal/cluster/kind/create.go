package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/download"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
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
	return cmp.Or(c.NodeImage, c.Cell.Kubernetes.NodeImage)
}

func (c *Cluster) nodeImageKey() string {
	if c.NodeImage != "" {
		return "--node-image"
	}
	return fmt.Sprintf("kubernetes[%s].nodeImage in matrix.yaml, or give another with --node-image", c.Cell.Kubernetes.Version)
}

// pullNodeImage does kind's own first step, which cannot be cancelled and retries an image that does not exist.
func (c *Cluster) pullNodeImage(ctx context.Context) error {
	if _, err := c.engine.run(ctx, "image", "inspect", c.nodeImage()); err == nil {
		return nil
	}
	err := download.Retry(ctx, func(err error) bool { return !kube.NoSuchImage(err.Error()) }, func() error {
		_, err := c.engine.run(ctx, "pull", "--quiet", c.nodeImage())
		return err
	})
	if err != nil {
		return fmt.Errorf("get the node image %s: %w\nsee %s", c.nodeImage(), err, c.nodeImageKey())
	}
	return nil
}

// config maps a free loopback port to each port of the node, since macOS cannot reach a node's own address.
func (c *Cluster) config() (*v1alpha4.Cluster, error) {
	node := v1alpha4.Node{Role: v1alpha4.ControlPlaneRole, Image: c.nodeImage()}
	addresses := map[int32]string{}
	for _, port := range c.ports() {
		address, holder, err := reservePort(port.Protocol)
		if err != nil {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
		defer func() { _ = holder.Close() }() // held until all are chosen, so that they differ
		addresses[port.Port] = address.String()
		node.ExtraPortMappings = append(node.ExtraPortMappings, v1alpha4.PortMapping{
			ListenAddress: loopback, HostPort: int32(netip.MustParseAddrPort(address.String()).Port()),
			ContainerPort: port.NodePort, Protocol: v1alpha4.PortMappingProtocol(port.Protocol),
		})
	}
	c.node.Running = cluster.Running{
		Type: cluster.Kind, Engine: c.engine.Name, Namespaces: append(slices.Sorted(maps.Keys(c.keys())), "kube-system"),
		Target: cluster.Describe(c.components, c.kubeconfig(), func(port int32) string { return addresses[port] }),
		Controllers: map[target.Component]providers.Workload{
			target.GatewayController: c.components[0].Helm.Controller, target.RolloutsController: c.components[1].Helm.Controller,
		},
	}
	config := &v1alpha4.Cluster{Nodes: []v1alpha4.Node{node}, KubeadmConfigPatches: []string{controlPlanePatch, kubeletPatch}}
	if c.Store.Mirror != "" {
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
		c.nodeForImages, c.node.Node = all[0], all[0].String()
	}
	if err := errors.Join(withOutput(failure), err); err != nil {
		return fmt.Errorf("create the kind cluster: %w\nif the node ran out of files or did not start, %s", err, inotifyAdvice)
	}
	c.checkInotify(ctx)
	if c.client, err = c.node.Target.Connect(); err != nil {
		return err
	}
	return errors.Join(c.checkUDP(ctx), c.observeKubernetes(ctx))
}

func (c *Cluster) observeKubernetes(ctx context.Context) error {
	version, err := c.client.ServerVersion(ctx)
	if err != nil {
		return err
	}
	if want := c.Cell.Kubernetes.Version; !providers.Matches(want, version) {
		return fmt.Errorf("the node image %s runs Kubernetes %s, and the cell is for %s\nsee %s", c.nodeImage(), version, want, c.nodeImageKey())
	}
	c.record(result.Component{Name: cluster.APIServerName, Version: version, Source: "node image " + c.nodeImage()})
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

// withOutput adds the end of what a failed command printed, which kind's errors hold and do not show.
func withOutput(err error) error {
	failed := kindexec.RunErrorForError(err)
	if failed == nil || len(failed.Output) == 0 {
		return err
	}
	return fmt.Errorf("%w\n%s", err, process.LastLines(string(failed.Output)))
}
