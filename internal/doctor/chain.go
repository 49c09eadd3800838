package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// hop is one way from a rule to a Service, followed as far as it leads.
type hop struct {
	backendRef
	// rule is the position of the rule that has it, at some step.
	rule    int
	service address
	// port is nil if the Service is not here or lacks it.
	port *corev1.ServicePort
}

func (r *route) protocol() corev1.Protocol {
	if r.kind == config.UDPRoute {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}

// hops resolves the references of the Rollout's rules as the plugin leaves them at each step, so those that it adds are among them.
func (e *exam) hops(c *canary, r *driven) (all []hop) {
	type way struct {
		service address
		rule    int
		port    int32
	}
	seen := sets.New[way]()
	for _, rules := range r.planned {
		for i, rl := range rules {
			if !rl.lists(c.stable) && !rl.lists(c.next) {
				continue
			}
			for _, ref := range rl.BackendRefs {
				h := hop{backendRef: ref, rule: i, service: r.serviceOf(ref)}
				if key := (way{h.service, i, ref.Port}); ref.isService() && !seen.Has(key) {
					seen.Insert(key)
					ports := e.ports(h.service.namespace, ref.Name)
					if j := slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Port == ref.Port && p.Protocol == r.protocol() }); j >= 0 {
						h.port = &ports[j]
					}
					all = append(all, h)
				}
			}
		}
	}
	return all
}

// checkChain follows requests from the route to the containers.
func (e *exam) checkChain(c *canary, r *driven) {
	r.hops = e.hops(c, r)
	// A gateway that has refused a backend has been quoted.
	quoted := e.live && slices.ContainsFunc(r.Spec.ParentRefs, r.unresolvedBy)
	if !quoted {
		e.checkGrants(r)
		for _, h := range r.hops {
			e.checkServicePort(c, r, h)
		}
	}
	e.checkTargetPorts(c, r)
}

func (e *exam) checkServicePort(c *canary, r *driven, h hop) {
	service, found := find[corev1.Service](e, manifest.Service, h.service.namespace, h.Name)
	switch {
	case strings.HasPrefix(h.Name, plugin.ExperimentPrefix):
	case h.Port == 0:
		e.add(Error, "route-unresolved", r.object(), fmt.Sprintf("its reference to %s has no port", h.service), "give it the Service's port")
	case !found && !r.is(h.backendRef, c, c.stable) && !r.is(h.backendRef, c, c.next):
		e.absent(reference{h.service, "service-missing", "create it, or take it out of the rule"}, r.object())
	case service != nil && h.port == nil && service.Spec.Type != corev1.ServiceTypeExternalName:
		var has []string
		for _, port := range e.ports(h.service.namespace, h.Name) {
			has = append(has, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
		}
		e.add(Error, "route-unresolved", r.object(),
			fmt.Sprintf("it sends requests to port %d/%s of %s, which has only [%s]", h.Port, r.protocol(), h.service, strings.Join(has, ", ")),
			"name the Service's port in the route, not its targetPort, or add that port to the Service")
	}
}

// grant lets routes of a kind in one namespace refer to a Service in another. With no name it is for all Services.
type grant struct {
	from routeTag
	to   address
}

func (e *exam) granted(r *route, service address) bool {
	if e.grants == nil {
		e.grants = sets.New[grant]()
		for _, o := range e.byKind[grantKind] {
			g := cmp.Or(decode[gatewayv1.ReferenceGrant](e, o), &gatewayv1.ReferenceGrant{})
			for _, from := range g.Spec.From {
				for _, to := range g.Spec.To {
					if from.Group == gatewayv1.GroupName && to.Kind != "" && (backendRef{Group: string(to.Group), Kind: string(to.Kind)}).isService() {
						service := address{manifest.Service, o.GetNamespace(), string(ptr.Deref(to.Name, ""))}
						e.grants.Insert(grant{routeTag{kind: config.Kind(from.Kind), namespace: string(from.Namespace)}, service})
					}
				}
			}
		}
	}
	from := routeTag{kind: r.kind, namespace: r.Metadata.Namespace}
	return service.namespace == from.namespace || e.grants.HasAny(grant{from, service}, grant{from, address{kind: service.kind, namespace: service.namespace}})
}

// checkGrants passes over a mesh's routes, which need none.
func (e *exam) checkGrants(r *driven) {
	if !slices.ContainsFunc(r.Spec.ParentRefs, func(parent gatewayv1.ParentReference) bool { return parentKind(parent) != manifest.Service.Kind }) {
		return
	}
	refused := map[string]sets.Set[string]{}
	for _, h := range r.hops {
		if namespace := h.service.namespace; !e.granted(r.route, h.service) {
			refused[namespace] = refused[namespace].Union(sets.New(h.Name))
		}
	}
	for _, namespace := range sets.List(sets.KeySet(refused)) {
		severity, place := Error, namespace
		if !e.covers(grantKind, namespace) {
			if severity, place = Unchecked, "the manifests for "+namespace; e.live {
				continue
			}
		}
		e.add(severity, "route-unresolved", r.object(), fmt.Sprintf("no ReferenceGrant in %s lets it refer to %s", place, strings.Join(sets.List(refused[namespace]), " and ")),
			e.namespaceHint(r.Metadata.Namespace, namespace)+
				fmt.Sprintf("add one there, from the kind %s in %s to the kind Service, with no name", r.kind, r.Metadata.Namespace))
	}
}

// containerPorts returns those of the containers that keep running.
func (c *canary) containerPorts() (ports []corev1.ContainerPort) {
	pod := c.Spec.Template.Spec
	sidecars := slices.DeleteFunc(slices.Clone(pod.InitContainers), func(container corev1.Container) bool { return container.RestartPolicy == nil })
	for _, container := range slices.Concat(pod.Containers, sidecars) {
		ports = append(ports, container.Ports...)
	}
	return ports
}

// reaches returns the pods' port to which a Service's leads, and whether a container declares it. It is 0 for a name that none has.
func (c *canary) reaches(port *corev1.ServicePort) (number int32, declared bool) {
	for _, p := range c.containerPorts() {
		if (port.TargetPort == intstr.FromString(p.Name) || port.TargetPort == intstr.FromInt32(p.ContainerPort)) && cmp.Or(p.Protocol, corev1.ProtocolTCP) == port.Protocol {
			return p.ContainerPort, true
		}
	}
	return port.TargetPort.IntVal, false
}

// checkTargetPorts only warns of a number, since a container may listen on a port that it does not declare.
func (e *exam) checkTargetPorts(c *canary, r *driven) {
	var targets []intstr.IntOrString
	services := map[intstr.IntOrString]sets.Set[string]{}
	for _, h := range r.hops {
		if h.port == nil || len(c.Spec.Template.Spec.Containers) == 0 || !r.is(h.backendRef, c, c.stable) && !r.is(h.backendRef, c, c.next) {
			continue
		}
		if _, declared := c.reaches(h.port); !declared {
			target := h.port.TargetPort
			targets, services[target] = append(targets, target), services[target].Union(sets.New(h.Name))
		}
	}
	for _, target := range targets {
		problem := fmt.Sprintf("requests for %s go to the %s port %q, which no container declares", strings.Join(sets.List(services[target]), " and "), r.protocol(), target.String())
		if target.Type == intstr.String {
			e.add(Error, "port-missing", c.object(), problem+", so there are no endpoints", "correct the Service's targetPort, or give the container's port that name")
		} else if len(c.containerPorts()) > 0 {
			e.add(Warning, "port-missing", c.object(), problem, "correct the Service's targetPort, or declare the port if a container listens on it")
		}
	}
}
