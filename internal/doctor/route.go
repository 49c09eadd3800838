package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/plugin/config"
)

// route has the fields that all kinds of route share, in every version.
type route struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		gatewayv1.CommonRouteSpec
		Hostnames []gatewayv1.Hostname `json:"hostnames"`
		Rules     []rule               `json:"rules"`
	} `json:"spec"`
	Status gatewayv1.RouteStatus `json:"status"`

	kind config.Kind
	// whole is the route as the plugin reads it.
	whole *unstructured.Unstructured
}

type rule struct {
	Name               string          `json:"name"`
	BackendRefs        []backendRef    `json:"backendRefs"`
	Timeouts           json.RawMessage `json:"timeouts"`
	Retry              json.RawMessage `json:"retry"`
	SessionPersistence json.RawMessage `json:"sessionPersistence"`
}

type backendRef struct {
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Group     string   `json:"group"`
	Kind      string   `json:"kind"`
	Port      int32    `json:"port"`
	Weight    *int32   `json:"weight"`
	Filters   []filter `json:"filters"`
}

type filter struct {
	Type string `json:"type"`
}

func (ref backendRef) isService() bool {
	return cmp.Or(ref.Kind, manifest.Service.Kind) == manifest.Service.Kind && (ref.Group == "" || ref.Group == "core")
}

func (r *route) serviceOf(ref backendRef) address {
	return address{manifest.Service, cmp.Or(ref.Namespace, r.Metadata.Namespace), ref.Name}
}

func (ref backendRef) weight() int32 { return ptr.Deref(ref.Weight, 1) }

func (r *route) name() string { return r.Metadata.Name }

func (r *route) hosts() (hosts []string) {
	for _, name := range r.Spec.Hostnames {
		hosts = append(hosts, string(name))
	}
	return hosts
}

func (r *route) object() string {
	return fmt.Sprintf("%s %s/%s", r.kind, r.Metadata.Namespace, r.Metadata.Name)
}

// label names a rule as the plugin's messages do.
func (r rule) label(index int) string {
	if r.Name != "" {
		return fmt.Sprintf("rule %q", r.Name)
	}
	return fmt.Sprintf("rules[%d]", index)
}

func (r rule) lists(service string) bool {
	return slices.ContainsFunc(r.BackendRefs, func(ref backendRef) bool { return ref.Name == service })
}

// rulesOf reads a route that the plugin has planned from one that was valid.
func rulesOf(planned *unstructured.Unstructured) []rule {
	r, err := manifest.Decode[route](manifest.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"spec": planned.Object["spec"]}}})
	if err != nil {
		return nil
	}
	return r.Spec.Rules
}

// routeTag finds routes without a search. It has at most one of name, label and backend, and the zero value finds all routes.
// With a backend it has that Service's namespace, and no kind.
type routeTag struct {
	kind                 config.Kind
	namespace            string
	name, label, backend string
}

func (r *route) tag() routeTag {
	return routeTag{kind: r.kind, namespace: r.Metadata.Namespace, name: r.name()}
}

func (e *exam) indexRoutes() {
	if e.routes != nil {
		return
	}
	e.routes = map[routeTag][]*route{}
	for _, kind := range config.Kinds() {
		for _, o := range e.byKind[manifest.GatewayAPI(string(kind))] {
			r := decode[route](e, o)
			if r == nil {
				continue
			}
			r.kind, r.whole = kind, o.Unstructured
			if kind == config.HTTPRoute && !e.live {
				r.whole = withDefaultMatches(r.whole)
			}
			tags := sets.New(routeTag{}, routeTag{kind: kind, namespace: o.GetNamespace()}, r.tag())
			for key, value := range r.Metadata.Labels {
				tags.Insert(routeTag{kind: kind, namespace: o.GetNamespace(), label: key + "=" + value})
			}
			for _, rl := range r.Spec.Rules {
				for _, ref := range rl.BackendRefs {
					if ref.isService() && ref.Name != "" {
						tags.Insert(routeTag{namespace: r.serviceOf(ref).namespace, backend: ref.Name})
					}
				}
			}
			for tag := range tags {
				e.routes[tag] = append(e.routes[tag], r)
			}
		}
	}
}

// withDefaultMatches gives a rule with no matches the one that the API server would, since that counts towards a route's limit.
func withDefaultMatches(written *unstructured.Unstructured) *unstructured.Unstructured {
	stored := written.DeepCopy()
	rules, _, _ := unstructured.NestedFieldNoCopy(stored.Object, "spec", "rules")
	list, _ := rules.([]any)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok && fields["matches"] == nil {
			fields["matches"] = []any{map[string]any{"path": map[string]any{"type": "PathPrefix", "value": "/"}}}
		}
	}
	return stored
}

// selected returns the routes that a selector chooses.
func (e *exam) selected(namespace string, selector config.Selector) []*route {
	candidates := e.routes[routeTag{kind: selector.Kind, namespace: namespace}]
	requirements, _ := selector.Labels.Requirements()
	for _, requirement := range requirements {
		if value, exact := selector.Labels.RequiresExactMatch(requirement.Key()); exact {
			if fewer := e.routes[routeTag{kind: selector.Kind, namespace: namespace, label: requirement.Key() + "=" + value}]; len(fewer) < len(candidates) {
				candidates = fewer
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(r *route) bool { return !selector.Labels.Matches(labels.Set(r.Metadata.Labels)) })
}

// is reports whether a reference on the route leads to one of the Rollout's Services.
func (r *route) is(ref backendRef, c *canary, service string) bool {
	return ref.Name == service && r.serviceOf(ref).namespace == c.Namespace && (ref.isService() || ref.Kind == "ServiceImport")
}

// refs returns a rule's references to one of the Rollout's Services.
func (r *route) refs(rl rule, c *canary, service string) []backendRef {
	return slices.DeleteFunc(slices.Clone(rl.BackendRefs), func(ref backendRef) bool { return !r.is(ref, c, service) })
}

func (r *route) weight(rl rule, c *canary, service string) (sum int32) {
	for _, ref := range r.refs(rl, c, service) {
		sum += ref.weight()
	}
	return sum
}
