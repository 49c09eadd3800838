package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trueweight/trueweight/internal/manifest"
)

// The other kinds that the checks read.
var (
	deploymentKind      = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSetKind      = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	sliceKind           = schema.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}
	crdKind             = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	configMapKind       = schema.GroupKind{Kind: "ConfigMap"}
	nodeKind            = schema.GroupKind{Kind: "Node"}
	gatewayKind         = manifest.GatewayAPI("Gateway")
	classKind           = manifest.GatewayAPI("GatewayClass")
	listenerSetKind     = manifest.GatewayAPI("ListenerSet")
	grantKind           = manifest.GatewayAPI("ReferenceGrant")
	namespaceKind       = schema.GroupKind{Kind: "Namespace"}
	podKind             = schema.GroupKind{Kind: "Pod"}
	templateKind        = schema.GroupKind{Group: manifest.Rollout.Group, Kind: "AnalysisTemplate"}
	clusterTemplateKind = schema.GroupKind{Group: manifest.Rollout.Group, Kind: "ClusterAnalysisTemplate"}
	destinationRuleKind = schema.GroupKind{Group: "networking.istio.io", Kind: "DestinationRule"}
)

// snapshot is all that the checks can see.
type snapshot struct {
	// live is true for a cluster. Only there do objects have a status.
	live bool
	// whole is true for manifests that hold every object that they refer to.
	whole      bool
	byKind     map[schema.GroupKind]manifest.Objects
	byName     map[address]manifest.Object
	namespaces manifest.Namespaces
	// byOwner has a Rollout's ReplicaSets, their Pods and a Service's EndpointSlices, under the owner's name.
	byOwner map[address]manifest.Objects
	// someNamespace has a namespace in which there is an object of a kind and name.
	someNamespace map[address]string
	// sources has the file and line of each object, by the name that findings give it.
	sources map[string]string
	// listed has the namespaces, or "" for all, of which every object of a kind is here, and the single objects that were asked for.
	listed map[address]bool
	// served has where a cluster prefers to serve each kind.
	served map[schema.GroupKind]resource
}

type address struct {
	kind            schema.GroupKind
	namespace, name string
}

type resource struct {
	schema.GroupVersionResource
	namespaced bool
}

func newSnapshot(live bool) *snapshot {
	return &snapshot{
		live: live, byKind: map[schema.GroupKind]manifest.Objects{}, byName: map[address]manifest.Object{}, byOwner: map[address]manifest.Objects{},
		someNamespace: map[address]string{}, sources: map[string]string{}, listed: map[address]bool{}, served: map[schema.GroupKind]resource{},
		namespaces: manifest.Namespaces{},
	}
}

func (s *snapshot) put(objects ...manifest.Object) {
	for _, o := range objects {
		at := address{o.GroupKind(), o.GetNamespace(), o.GetName()}
		s.byKind[at.kind], s.byName[at] = append(s.byKind[at.kind], o), o
		s.someNamespace[address{kind: at.kind, name: at.name}] = at.namespace
		if at.kind == namespaceKind {
			s.namespaces[at.name] = o.GetLabels()
		}
		if o.Source != "" {
			s.sources[o.String()] = o.Source
		}
		if at.name = owner(o); at.name != "" {
			s.byOwner[at] = append(s.byOwner[at], o)
		}
	}
}

func owner(o manifest.Object) string {
	if o.GroupKind() == sliceKind {
		return o.GetLabels()[discoveryv1.LabelServiceName]
	}
	if ref := metav1.GetControllerOf(o); ref != nil && (ref.Kind == manifest.Rollout.Kind || ref.Kind == replicaSetKind.Kind) {
		return ref.Name
	}
	return ""
}

// covers reports whether an object that is not in the snapshot does not exist.
func (s *snapshot) covers(kind schema.GroupKind, namespace string) bool {
	return s.whole || !s.serves(kind) || s.listed[address{kind: kind}] || s.listed[address{kind: kind, namespace: namespace}]
}

func (s *snapshot) serves(kind schema.GroupKind) bool {
	_, served := s.served[kind]
	return served || !s.live
}

// isPolicy goes by the kind's name, so that every gateway's policies are covered.
func isPolicy(kind schema.GroupKind) bool {
	return kind == destinationRuleKind || strings.HasSuffix(kind.Kind, "Policy") && (!strings.HasSuffix(kind.Group, ".k8s.io") || strings.HasPrefix(kind.Group, "gateway."))
}

// decode returns nil, with a finding, for an object that is not a T.
func decode[T any](e *exam, o manifest.Object) *T {
	decoded, err := manifest.Decode[T](o)
	if err != nil {
		e.add(Error, "object-invalid", o.String(), plainly(errors.Unwrap(err)), "correct that value; fill in any variables before doctor reads the file")
	}
	return decoded
}

// plainly words a value of the wrong type without Go's names for types.
func plainly(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}
	wanted := "a whole number"
	switch wrong.Type.Kind() {
	case reflect.Struct, reflect.Map:
		wanted = "a mapping"
	case reflect.Slice:
		wanted = "a list"
	case reflect.String:
		wanted = "a string"
	case reflect.Bool:
		wanted = "true or false"
	}
	// The path has the names of embedded structs too.
	keys := slices.DeleteFunc(strings.Split(wrong.Field, "."), func(key string) bool { return key == "" || unicode.IsUpper(rune(key[0])) })
	return fmt.Sprintf("%s must be %s, and has a value of the type %s", strings.Join(keys, "."), wanted, wrong.Value)
}

// find returns nil for an object that is not a T, or that is not there, which found tells.
func find[T any](e *exam, kind schema.GroupKind, namespace, name string) (object *T, found bool) {
	o, found := e.byName[address{kind, namespace, name}]
	if !found {
		return nil, false
	}
	return decode[T](e, o), true
}
