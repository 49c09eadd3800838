package providers

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// The Gateway that every cell has.
const (
	GatewayNamespace = "gateway"
	GatewayName      = "trueweight"
)

// Domain is the suffix of the specs' hostnames on clusters that the harness makes.
const Domain = "trueweight.test"

// The listeners' ports. Unless the provider is a PortMapper, they are the proxy's own ports too: Traefik and Kong need
// the two to be equal, and Envoy Gateway shifts ports below 1024.
const (
	HTTPPort = 8000
	TCPPort  = 9000
	TLSPort  = 9443
	UDPPort  = 9053
)

// Listener is one listener of the Gateway.
type Listener struct {
	Protocol target.Protocol
	Port     int32
}

// Name is the listener's section name.
func (l Listener) Name() string { return strings.ToLower(string(l.Protocol)) }

// Transport is the protocol of the listener's port.
func (l Listener) Transport() corev1.Protocol {
	if l.Protocol == target.UDP {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}

// ProxyService returns a Service that leads each listener's port to the same port of the selected pods.
func ProxyService(namespace, name string, selector map[string]string, listeners []Listener) *corev1.Service {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: corev1.ServiceSpec{Selector: selector}}
	for _, l := range listeners {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: l.Name(), Protocol: l.Transport(), Port: l.Port, TargetPort: intstr.FromInt32(l.Port)})
	}
	return service
}

// Listeners returns the listeners that a cell with these features has, HTTP first.
func Listeners(features feature.Set) []Listener {
	listeners := []Listener{{target.HTTP, HTTPPort}}
	if features[feature.TCPRoute] {
		listeners = append(listeners, Listener{target.TCP, TCPPort})
	}
	if features[feature.TLSRoute] {
		listeners = append(listeners, Listener{target.TLS, TLSPort})
	}
	if features[feature.UDPRoute] {
		listeners = append(listeners, Listener{target.UDP, UDPPort})
	}
	return listeners
}

// Features returns all that a cell of the provider can do.
func Features(provider Provider, cell Cell) feature.Set {
	return feature.OfCell(cell, provider.Features(cell))
}

// Gateway returns the cell's GatewayClass and Gateway, in a version that its CRDs serve.
func Gateway(provider Provider, cell Cell) (*gatewayv1.GatewayClass, *gatewayv1.Gateway) {
	apiVersion := gatewayv1.GroupName + "/v1"
	if !AtLeast(cell.GatewayAPI, "1.0") {
		apiVersion = gatewayv1.GroupName + "/v1beta1"
	}
	class := provider.Class()
	gateway := &gatewayv1.Gateway{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "Gateway"},
		ObjectMeta: metav1.ObjectMeta{Namespace: GatewayNamespace, Name: GatewayName},
		Spec:       gatewayv1.GatewaySpec{GatewayClassName: gatewayv1.ObjectName(class.Name)},
	}
	for _, l := range Listeners(Features(provider, cell)) {
		listener := gatewayv1.Listener{
			Name:          gatewayv1.SectionName(l.Name()),
			Protocol:      gatewayv1.ProtocolType(l.Protocol),
			Port:          l.Port,
			AllowedRoutes: &gatewayv1.AllowedRoutes{Namespaces: &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}},
		}
		if l.Protocol == target.TLS {
			listener.TLS = &gatewayv1.ListenerTLSConfig{Mode: new(gatewayv1.TLSModePassthrough)}
		}
		gateway.Spec.Listeners = append(gateway.Spec.Listeners, listener)
	}
	return &gatewayv1.GatewayClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "GatewayClass"},
		ObjectMeta: metav1.ObjectMeta{Name: class.Name, Annotations: class.Annotations},
		Spec:       gatewayv1.GatewayClassSpec{ControllerName: gatewayv1.GatewayController(class.Controller)},
	}, gateway
}

// ApplyPolicies applies the provider's policies for the listeners that the cell has, on any cluster that the harness makes.
func ApplyPolicies(ctx context.Context, to *Client, provider Provider, cell Cell) error {
	for _, l := range Listeners(Features(provider, cell)) {
		if err := to.ApplyYAML(ctx, provider.Helm().Policies[l.Protocol]); err != nil {
			return fmt.Errorf("apply the policies of the %s listener: %w", l.Protocol, err)
		}
	}
	return nil
}

// Target describes the cell to the specs. Traffic for a listener enters at hostPort on loopback.
func Target(provider Provider, cell Cell, kubeconfig, backendImage string, hostPort func(Listener) int32) target.Target {
	t := target.Target{
		Kubeconfig: kubeconfig, GatewayNamespace: GatewayNamespace, GatewayName: GatewayName, BackendImage: backendImage,
		Domain: Domain, Features: Features(provider, cell), Listeners: map[target.Protocol]target.Listener{},
	}
	if t.Features[feature.Mesh] {
		t.Domain = "svc.cluster.local"
	}
	for _, l := range Listeners(t.Features) {
		t.Listeners[l.Protocol] = target.Listener{Name: l.Name(), Address: fmt.Sprintf("127.0.0.1:%d", hostPort(l))}
	}
	return t
}
