package framework

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

func TestGRPCMatchesReachTheClusterAndComeBack(t *testing.T) {
	g := NewWithT(t)
	regex := gatewayv1.GRPCMethodMatchRegularExpression
	matches := []gatewayv1.GRPCRouteMatch{
		{Method: &gatewayv1.GRPCMethodMatch{Service: new("shop.Cart"), Method: new("Add")}},
		{Method: &gatewayv1.GRPCMethodMatch{Service: new("shop.Cart")}, Headers: []gatewayv1.GRPCHeaderMatch{{Name: "x-beta", Value: "yes"}}},
		{Method: &gatewayv1.GRPCMethodMatch{Type: &regex, Method: new("Get[^/]+")}},
	}
	rule := Rule("/shop.Till/Pay", Ref(GRPCRoute, "app", 1))
	for _, match := range matches {
		rule.Matches = append(rule.Matches, GRPCMatch(match))
	}
	route := &gatewayv1.HTTPRoute{Spec: gatewayv1.HTTPRouteSpec{Rules: []gatewayv1.HTTPRouteRule{rule}}}

	object, err := encode(route, schema.GroupVersionKind{Group: gatewayv1.GroupName, Version: "v1", Kind: string(GRPCRoute)})
	g.Expect(err).NotTo(HaveOccurred())
	var sent gatewayv1.GRPCRoute
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &sent, true)).To(Succeed())
	g.Expect(sent.Spec.Rules[0].Matches[0].Method).To(Equal(&gatewayv1.GRPCMethodMatch{Service: new("shop.Till"), Method: new("Pay")}))
	g.Expect(sent.Spec.Rules[0].Matches[1:]).To(Equal(matches))

	back, err := decode(object)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(back.Spec.Rules[0].Matches[1:]).To(Equal(rule.Matches[1:]))
}

func TestSlashInAServicePatternDoesNotEndTheService(t *testing.T) {
	match := grpcMatch(GRPCMatch(gatewayv1.GRPCRouteMatch{Method: &gatewayv1.GRPCMethodMatch{Service: new(`shop\.[^/]+`), Method: new("Add")}}))
	NewWithT(t).Expect(match.Method).To(Equal(&gatewayv1.GRPCMethodMatch{Service: new(`shop\.[^\x2f]+`), Method: new("Add")}))
}
