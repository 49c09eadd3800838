package rehearse

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/suites/framework"
)

// standInLabel marks pods of which the manifests say nothing.
const standInLabel = "trueweight.test/stands-in-for"

// usage has the kind of route that first leads to each port of a Service.
type usage map[int32]framework.Kind

// adaptServices makes the Rollout's Services, and every other that a route leads to.
func (p *planner) adaptServices() {
	own := func(name string) key { return key{Namespace: p.source.Namespace, Name: name} }
	rollouts := []key{own(p.Stable), own(p.Canary)}
	if pair := p.source.Spec.Strategy.Canary.PingPong; pair != nil {
		rollouts = appendNew(appendNew(rollouts, own(pair.PingService)), own(pair.PongService))
	}
	order, used := slices.Clone(rollouts), map[key]usage{}
	for _, r := range p.Routes {
		for i := range r.Spec.Rules {
			for _, ref := range references(&r.Spec.Rules[i]) {
				id := manifest.Resolve(r.Namespace, ref.Namespace, ref.Name)
				order = appendNew(order, id)
				// With onDemand no route names the canary Service, which gets the same requests as the stable one.
				if slices.Contains(rollouts, id) {
					id = rollouts[0]
				}
				if used[id] == nil {
					used[id] = usage{}
				}
				if port := ptr.Deref(ref.Port, 0); port != 0 {
					used[id][port] = cmp.Or(used[id][port], r.Kind)
				}
			}
		}
	}
	for _, id := range order {
		if slices.Contains(rollouts, id) {
			p.addRolloutService(id, used[rollouts[0]])
		} else if source := p.inventory.services[id]; source != nil && p.selectsPods(source) {
			p.addRolloutService(id, used[id])
		} else {
			p.addStandIn(id, used[id])
		}
	}
}

// selectorOf leaves out what the Rollouts controller adds, which manifests taken from a cluster have.
func selectorOf(service *corev1.Service) map[string]string {
	selector := maps.Clone(service.Spec.Selector)
	delete(selector, rolloutsv1.DefaultRolloutUniqueLabelKey)
	return selector
}

func (p *planner) selectsPods(service *corev1.Service) bool {
	selector := selectorOf(service)
	return service.Namespace == p.source.Namespace && len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(p.pods.labels))
}

// addService adds the user's Service as one that needs nothing outside the cell, or makes one up if there is none.
func (p *planner) addService(id key, used usage) (service *corev1.Service, madeUp bool) {
	service = &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: id.Name}}
	source := p.inventory.services[id]
	if source != nil {
		p.use("Service", id.Namespace, id.Name)
		service.ObjectMeta = keptMeta(source)
		service.Spec = corev1.ServiceSpec{Selector: selectorOf(source), Ports: slices.Clone(source.Spec.Ports), SessionAffinity: source.Spec.SessionAffinity}
		if source.Spec.ClusterIP == corev1.ClusterIPNone {
			service.Spec.ClusterIP = corev1.ClusterIPNone
		}
		if kind := cmp.Or(source.Spec.Type, corev1.ServiceTypeClusterIP); kind != corev1.ServiceTypeClusterIP {
			p.changed("%s is of type ClusterIP, not %s", p.title("Service", id), kind)
		}
	}
	if len(service.Spec.Ports) == 0 {
		for _, number := range slices.Sorted(maps.Keys(used)) {
			port := used[number].ServicePort()
			port.Name, port.Port, port.TargetPort = fmt.Sprintf("%s-%d", port.Name, number), number, intstr.IntOrString{}
			service.Spec.Ports = append(service.Spec.Ports, port)
		}
	}
	for i := range service.Spec.Ports {
		service.Spec.Ports[i].NodePort = 0
	}
	service.Namespace = p.namespace(id.Namespace)
	p.Objects, p.services = append(p.Objects, service), append(p.services, service)
	return service, source == nil
}

func (p *planner) addRolloutService(id key, used usage) {
	p.answerers[id] = p.source.Name
	service, madeUp := p.addService(id, used)
	if madeUp {
		p.changed("%s is made up, since it is not in the manifests", p.title("Service", id))
		service.Spec.Selector = maps.Clone(p.pods.labels)
		for _, port := range service.Spec.Ports {
			p.declare(fmt.Sprintf("port-%d", port.Port), podPort{port.Port, cmp.Or(port.Protocol, corev1.ProtocolTCP)})
		}
	}
	for i := range service.Spec.Ports {
		port := &service.Spec.Ports[i]
		p.target(service, port, used.of(*port))
	}
}

// of returns the kind of route that leads to a port. TCP and UDP ports may have the same number.
func (u usage) of(port corev1.ServicePort) framework.Kind {
	switch kind := u[port.Port]; {
	case kind != "" && port.Protocol == corev1.ProtocolUDP:
		return framework.UDPRoute
	case kind == framework.UDPRoute:
		return framework.TCPRoute
	default:
		return kind
	}
}

// addStandIn gives a Service one pod of the test backend.
func (p *planner) addStandIn(id key, used usage) {
	title := p.title("Service", id)
	p.answerers[id] = title
	service, madeUp := p.addService(id, used)
	if madeUp {
		p.changed("%s is made up with one pod of the test backend, since it is not in the manifests", title)
	} else {
		p.changed("%s leads to one pod of the test backend", title)
	}
	service.Spec.Selector = map[string]string{standInLabel: fmt.Sprint(len(p.StandIns))}
	for i := range service.Spec.Ports {
		port := &service.Spec.Ports[i]
		port.TargetPort = cmp.Or(used.of(*port), framework.HTTPRoute).ServicePort().TargetPort
	}
	template := framework.PodTemplate(p.site.Image, title, "p1")
	template.Labels = service.Spec.Selector
	p.Objects = append(p.Objects, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: "stand-in-" + id.Name},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	})
	p.StandIns = append(p.StandIns, key{Namespace: service.Namespace, Name: service.Name})
}
