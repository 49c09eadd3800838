// Package manifest reads Kubernetes manifests as people keep them, and as `helm template` and `kustomize build` print them.
package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// The kinds that a canary is made of, beside those of the Gateway API.
var (
	Rollout = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
	Service = schema.GroupKind{Kind: "Service"}
)

// GatewayAPI returns a kind of the Gateway API, such as HTTPRoute.
func GatewayAPI(kind string) schema.GroupKind {
	return schema.GroupKind{Group: gatewayv1.GroupName, Kind: kind}
}

// Object is one object as it was written, in its own API version and without the API server's defaults.
type Object struct {
	*unstructured.Unstructured
	// Source is where it begins, as FILE:LINE.
	Source string
	// Template is the file that Helm made it from, by the comment above it. It begins with the chart's name.
	Template string
}

// SplitSource returns the file and the line of a Source.
func SplitSource(source string) (file string, line int) {
	colon := strings.LastIndexByte(source, ':')
	line, _ = strconv.Atoi(source[colon+1:])
	return source[:max(colon, 0)], line
}

// GroupKind returns the object's kind, whatever its API version.
func (o Object) GroupKind() schema.GroupKind { return o.GroupVersionKind().GroupKind() }

// String names the object, as in "Rollout shop/checkout".
func (o Object) String() string {
	if o.GetNamespace() == "" {
		return o.GetKind() + " " + o.GetName()
	}
	return o.GetKind() + " " + o.GetNamespace() + "/" + o.GetName()
}

// Objects are in the order in which they were read.
type Objects []Object

// Of returns the objects of a kind, in any API version.
func (all Objects) Of(kind schema.GroupKind) Objects {
	var found Objects
	for _, o := range all {
		if o.GroupKind() == kind {
			found = append(found, o)
		}
	}
	return found
}

// Decode returns a copy of the object as a T, without the fields that T lacks. As in Kubernetes, the case of a key matters.
func Decode[T any](o Object) (*T, error) {
	into := new(T)
	data, err := o.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return nil, o.fault(err)
	}
	return into, nil
}

// fault wraps an error once, with the object and its place.
func (o Object) fault(err error) error {
	if o.Source == "" {
		return fmt.Errorf("%s: %w", o, err)
	}
	return fmt.Errorf("%s: %s: %w", o.Source, o, err)
}
