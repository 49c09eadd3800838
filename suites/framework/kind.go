package framework

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework/target"
	"github.com/trueweight/trueweight/suites/traffic"
)

// Kind is a kind of route.
type Kind string

// The kinds of route.
const (
	HTTPRoute Kind = "HTTPRoute"
	GRPCRoute Kind = "GRPCRoute"
	TCPRoute  Kind = "TCPRoute"
	TLSRoute  Kind = "TLSRoute"
	UDPRoute  Kind = "UDPRoute"
)

type traits struct {
	protocol traffic.Protocol
	listener target.Protocol
	// The two ports differ, so that a reference to the wrong one is seen.
	servicePort, podPort int32
	hasHostnames         bool
}

func (k Kind) traits() traits {
	ports := backend.PodPorts()
	return map[Kind]traits{
		HTTPRoute: {traffic.HTTP, target.HTTP, 80, ports.HTTP, true},
		GRPCRoute: {traffic.GRPC, target.HTTP, 81, ports.GRPC, true},
		TCPRoute:  {traffic.TCP, target.TCP, 82, ports.TCP, false},
		TLSRoute:  {traffic.TLS, target.TLS, 83, ports.TLS, true},
		UDPRoute:  {traffic.UDP, target.UDP, 84, ports.UDP, false},
	}[k]
}

// Protocol returns what clients of a kind of route speak.
func (k Kind) Protocol() traffic.Protocol { return k.traits().protocol }

// ServicePort returns the port by which a Service leads a kind of route to the test backend.
func (k Kind) ServicePort() corev1.ServicePort {
	traits := k.traits()
	port := corev1.ServicePort{Name: strings.ToLower(string(traits.protocol)), Port: traits.servicePort, TargetPort: intstr.FromInt32(traits.podPort)}
	switch k {
	case GRPCRoute:
		port.AppProtocol = new("kubernetes.io/h2c")
	case UDPRoute:
		port.Protocol = corev1.ProtocolUDP
	}
	return port
}

// Ref returns a reference to the Service's port for a kind of route.
func Ref(kind Kind, service string, weight int32) gatewayv1.HTTPBackendRef {
	var ref gatewayv1.HTTPBackendRef
	ref.Name, ref.Port, ref.Weight = gatewayv1.ObjectName(service), new(kind.traits().servicePort), &weight
	return ref
}

// Rule returns a rule for a path prefix. On a GRPCRoute the path is /SERVICE or /SERVICE/METHOD; see GRPCMatch for
// other matches. An empty path matches everything, and is all that the other kinds take.
func Rule(path string, refs ...gatewayv1.HTTPBackendRef) gatewayv1.HTTPRouteRule {
	rule := gatewayv1.HTTPRouteRule{BackendRefs: refs}
	if path != "" {
		rule.Matches = []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: &path}}}
	}
	return rule
}
