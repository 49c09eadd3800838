package framework

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// DecodeRoute returns a route of any kind in the form that a Route holds, and the paths of the fields in its spec
// that are lost, since this version of the Gateway API does not have them.
func DecodeRoute(object *unstructured.Unstructured) (route *gatewayv1.HTTPRoute, lost []string, err error) {
	if route, err = decode(object); err != nil {
		return nil, nil, err
	}
	var strict runtime.Object = new(gatewayv1.HTTPRoute)
	if Kind(object.GetKind()) == GRPCRoute {
		strict = new(gatewayv1.GRPCRoute)
	}
	if unknown, ok := runtime.AsStrictDecodingError(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, strict, true)); ok {
		for _, field := range unknown.Errors() {
			lost = append(lost, strings.Trim(strings.TrimPrefix(field.Error(), "unknown field "), `"`))
		}
	}
	return route, slices.DeleteFunc(lost, func(path string) bool { return !strings.HasPrefix(path, "spec.") }), nil
}
