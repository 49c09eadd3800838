package rehearse

import (
	"fmt"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
)

// listener is one of a user's Gateway. The zero value stands for the cell's own.
type listener = manifest.Listener

// attachment is a route's place on a listener.
type attachment struct {
	listener
	// entrance names the Gateway and port. Routes with one hostname meet only on the same entrance.
	entrance string
	// refusal says why the Gateway does not take the route.
	refusal string
}

// attachments resolves a route's parents as the Gateway API says. A parent that is not in the manifests takes any route.
func (inv *Inventory) attachments(route *sourceRoute) (all []attachment) {
	for _, parent := range route.Spec.ParentRefs {
		id := manifest.Resolve(route.Namespace, parent.Namespace, parent.Name)
		if inv.gateways[id] != nil && ptr.Deref(parent.Kind, "Gateway") == "Gateway" {
			all = append(all, inv.attach(route, parent, id)...)
		}
	}
	if len(all) == 0 {
		return []attachment{{entrance: listenerOf(route)}}
	}
	return all
}

// attach returns the listeners that take the route, or else the one that comes nearest to it.
func (inv *Inventory) attach(route *sourceRoute, parent gatewayv1.ParentReference, gateway key) (taken []attachment) {
	applicant := manifest.Applicant{Kind: string(route.kind), Namespace: route.Namespace, Hostnames: route.Spec.Hostnames}
	nearest, fit := manifest.Attach(applicant, parent, inv.gateways[gateway].Spec.Listeners, inv.namespaces)
	for _, l := range nearest {
		taken = append(taken, attachment{listener: l, entrance: fmt.Sprint(gateway, l.Port)})
	}
	// Only a listener that could carry the route is worth a copy in the cell.
	refused, why := attachment{listener: listener{Owner: gateway}}, "it has no listener with the sectionName and port of the route's parentRef"
	switch last := len(taken) - 1; fit {
	case manifest.Fits:
		return taken
	case manifest.OtherKind:
		why = fmt.Sprintf("its listener %s takes no %s", taken[last].Name, route.kind)
	case manifest.OtherHost:
		refused, why = taken[last], fmt.Sprintf("its listener %s serves only %s", taken[last].Name, *taken[last].Hostname)
	case manifest.OtherNamespace:
		refused, why = taken[last], fmt.Sprintf("its listener %s allows no routes from namespace %s", taken[last].Name, route.Namespace)
	}
	refused.refusal = fmt.Sprintf("Gateway %s refuses %s %s/%s: %s", gateway, route.kind, route.Namespace, route.Name, why)
	return []attachment{refused}
}

func (a attachment) web() bool {
	return a.Listener != nil && (a.Protocol == gatewayv1.HTTPProtocolType || a.Protocol == gatewayv1.HTTPSProtocolType)
}
