package manifest

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Listener is one of a Gateway or a ListenerSet, which is its Owner. The zero value is plain, and serves any hostname.
type Listener struct {
	*gatewayv1.Listener
	Owner types.NamespacedName
}

// Applicant is what a listener asks of a route.
type Applicant struct {
	Kind, Namespace string
	Hostnames       []gatewayv1.Hostname
}

// Fit is the first of a gateway's tests that a listener fails for a route. The greater is the nearer.
type Fit int

// The tests, in the order in which they are made.
const (
	NoListener Fit = iota
	OtherName
	OtherPort
	OtherKind
	OtherHost
	OtherNamespace
	Fits
)

// Attach returns those of a parent's listeners that come nearest to taking a route. They take it if the fit is Fits.
func Attach(route Applicant, parent gatewayv1.ParentReference, listeners []gatewayv1.Listener, namespaces Namespaces) (nearest []Listener, best Fit) {
	for i := range listeners {
		l := Listener{&listeners[i], Resolve(route.Namespace, parent.Namespace, parent.Name)}
		if fit := l.fit(route, parent, namespaces); fit > best {
			nearest, best = []Listener{l}, fit
		} else if fit == best {
			nearest = append(nearest, l)
		}
	}
	return nearest, best
}

func (l Listener) fit(route Applicant, parent gatewayv1.ParentReference, namespaces Namespaces) Fit {
	switch admitted, _ := l.Admits(route.Namespace, namespaces); {
	case ptr.Deref(parent.SectionName, l.Name) != l.Name:
		return OtherName
	case ptr.Deref(parent.Port, l.Port) != l.Port:
		return OtherPort
	case !l.carries(route.Kind):
		return OtherKind
	case len(l.Serves(route.Hostnames)) == 0:
		return OtherHost
	case !admitted:
		return OtherNamespace
	}
	return Fits
}

// Allowed returns the listener's allowedRoutes, which are empty if it has none.
func (l Listener) Allowed() gatewayv1.AllowedRoutes {
	return ptr.Deref(l.AllowedRoutes, gatewayv1.AllowedRoutes{})
}

// Admits is Namespaces.Admit for the listener's routes.
func (l Listener) Admits(namespace string, namespaces Namespaces) (admitted, sure bool) {
	return namespaces.Admit(ptr.Deref(l.Allowed().Namespaces, gatewayv1.RouteNamespaces{}), l.Owner.Namespace, namespace)
}

// SurelyAdmits is false where only the benefit of the doubt admits the namespace.
func (l Listener) SurelyAdmits(namespace string, namespaces Namespaces) bool {
	admitted, sure := l.Admits(namespace, namespaces)
	return admitted && sure
}

func (l Listener) carries(kind string) bool {
	if kinds := l.Allowed().Kinds; len(kinds) > 0 && !slices.ContainsFunc(kinds, func(k gatewayv1.RouteGroupKind) bool { return string(k.Kind) == kind }) {
		return false
	}
	switch l.Protocol {
	case gatewayv1.HTTPProtocolType, gatewayv1.HTTPSProtocolType:
		return kind == "HTTPRoute" || kind == "GRPCRoute"
	case gatewayv1.TLSProtocolType:
		// A TCPRoute may take what the listener has opened. Only a TLSRoute can pass TLS through.
		return kind == "TLSRoute" || kind == "TCPRoute" && l.Terminates()
	case gatewayv1.TCPProtocolType, gatewayv1.UDPProtocolType:
		return kind == string(l.Protocol)+"Route"
	}
	return l.HasOwnProtocol()
}

// HasOwnProtocol reports whether the protocol is a gateway's own, which may carry any route. The API wants a prefix on its
// name, so one without is a mistake, except that of Istio's waypoints.
func (l Listener) HasOwnProtocol() bool {
	return strings.Contains(string(l.Protocol), "/") || l.Protocol == "HBONE"
}

// Terminates reports whether the listener opens TLS.
func (l Listener) Terminates() bool {
	return l.Listener != nil && (l.Protocol == gatewayv1.HTTPSProtocolType ||
		l.Protocol == gatewayv1.TLSProtocolType && l.TLS != nil && ptr.Deref(l.TLS.Mode, gatewayv1.TLSModeTerminate) == gatewayv1.TLSModeTerminate)
}

// Serves returns what the listener's hostname and a route's have in common. "*" stands for any.
func (l Listener) Serves(hostnames []gatewayv1.Hostname) (common []gatewayv1.Hostname) {
	own := gatewayv1.Hostname("*")
	if l.Listener != nil {
		own = cmp.Or(ptr.Deref(l.Hostname, ""), own)
	}
	if len(hostnames) == 0 {
		return []gatewayv1.Hostname{own}
	}
	for _, name := range hostnames {
		if Covers(own, name) {
			common = append(common, name)
		} else if Covers(name, own) {
			common = append(common, own)
		}
	}
	return common
}

// Covers reports whether a hostname is the pattern or lies below its wildcard. Case counts, since the API takes only lower case.
func Covers(pattern, name gatewayv1.Hostname) bool {
	suffix, wild := strings.CutPrefix(string(pattern), "*")
	return pattern == name || wild && strings.HasSuffix(string(name), suffix)
}
