package providers

import (
	"testing"

	"github.com/trueweight/trueweight/suites/framework/feature"
)

func TestCellFeatures(t *testing.T) {
	for _, test := range []struct {
		gatewayAPI string
		channel    Channel
		rollouts   string
		feature    feature.Feature
		want       bool
	}{
		{"v1.5.1", Standard, "v1.10.1", feature.TCPRoute, false},
		{"v1.6.3", Standard, "v1.10.1", feature.TCPRoute, true},
		{"v0.7.0", Experimental, "v1.10.1", feature.TCPRoute, true},
		{"v1.2.1", Standard, "v1.10.1", feature.MirrorPercent, false},
		{"v1.6.3", Experimental, "v1.10.1", feature.UDPRoute, false}, // The CRDs have it and the gateway does not.
		{"v1.3.0", Standard, "v1.10.1", feature.RuleNames, false},
		{"v1.3.0", Experimental, "v1.10.1", feature.RuleNames, true},
		{"v1.6.3", Standard, "v1.9.2", feature.PingPong, false},
		{"v1.6.3", Standard, "v1.10.1", feature.PingPong, true},
		{"v1.6.3", Standard, "v1.8.5", feature.MaxTrafficWeight, false},
		{"v1.6.3", Standard, "v1.7.2", feature.MaxTrafficWeight, true},
	} {
		cell := Cell{GatewayAPI: test.gatewayAPI, Channel: test.channel, Rollouts: Rollouts{Version: test.rollouts}}
		if got := CellFeatures(cell, feature.Set{feature.TCPRoute: true, feature.MirrorPercent: true})[test.feature]; got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
