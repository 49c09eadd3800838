package framework

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// A GRPCRoute's method match is the one part of any route kind that the HTTPRoute type has no field for. Inside the
// framework it is held as the path /SERVICE/METHOD, which is also how gRPC sends it. Either part may be empty.

// GRPCMatch returns a GRPCRoute's match in the form that the rules of a Route take.
func GRPCMatch(match gatewayv1.GRPCRouteMatch) gatewayv1.HTTPRouteMatch {
	var converted gatewayv1.HTTPRouteMatch
	if method := match.Method; method != nil {
		converted.Path = &gatewayv1.HTTPPathMatch{
			Type:  (*gatewayv1.PathMatchType)(method.Type),
			Value: new("/" + slashes.Replace(ptr.Deref(method.Service, "")) + "/" + ptr.Deref(method.Method, "")),
		}
	}
	for _, header := range match.Headers {
		converted.Headers = append(converted.Headers, gatewayv1.HTTPHeaderMatch{
			Type: (*gatewayv1.HeaderMatchType)(header.Type), Name: gatewayv1.HTTPHeaderName(header.Name), Value: header.Value,
		})
	}
	return converted
}

// A service that is a regular expression may hold a slash, as in [^/]+. This spelling means the same.
var slashes = strings.NewReplacer(`\\`, `\\`, `\/`, `\x2f`, "/", `\x2f`)

// grpcMatch undoes GRPCMatch.
func grpcMatch(match gatewayv1.HTTPRouteMatch) gatewayv1.GRPCRouteMatch {
	var converted gatewayv1.GRPCRouteMatch
	if path := match.Path; path != nil {
		converted.Method = &gatewayv1.GRPCMethodMatch{}
		// Rule writes a prefix, which for gRPC is a service with any method.
		if path.Type != nil && *path.Type != gatewayv1.PathMatchPathPrefix {
			converted.Method.Type = (*gatewayv1.GRPCMethodMatchType)(path.Type)
		}
		service, method, _ := strings.Cut(strings.TrimPrefix(ptr.Deref(path.Value, ""), "/"), "/")
		if service != "" {
			converted.Method.Service = &service
		}
		if method != "" {
			converted.Method.Method = &method
		}
	}
	for _, header := range match.Headers {
		converted.Headers = append(converted.Headers, gatewayv1.GRPCHeaderMatch{
			Type: (*gatewayv1.GRPCHeaderMatchType)(header.Type), Name: gatewayv1.GRPCHeaderName(header.Name), Value: header.Value,
		})
	}
	return converted
}

// convertMatches returns a copy of a route in which every match has been converted.
func convertMatches[From, To any](route *unstructured.Unstructured, convert func(From) To) (*unstructured.Unstructured, error) {
	route = route.DeepCopy()
	for _, rule := range children(route.Object, "spec", "rules") {
		matches := children(rule.(map[string]any), "matches")
		for i, match := range matches {
			var from From
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(match.(map[string]any), &from)
			if err == nil {
				matches[i], err = runtime.DefaultUnstructuredConverter.ToUnstructured(new(convert(from)))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return route, nil
}

// children returns a list inside an object, not a copy of it.
func children(object map[string]any, path ...string) []any {
	field, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	list, _ := field.([]any)
	return list
}
