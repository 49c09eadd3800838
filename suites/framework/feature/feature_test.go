package feature

import "testing"

func TestParseTakesTheGatewayAPIsNamesAndOurShortOnes(t *testing.T) {
	for typed, want := range map[string]Feature{
		"GRPCRoute": GRPCRoute, "grpcroute": GRPCRoute, "grpc-route": GRPCRoute, "Mirror": Mirror, "mirror-percent": MirrorPercent,
		"HTTPRouteRequestMirror": Mirror, "HTTPRouteCORS": "HTTPRouteCORS", "route-status": RouteStatus, "grpc": "", "ping-pong": "",
	} {
		if got, err := Parse(typed); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", typed, got, err)
		}
	}
}
