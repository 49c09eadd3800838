// Package route computes the wanted route from the live one. It does no I/O.
//
// Routes are edited as unstructured objects, so that fields newer than this code survive a write.
package route

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trueweight/trueweight/plugin/config"
)

// Limits that the Gateway API sets on every version of a route.
const (
	maxRules        = 16
	maxBackends     = 16
	maxFilters      = 16
	maxHeaders      = 16
	maxRouteMatches = 128
)

// Route is a route of any kind and API version.
type Route struct {
	Kind config.Kind
	unstructured.Unstructured

	decoded atomic.Pointer[decodedState]
}

// New wraps a decoded route.
func New(kind config.Kind, content map[string]any) *Route {
	return &Route{Kind: kind, Unstructured: unstructured.Unstructured{Object: content}}
}

// String names the route for people.
func (r *Route) String() string {
	return Describe(r.Kind, r.GetNamespace(), r.GetName())
}

// Describe names a route for people.
func Describe(kind config.Kind, namespace, name string) string {
	return fmt.Sprintf("%s %s/%s", kind, namespace, name)
}

func (r *Route) spec() object { return object(r.Object).child("spec") }

func (r *Route) rules() []rule {
	var rules []rule
	for i, o := range r.spec().children("rules") {
		rules = append(rules, rule{object: o, index: i})
	}
	return rules
}

func (r *Route) setRules(rules []rule) {
	objects := make([]object, len(rules))
	for i, rl := range rules {
		objects[i] = rl.object
	}
	if spec := r.spec(); len(objects) > 0 || len(spec.children("rules")) > 0 {
		spec.setChildren("rules", objects)
	}
}

// object is a JSON object. Reading a key that is absent, or of another type, gives the zero value.
type object map[string]any

func (o object) text(key string) string {
	s, _ := o[key].(string)
	return s
}

func (o object) number(key string) (int64, bool) {
	n, ok := o[key].(int64)
	return n, ok
}

func (o object) child(key string) object {
	m, _ := o[key].(map[string]any)
	return m
}

func (o object) children(key string) []object {
	list, _ := o[key].([]any)
	objects := make([]object, 0, len(list))
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			objects = append(objects, m)
		}
	}
	return objects
}

func (o object) setChildren(key string, objects []object) {
	list := make([]any, len(objects))
	for i, item := range objects {
		list[i] = map[string]any(item)
	}
	o[key] = list
}

// dropChildren removes some entries of a list, and the list with the last of them. It reports whether there were any.
func (o object) dropChildren(key string, drop func(object) bool) bool {
	all := o.children(key)
	kept := slices.DeleteFunc(slices.Clone(all), drop)
	switch len(kept) {
	case len(all):
		return false
	case 0:
		delete(o, key)
	default:
		o.setChildren(key, kept)
	}
	return true
}

func (o object) clone() object { return runtime.DeepCopyJSON(o) }

// rule is one entry of spec.rules. Its index is its position on the live route, for messages and for ties.
type rule struct {
	object
	index int
}

func (r rule) name() string { return r.text("name") }

func (r rule) String() string {
	if r.name() != "" {
		return fmt.Sprintf("rule %q", r.name())
	}
	return fmt.Sprintf("rules[%d]", r.index)
}

func (r rule) backends() []object { return r.children("backendRefs") }

func (r rule) setBackends(refs []object) { r.setChildren("backendRefs", refs) }

// mirrors returns the settings of the rule's RequestMirror filters.
func (r rule) mirrors() []object {
	var found []object
	for _, filter := range r.children("filters") {
		if mirror := filter.child("requestMirror"); mirror != nil {
			found = append(found, mirror)
		}
	}
	return found
}

// weightOf applies the API's default of 1.
func weightOf(ref object) int64 {
	if weight, ok := ref.number("weight"); ok {
		return weight
	}
	return 1
}

func weightsOf(refs []object) []int64 {
	weights := make([]int64, len(refs))
	for i, ref := range refs {
		weights[i] = weightOf(ref)
	}
	return weights
}

// Subject is a Rollout, as far as it takes to tell its rules and references from others.
type Subject struct {
	Namespace, Name string
	// Stable and Canary are the Services that have those roles now.
	Stable, Canary string
	// RuleNames confines the Rollout to these rules. Empty means all.
	RuleNames []string
	// OnDemand makes a rule the Rollout's as soon as it holds the stable Service.
	OnDemand bool
}

func (s Subject) key() string { return s.Namespace + "/" + s.Name }

// view is a route as one Rollout sees it.
type view struct {
	Subject
	route *Route
}

// refersTo reports whether ref resolves to the named Service in the Rollout's namespace.
// A ServiceImport stands for the Service of the same name, across clusters.
func (v view) refersTo(ref object, service string) bool {
	if ref.text("name") != service || cmp.Or(ref.text("namespace"), v.route.GetNamespace()) != v.Namespace {
		return false
	}
	kind := cmp.Or(ref.text("kind"), "Service")
	return kind == "Service" && apiGroup(ref.text("group")) == "" || kind == "ServiceImport"
}

// apiGroup reads "core" as the empty group, as Linkerd's users write it and as Linkerd and Traefik read it.
func apiGroup(name string) string {
	if name == "core" {
		return ""
	}
	return name
}

func (v view) refs(r rule, service string) []object {
	return slices.DeleteFunc(r.backends(), func(ref object) bool { return !v.refersTo(ref, service) })
}

func (v view) holds(r rule, service string) bool { return len(v.refs(r, service)) > 0 }

// weight adds up the references to a Service, which a rule may list both as a Service and as a ServiceImport.
func (v view) weight(r rule, service string) int64 { return sum(weightsOf(v.refs(r, service))) }

func (v view) inScope(r rule) bool {
	return len(v.RuleNames) == 0 || slices.Contains(v.RuleNames, r.name())
}

// drives reports whether the Rollout's weights belong on a user's rule.
func (v view) drives(r rule) bool {
	return v.inScope(r) && v.holds(r, v.Stable) && (v.OnDemand || v.holds(r, v.Canary))
}
