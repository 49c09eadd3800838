package profile

import (
	"time"

	"github.com/trueweight/trueweight/plugin/config"
)

const (
	// pushLag covers a controller that writes the status while it sends the change to its proxies.
	pushLag = 250 * time.Millisecond
	// reloadLag covers Traefik, which writes the status first and reloads at most every 2 s.
	reloadLag = 2500 * time.Millisecond
	// warmingLag covers Envoy's wait of 15 s for endpoints that its controller never sends. It takes no cluster meanwhile.
	warmingLag = 16 * time.Second
	// cloudLag covers load balancers whose users report 8 to 36 s.
	cloudLag = 40 * time.Second
)

var known = []Profile{
	{
		Name: "Istio", Controllers: []string{"istio.io/gateway-controller"}, Tested: true,
		Needs:  Needs{Lag: pushLag},
		Offers: Offers{Mirror: true, MirrorPercent: true, Cookie: true, WholeRoutePolicies: true},
	},
	{
		Name: "Envoy Gateway", Controllers: []string{"gateway.envoyproxy.io/gatewayclass-controller"}, Tested: true,
		Needs:  Needs{FixedOrder: true, HashPolicies: true, Lag: pushLag},
		Offers: Offers{Mirror: true, MirrorPercent: true},
	},
	{
		Name: "Traefik", Controllers: []string{"traefik.io/gateway-controller"}, Tested: true,
		Needs:  Needs{Lag: reloadLag},
		Offers: Offers{WholeRoutePolicies: true},
	},
	{
		Name: "Kong", Controllers: []string{"konghq.com/kic-gateway-controller"}, Tested: true,
		Needs:  Needs{RoundsPerPod: true, MayFreezeOnSharedPods: true, HeaderMayOutrankPath: true, ReportsProgrammed: true, Lag: pushLag},
		Offers: Offers{WholeRoutePolicies: true},
	},
	{
		Name: "Contour", Controllers: []string{"projectcontour.io/gateway-controller"}, Tested: true,
		Needs:  Needs{Lag: pushLag},
		Offers: Offers{Mirror: true, Cookie: true, WholeRoutePolicies: true},
	},
	{
		Name: "Gloo Gateway", Controllers: []string{"solo.io/gloo-gateway"}, Tested: true,
		Needs:  Needs{RejectsZero: []config.Kind{config.TCPRoute, config.TLSRoute}, Lag: time.Second + pushLag, NewServiceLag: warmingLag},
		Offers: Offers{Mirror: true},
	},
	{
		Name: "NGINX Gateway Fabric", Controllers: []string{"gateway.nginx.org/nginx-gateway-controller"},
		// A share below 0.01% is cut to nothing.
		Needs: Needs{MaxWeight: 10_000, RemainderToLast: true, RejectsZero: []config.Kind{config.TCPRoute, config.UDPRoute}, Lag: pushLag},
	},
	{
		Name: "AWS Load Balancer Controller", Controllers: []string{"gateway.k8s.aws/alb", "gateway.k8s.aws/nlb"},
		Needs: Needs{MaxWeight: 999, Lag: cloudLag, EndpointLag: cloudLag},
	},
	{
		Name: "GKE Gateway", Controllers: []string{"networking.gke.io/gateway"},
		Needs: Needs{Lag: cloudLag, EndpointLag: cloudLag},
	},
}

// Legacy is for a route that has no status, on a cluster that does not serve HTTPRoute as v1. Traefik 2 leaves no other trace.
var Legacy = Profile{Name: "Traefik 2", Tested: true, Needs: Needs{FailsOnEmptyService: true, Lag: reloadLag}}
