package framework

import (
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

func (e *Env) addNeighbours() {
	e.Neighbour = e.AddService("neighbour")
	backend := Ref(HTTPRoute, e.Neighbour.Name, 1)

	route := e.App.Route
	route.Spec.Rules = append(route.Spec.Rules, Rule("/neighbour-rule", backend))
	e.AddNeighbour("neighbour rule", route.Request("/neighbour-rule"), e.Neighbour.Name)

	e.SameHost = e.AddRoute(HTTPRoute, "same-host", Rule("/neighbour-route", backend))
	e.SameHost.Spec.Hostnames = route.Spec.Hostnames
	e.AddNeighbour("neighbour route", e.SameHost.Request("/neighbour-route"), e.Neighbour.Name)

	e.OtherHost = e.AddRoute(HTTPRoute, "other-host", Rule("/home", backend))
	e.AddNeighbour("neighbour host", e.OtherHost.Request("/home"), e.Neighbour.Name)
}

// EditNeighbour gives the other host's route a new path, and expects the gateway to serve it. A gateway that has
// done so has also taken in every earlier change, so this is how a spec waits for one that traffic does not show.
func (e *Env) EditNeighbour() {
	e.edits++
	path := fmt.Sprintf("/edit-%d", e.edits)
	e.Act("edit a neighbour")
	e.OtherHost.Edit(func(route *gatewayv1.HTTPRoute) {
		route.Spec.Rules = append(route.Spec.Rules[:1], Rule(path, Ref(HTTPRoute, e.Neighbour.Name, 1)))
	})
	e.Await(NeighbourUpdate, "a neighbour's new path to be served", GatewayBound, func() error {
		_, err := e.Ask(e.OtherHost.Request(path))
		return err
	})
}

// ReplaceNeighbourPod replaces the neighbours' Pod as a rolling update would, and returns when the old one is gone.
func (e *Env) ReplaceNeighbourPod() {
	e.Act("replace the neighbours' pod")
	s := e.Neighbour
	old, revision := s.Pod(), s.Revision()
	s.replaced++
	s.createPod()
	e.Await(Setup, "the neighbours' new pod to be ready", ClusterBound, func() error {
		if pods := e.Endpoints(s.Name); !slices.Contains(pods, s.podName()) {
			return fmt.Errorf("endpoints %v", pods)
		}
		return nil
	})
	e.Must(e.Client.Delete(e.Ctx, old))
	e.awaitGone(Setup, s.Namespace, s.Name, revision)
	e.Await(NeighbourUpdate, "the neighbours' new pod to answer", GatewayBound, func() error {
		_, err := e.Ask(e.OtherHost.Request("/home"))
		return err
	})
}
