package history

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

type edit struct {
	bySpec bool
	change func(*gatewayv1.HTTPRoute)
}

func rule(services ...gatewayv1.ObjectName) (r gatewayv1.HTTPRouteRule) {
	for _, service := range services {
		var ref gatewayv1.HTTPBackendRef
		ref.Name, ref.Weight = service, new(int32(80))
		r.BackendRefs = append(r.BackendRefs, ref)
	}
	return r
}

func setWeight(rule, ref int, weight int32) func(*gatewayv1.HTTPRoute) {
	return func(r *gatewayv1.HTTPRoute) { r.Spec.Rules[rule].BackendRefs[ref].Weight = &weight }
}

func addRule(r *gatewayv1.HTTPRoute)  { r.Spec.Rules = append(r.Spec.Rules, rule("canary")) }
func dropLast(r *gatewayv1.HTTPRoute) { r.Spec.Rules = r.Spec.Rules[:len(r.Spec.Rules)-1] }
func label(r *gatewayv1.HTTPRoute)    { r.Labels = map[string]string{"busy": "yes"} }

// after returns a route with a Rollout's rule and a neighbour's, after some edits.
func after(edits ...edit) Route {
	route := Route{Name: "app", Owners: []Owner{{Stable: "stable", Canary: "canary"}}, GatewayFinalizers: []string{"gateway"}}
	live := &gatewayv1.HTTPRoute{Spec: gatewayv1.HTTPRouteSpec{Rules: []gatewayv1.HTTPRouteRule{rule("stable", "canary"), rule("other")}}}
	live.UID = "uid"
	for _, e := range append([]edit{{true, setWeight(0, 1, 0)}}, edits...) {
		live = live.DeepCopy()
		e.change(live)
		live.Generation++
		route.Versions = append(route.Versions, Version{HTTPRoute: live, BySpec: e.bySpec})
	}
	return route
}

func TestHarmIsToldFromAPluginsWork(t *testing.T) {
	weigh := setWeight(0, 1, 20)
	for name, c := range map[string]struct {
		unmanaged, harm bool
		edits           []edit
	}{
		"weights and a rule that comes and goes": {edits: []edit{{false, weigh}, {false, addRule}, {false, dropLast}}},
		"the user's edit beside a plugin's rule": {edits: []edit{{false, addRule}, {true, setWeight(1, 0, 2)}, {false, dropLast}}},
		"the user removes their own rule":        {edits: []edit{{true, dropLast}, {false, weigh}}},
		"a neighbour rule deleted":               {harm: true, edits: []edit{{false, dropLast}}},
		"a neighbour rule changed and restored":  {harm: true, edits: []edit{{false, setWeight(1, 0, 2)}, {false, setWeight(1, 0, 80)}}},
		"a rule that the user added is deleted":  {harm: true, edits: []edit{{true, addRule}, {false, dropLast}}},
		"two rules swapped":                      {harm: true, edits: []edit{{false, func(r *gatewayv1.HTTPRoute) { slices.Reverse(r.Spec.Rules) }}}},
		"a hostname added":                       {harm: true, edits: []edit{{false, func(r *gatewayv1.HTTPRoute) { r.Spec.Hostnames = []gatewayv1.Hostname{"a"} }}}},
		"any write to another route":             {harm: true, unmanaged: true, edits: []edit{{false, weigh}}},
	} {
		route := after(c.edits...)
		if c.unmanaged {
			route.Owners = nil
		}
		if harm := route.Harm(); (harm != nil) != c.harm {
			t.Errorf("%s: harm: %v", name, harm)
		}
	}
}

func TestLeftover(t *testing.T) {
	leftover := func(edits ...edit) error {
		route := after(edits...)
		return route.Leftover(route.Versions[len(route.Versions)-1].HTTPRoute, "canary")
	}
	g := NewWithT(t)
	g.Expect(leftover(edit{false, setWeight(0, 0, 100)})).To(Succeed())
	g.Expect(leftover(edit{true, label}, edit{true, addRule})).To(Succeed())
	g.Expect(leftover(edit{false, setWeight(0, 1, 1)})).To(MatchError("weight 1 on Service canary"))
	g.Expect(leftover(edit{false, addRule})).To(MatchError(HavePrefix("the rule ")))
	g.Expect(leftover(edit{false, dropLast})).To(MatchError(HavePrefix("no rule ")))
	g.Expect(leftover(edit{false, label})).To(MatchError("the labels busy=yes"))

	backends := func(services ...gatewayv1.ObjectName) func(*gatewayv1.HTTPRoute) {
		return func(r *gatewayv1.HTTPRoute) { r.Spec.Rules[0] = rule(services...); setWeight(0, 1, 0)(r) }
	}
	synced := []edit{{false, backends("stable", "canary", "experiment")}, {true, backends("stable", "canary")}}
	g.Expect(leftover(synced...)).To(Succeed(), "a sync that puts a rule back adds none")

	annotate := func(r *gatewayv1.HTTPRoute) { r.Annotations = map[string]string{"state": ""} }
	finalize := func(name string) edit {
		return edit{false, func(r *gatewayv1.HTTPRoute) { r.Finalizers = []string{name} }}
	}
	g.Expect(leftover(edit{true, annotate}, finalize("gateway"))).To(Succeed())
	g.Expect(leftover(edit{false, annotate}, edit{true, addRule})).To(MatchError("the annotations state="))
	g.Expect(leftover(edit{true, annotate}, edit{false, func(r *gatewayv1.HTTPRoute) { r.Annotations = nil }})).To(MatchError("the annotations <none>"))
	g.Expect(leftover(finalize("plugin"))).To(MatchError(HavePrefix("the finalizers ")))
	g.Expect(leftover(edit{false, func(r *gatewayv1.HTTPRoute) { r.OwnerReferences = make([]metav1.OwnerReference, 1) }})).To(MatchError(HavePrefix("the owners ")))
	g.Expect(leftover(edit{false, func(r *gatewayv1.HTTPRoute) { r.Spec.UseDefaultGateways = "All" }})).To(MatchError(HavePrefix("the spec ")))
}

func TestWritesLeaveOutTheSpecsAndTheStatus(t *testing.T) {
	onlyStatus := func(r *gatewayv1.HTTPRoute) { r.Generation-- }
	NewWithT(t).Expect(after(edit{true, addRule}, edit{false, onlyStatus}, edit{false, label}).Writes()).To(Equal(1))
}

func TestLabelMustComeNoLaterThanTheWeight(t *testing.T) {
	g, weigh := NewWithT(t), edit{false, setWeight(0, 1, 20)}
	g.Expect(after(edit{false, label}, weigh).Unlabelled("busy")).To(Succeed())
	g.Expect(after(weigh, edit{false, label}).Unlabelled("busy")).To(MatchError(ContainSubstring("generation 2")))
}

func TestShareCountsOnlyTheOwnersNamespace(t *testing.T) {
	g, r := NewWithT(t), rule("stable", "canary")
	g.Expect(after().Share(r, "canary")).To(Equal(50.0))
	r.BackendRefs[1].Namespace = new(gatewayv1.Namespace("elsewhere"))
	g.Expect(after().Share(r, "canary")).To(BeZero())
}
