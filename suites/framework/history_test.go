package framework

import (
	"fmt"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

func TestHistoryTellsHarmFromAPluginsWork(t *testing.T) {
	type version struct {
		own    bool
		change func(*gatewayv1.HTTPRoute)
	}
	weigh := func(r *gatewayv1.HTTPRoute) { r.Spec.Rules[0].BackendRefs[1].Weight = new(int32(20)) }
	addRule := func(r *gatewayv1.HTTPRoute) {
		r.Spec.Rules = append(r.Spec.Rules, Rule("/new", Ref(HTTPRoute, "canary", 1)))
	}
	dropLast := func(r *gatewayv1.HTTPRoute) { r.Spec.Rules = r.Spec.Rules[:len(r.Spec.Rules)-1] }
	weighNeighbour := func(weight int32) func(*gatewayv1.HTTPRoute) {
		return func(r *gatewayv1.HTTPRoute) { r.Spec.Rules[1].BackendRefs[0].Weight = &weight }
	}
	for name, c := range map[string]struct {
		unmanaged, harm bool
		versions        []version
	}{
		"weights and a rule that comes and goes": {versions: []version{{false, weigh}, {false, addRule}, {false, dropLast}}},
		"the user's edit beside a plugin's rule": {versions: []version{{false, addRule}, {true, weighNeighbour(2)}, {false, dropLast}}},
		"the user removes their own rule":        {versions: []version{{true, dropLast}, {false, weigh}}},
		"a neighbour rule deleted":               {harm: true, versions: []version{{false, dropLast}}},
		"a neighbour rule changed and restored":  {harm: true, versions: []version{{false, weighNeighbour(2)}, {false, weighNeighbour(1)}}},
		"a rule that the user added is deleted":  {harm: true, versions: []version{{true, addRule}, {false, dropLast}}},
		"any write to another route":             {harm: true, unmanaged: true, versions: []version{{false, weigh}}},
	} {
		app := &App{StableService: "stable", CanaryService: "canary"}
		route := (&Env{}).AddRoute(TCPRoute, "app", app.Rule(HTTPRoute, "/"), Rule("/other", Ref(HTTPRoute, "other", 1)))
		if !c.unmanaged {
			app.Manage(route)
		}
		live := route.DeepCopy()
		live.UID = "uid"
		for i, v := range append([]version{{true, func(*gatewayv1.HTTPRoute) {}}}, c.versions...) {
			live = live.DeepCopy()
			v.change(live)
			live.Generation, live.ResourceVersion = int64(i+1), fmt.Sprint(i+1)
			route.versions, route.own[live.ResourceVersion] = append(route.versions, live), v.own
		}
		if harm := route.history().harm; (harm != "") != c.harm {
			t.Errorf("%s: harm %q", name, harm)
		}
	}
}
