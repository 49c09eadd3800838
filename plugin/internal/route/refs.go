package route

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/plugin/config"
)

// canaryRef returns a new reference to the canary, modelled on the rule's own.
func (p *planner) canaryRef(r rule) object {
	if refs := p.refs(r, p.Canary); len(refs) > 0 {
		return refs[0].clone()
	}
	return p.canaryRefFrom(p.refs(r, p.Stable)[0])
}

// canaryRefFrom copies a stable reference whole, so that its backend filters apply to the canary too.
func (p *planner) canaryRefFrom(stable object) object {
	ref := stable.clone()
	ref["name"] = p.Canary
	number, _ := stable.number("port")
	if !slices.ContainsFunc(p.ports(p.Canary), func(port corev1.ServicePort) bool { return int64(port.Port) == number }) {
		if port, ok := p.matchingPort(stable, p.Canary); ok {
			ref["port"] = port
		} else if len(p.ports(p.Canary)) > 0 && ref.text("kind") != "ServiceImport" {
			// No gateway can say so beforehand, since the reference comes with its weight.
			p.refuse(fmt.Errorf("the canary Service %q has no port %d, and none that reaches the same targetPort: give it the stable Service's ports", p.Canary, number))
		}
	}
	return ref
}

// experimentRefs returns the references to add to a rule, and the split without any that cannot be served.
func (p *planner) experimentRefs(r rule) (Split, []object) {
	split := *p.Split
	split.Experiments = nil
	var refs []object
	for _, d := range p.Split.Experiments {
		if d.Weight <= 0 {
			continue
		}
		port, ok := p.matchingPort(p.refs(r, p.Stable)[0], d.Service)
		switch {
		case d.Service == "":
			p.refuse(errors.New("a weighted experiment template has no Service: declare a containerPort in the pod template"))
		case !ok:
			p.refuse(fmt.Errorf("experiment Service %q is missing, or has no port for %s: "+
				"declare the stable Service's targetPort as a containerPort", d.Service, r))
		default:
			ref := p.canaryRef(r)
			ref["group"], ref["kind"], ref["name"], ref["port"] = "", "Service", d.Service, port
			refs = append(refs, ref)
			split.Experiments = append(split.Experiments, d)
		}
	}
	return split, refs
}

// ports returns the Service's ports that can carry this kind of route.
func (p *planner) ports(service string) []corev1.ServicePort {
	return slices.DeleteFunc(slices.Clone(p.Ports[service]), func(port corev1.ServicePort) bool {
		return (port.Protocol == corev1.ProtocolUDP) != (p.route.Kind == config.UDPRoute)
	})
}

// matchingPort finds the port of another Service that reaches the same container port as a stable reference.
// An experiment's Service exposes the container ports themselves, under the containers' names for them.
func (p *planner) matchingPort(stable object, service string) (int64, bool) {
	number, _ := stable.number("port")
	var from corev1.ServicePort
	for _, port := range p.ports(p.Stable) {
		if int64(port.Port) == number {
			from = port
		}
	}
	candidates := p.ports(service)
	for _, fits := range []func(corev1.ServicePort) bool{
		func(to corev1.ServicePort) bool { return from.Port != 0 && to.TargetPort == from.TargetPort },
		func(to corev1.ServicePort) bool { return to.Name != "" && to.Name == from.TargetPort.StrVal },
		// A numbered target that no candidate reaches is a container port that the template does not declare.
		func(to corev1.ServicePort) bool {
			return from.TargetPort.IntVal == 0 && (len(candidates) == 1 || to.Name != "" && to.Name == from.Name)
		},
	} {
		if i := slices.IndexFunc(candidates, fits); i >= 0 {
			return int64(candidates[i].Port), true
		}
	}
	return 0, false
}
