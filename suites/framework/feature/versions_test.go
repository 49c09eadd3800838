package feature

import (
	"testing"

	"github.com/trueweight/trueweight/internal/matrix"
)

func TestOfCell(t *testing.T) {
	for _, test := range []struct {
		gatewayAPI string
		channel    matrix.Channel
		rollouts   string
		feature    Feature
		want       bool
	}{
		{"v1.5.1", matrix.Standard, "v1.10.1", TCPRoute, false},
		{"v1.6.3", matrix.Standard, "v1.10.1", TCPRoute, true},
		{"v0.7.0", matrix.Experimental, "v1.10.1", TCPRoute, true},
		{"v1.2.1", matrix.Standard, "v1.10.1", MirrorPercent, false},
		{"v1.6.3", matrix.Experimental, "v1.10.1", UDPRoute, false}, // The CRDs have it and the gateway does not.
		{"v1.3.0", matrix.Standard, "v1.10.1", RuleNames, false},
		{"v1.3.0", matrix.Experimental, "v1.10.1", RuleNames, true},
		{"v1.6.3", matrix.Standard, "v1.9.2", PingPong, false},
		{"v1.6.3", matrix.Standard, "v1.10.1", PingPong, true},
		{"v1.6.3", matrix.Standard, "v1.8.5", MaxTrafficWeight, false},
		{"v1.6.3", matrix.Standard, "v1.7.2", MaxTrafficWeight, true},
	} {
		cell := matrix.Cell{GatewayAPI: test.gatewayAPI, Channel: test.channel, Rollouts: matrix.Rollouts{Version: test.rollouts}}
		if got := OfCell(cell, Set{TCPRoute: true, MirrorPercent: true})[test.feature]; got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
