package config

import "strings"

// Kind is a Gateway API route kind.
type Kind string

// The route kinds that the plugin drives.
const (
	HTTPRoute Kind = "HTTPRoute"
	GRPCRoute Kind = "GRPCRoute"
	TCPRoute  Kind = "TCPRoute"
	TLSRoute  Kind = "TLSRoute"
	UDPRoute  Kind = "UDPRoute"
)

// Kinds returns every route kind, in the order in which the plugin reports on them.
func Kinds() []Kind {
	return []Kind{HTTPRoute, GRPCRoute, TCPRoute, TLSRoute, UDPRoute}
}

// Key returns the config key that names one route of this kind, such as "httpRoute".
func (k Kind) Key() string {
	return strings.ToLower(strings.TrimSuffix(string(k), "Route")) + "Route"
}

// Resource returns the kind's plural resource name, such as "httproutes".
func (k Kind) Resource() string {
	return strings.ToLower(string(k)) + "s"
}

// HasHeaders reports whether rules of this kind can match request headers.
func (k Kind) HasHeaders() bool {
	return k == HTTPRoute || k == GRPCRoute
}
