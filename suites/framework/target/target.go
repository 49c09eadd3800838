// Package target describes a running cell to the specs, in the same terms for every provider and cluster type.
package target

import (
	"context"
	"net"
	"time"

	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Target is all that a spec knows about the cluster that it runs on. It reaches Ginkgo's processes as JSON.
type Target struct {
	// Kubeconfig is a path. An empty Context means that file's current one.
	Kubeconfig string
	Context    string

	GatewayNamespace string
	GatewayName      string
	// Listeners holds one entry for each protocol that the Gateway serves. gRPC shares the HTTP listener.
	Listeners map[Protocol]Listener

	// BackendImage has `trueweight` as its entry point; Pods give it the arguments `backend ...`.
	// The embedded cluster runs the harness itself in its place.
	BackendImage string
	// Domain is the suffix of every hostname that specs use.
	Domain   string
	Features feature.Set
	// PlainEdit is how long an edit of a route takes to reach requests. It is measured only for specs with the label timed.
	PlainEdit time.Duration
	// Systems has those that are running.
	Systems map[System]Access
	// NamespaceLabels go on every namespace that a spec creates, so that an interrupted run's can be found.
	NamespaceLabels map[string]string
	// Shared is set on a user's own cluster, where no spec may stop a component, write an invalid rule or empty a backend.
	Shared bool
	// Serial is set where one spec's objects can break another's routes.
	Serial bool
	// Network is set for a cluster that has a private network. See Dialer.
	Network string
}

// Dialer returns the dialer that reaches the API server, the listeners and, on the embedded cluster, the Pods.
func (t Target) Dialer() net.Dialer {
	if t.Network == "" {
		return net.Dialer{}
	}
	return process.SandboxDialer(t.Network)
}

// Connect returns a client of the cluster.
func (t Target) Connect() (*kube.Client, error) {
	return kube.Connect(t.Dialer(), t.Kubeconfig, t.Context)
}

// Protocol is the protocol of a Gateway listener.
type Protocol string

// The listener protocols. HTTPS terminates TLS, and TLS is passthrough.
const (
	HTTP  Protocol = "HTTP"
	HTTPS Protocol = "HTTPS"
	TCP   Protocol = "TCP"
	TLS   Protocol = "TLS"
	UDP   Protocol = "UDP"
)

// SecureDomain returns the part of a domain whose hostnames the HTTPS listener serves.
func SecureDomain(domain string) string { return "https." + domain }

// Listener is one way into the Gateway.
type Listener struct {
	// Name is the sectionName for routes. Empty means that routes name no section.
	Name string
	// Address is the host:port to send traffic to.
	Address string
	// Unreachable, if set, says why no traffic gets there.
	Unreachable string
}

// Component is a part of the cell that a spec can disturb.
type Component string

// The components.
const (
	Plugin             Component = "plugin"
	RolloutsController Component = "rollouts-controller"
	// LoneController is interrupted by giving way to two that elect a RolloutsLeader, as upstream's chart has them.
	LoneController    Component = "lone-controller"
	RolloutsLeader    Component = "rollouts-leader"
	GatewayController Component = "gateway-controller"
	GatewayProxy      Component = "gateway-proxy"
	APIServer         Component = "api-server"
)

// Faults disturbs the cell. Only specs that run alone use it.
type Faults interface {
	// Interrupt takes a component away, and fails if it was not running. The plugin and the leader are killed, the two
	// controllers are stopped, and the API server and a proxy that is Envoy are frozen with their connections open.
	Interrupt(ctx context.Context, component Component) error
	// Restore brings an interrupted component back. The plugin and the leader need none: others take their place.
	Restore(ctx context.Context, component Component) error
	// PluginMemory returns the plugin process's resident memory in bytes.
	PluginMemory(ctx context.Context) (int64, error)
}
