package rehearse

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// unrunnable says why a kind of policy is never rehearsed.
var unrunnable = map[string]string{
	"EnvoyExtensionPolicy": "it would pull or call your code",
	"WasmPlugin":           "it would pull your code",
}

var referenceGrant, backendTLSPolicy = manifest.GatewayAPI("ReferenceGrant"), manifest.GatewayAPI("BackendTLSPolicy")

// isPolicy reports whether a kind could be a gateway's: Kubernetes' own kinds and Argo's are not.
func isPolicy(kind schema.GroupKind) bool {
	builtIn := !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") && kind.Group != gatewayv1.GroupName
	return !builtIn && kind.Group != manifest.Rollout.Group && !slices.Contains([]string{"Gateway", "GatewayClass", "ListenerSet", "XListenerSet"}, kind.Kind)
}

// adaptPolicies takes the objects that bear on the plan's routes, Services and Gateways, if the cell serves their kinds.
func (p *planner) adaptPolicies() error {
	var taken manifest.Objects
	for _, source := range p.inventory.policies {
		applies, toGateway := p.applies(source)
		if !applies {
			continue
		}
		kind := source.GroupVersionKind()
		title := p.title(kind.Kind, key{Namespace: source.GetNamespace(), Name: source.GetName()})
		p.use(kind.Kind, source.GetNamespace(), source.GetName())
		if why := unrunnable[kind.Kind]; why != "" {
			p.leftOut("%s, since %s", title, why)
		} else if kind.Version = p.site.Serves(kind); kind.Version == "" {
			p.leftOut("%s, since the cell lacks that kind", title)
		} else if kind.GroupKind() == backendTLSPolicy && !p.site.Has(feature.HTTPS) {
			p.leftOut("%s, since the cell's gateway takes no certificates", title)
		} else {
			taken = append(taken, source)
			p.addPolicy(source, kind, toGateway)
			if toGateway {
				p.changed("%s applies to the cell's Gateway", title)
			}
		}
	}
	for _, r := range p.Routes {
		for i := range r.Spec.Rules {
			p.dropFilters(r, &r.Spec.Rules[i], func(filter gatewayv1.HTTPRouteFilter) string {
				if ref := filter.ExtensionRef; ref != nil && !slices.ContainsFunc(taken, func(o manifest.Object) bool { return r.extends(ref, o) }) {
					return "its " + string(ref.Kind) + " " + string(ref.Name) + " is not rehearsed"
				}
				return ""
			})
		}
	}
	return p.certifyPods()
}

func (r *Route) extends(ref *gatewayv1.LocalObjectReference, object manifest.Object) bool {
	return ref != nil && string(ref.Kind) == object.GetKind() && string(ref.Name) == object.GetName() && r.Namespace == object.GetNamespace()
}

func (p *planner) applies(object manifest.Object) (applies, toGateway bool) {
	namespace := object.GetNamespace()
	if object.GroupKind() == referenceGrant {
		return p.moved[namespace] != "", false
	}
	policy := object.Policy()
	for _, target := range policy.Targets {
		id := key{Namespace: cmp.Or(target.Namespace, namespace), Name: target.Name}
		applies = applies || p.used[target.Kind+" "+id.String()] || target.Kind == "Service" && p.answerers[id] != ""
		toGateway = toGateway || target.Kind == "Gateway" && slices.ContainsFunc(p.Routes, func(r *Route) bool { return slices.Contains(r.gateways, id) })
	}
	for _, selector := range policy.Selectors {
		applies = applies || slices.ContainsFunc(p.Routes, func(r *Route) bool { return r.Namespace == namespace && string(r.Kind) == selector.Kind })
	}
	return toGateway || applies || p.answerers[policy.Service] != "" || p.mentions(object), toGateway
}

// mentions reports whether a filter names the object, or an annotation under its own domain does, as
// konghq.com/plugins names a KongPlugin of configuration.konghq.com.
func (p *planner) mentions(object manifest.Object) bool {
	annotated := func(m metav1.ObjectMeta) bool {
		for name, value := range m.Annotations {
			domain, _, _ := strings.Cut(name, "/")
			if strings.HasSuffix("."+object.GroupKind().Group, "."+domain) && slices.Contains(strings.Split(strings.ReplaceAll(value, " ", ""), ","), object.GetName()) {
				return true
			}
		}
		return false
	}
	for _, service := range p.services {
		if service.Namespace == p.moved[object.GetNamespace()] && annotated(service.ObjectMeta) {
			return true
		}
	}
	for _, r := range p.Routes {
		if r.Namespace == object.GetNamespace() && annotated(r.ObjectMeta) {
			return true
		}
		for i := range r.Spec.Rules {
			for _, filters := range filterLists(&r.Spec.Rules[i]) {
				if slices.ContainsFunc(*filters, func(f gatewayv1.HTTPRouteFilter) bool { return r.extends(f.ExtensionRef, object) }) {
					return true
				}
			}
		}
	}
	return false
}

func (p *planner) addPolicy(source manifest.Object, kind schema.GroupVersionKind, toGateway bool) {
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(source.Object)}
	delete(object.Object, "metadata")
	p.relocate(object.Object)
	kept := keptMeta(source)
	object.SetGroupVersionKind(kind)
	object.SetName(kept.Name)
	object.SetLabels(kept.Labels)
	object.SetAnnotations(kept.Annotations)
	if !toGateway {
		object.SetNamespace(p.namespace(kept.Namespace))
		p.Objects = append(p.Objects, object)
		return
	}

	p.Alone = true
	object.SetNamespace(p.site.Gateway.Namespace)
	target := map[string]any{"group": gatewayv1.GroupName, "kind": "Gateway", "name": p.site.Gateway.Name}
	// The policy was decoded with a target, so its spec is a map.
	spec := object.Object["spec"].(map[string]any)
	if spec["targetRef"] != nil {
		spec["targetRef"] = target
	} else {
		spec["targetRefs"] = []any{target}
	}
	p.Objects = append(p.Objects, object)
}

// relocate changes the namespaces that a policy names, at any depth, since each kind has them in a place of its own.
func (p *planner) relocate(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			p.relocate(item)
		}
	case map[string]any:
		for field, inner := range value {
			text, _ := inner.(string)
			labels := strings.Split(text, ".")
			switch {
			case field == "namespace" && p.moved[text] != "":
				value[field] = p.namespace(text)
			case field == "host" && len(labels) > 1 && p.answerers[key{Namespace: labels[1], Name: labels[0]}] != "":
				labels[1] = p.namespace(labels[1])
				value[field] = strings.Join(labels, ".")
			default:
				p.relocate(inner)
			}
		}
	}
}
