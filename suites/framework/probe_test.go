package framework

import (
	"fmt"
	"testing"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/traffic"
)

func TestIdentify(t *testing.T) {
	env := &Env{Namespace: "ours", namespaces: []string{"ours", "ours-other"}}
	probe := &Probe{env: env, app: &App{Name: "app"}, Also: []string{"legacy"}}
	for _, c := range []struct {
		answer backend.Answer
		who    string
	}{
		{backend.Answer{Namespace: "ours", App: "app", Revision: "v1"}, "v1"},
		{backend.Answer{Namespace: "ours", App: "app", Revision: "v1", Marked: true}, "v2"},
		{backend.Answer{Namespace: "ours", App: "legacy", Revision: "p1"}, "legacy"},
		{backend.Answer{Namespace: "ours", App: "neighbour", Revision: "v1"}, ""},
		{backend.Answer{Namespace: "ours-other", App: "app", Revision: "v1"}, ""},
		{backend.Answer{Namespace: "another-spec", App: "legacy"}, ""},
	} {
		if who, err := probe.identify(c.answer); who != c.who || (err != nil) != (c.who == "") {
			t.Errorf("%+v: got %q, %v", c.answer, who, err)
		}
	}
}

// A known issue names a check, so dropped requests and misrouted ones must never share one.
func TestCheckOfAFailedRequest(t *testing.T) {
	neighbour, ordinary := &Probe{}, &Probe{app: &App{}}
	tester := &Probe{app: &App{}, Request: traffic.Request{Header: map[string]string{"X-Tester": "yes"}}}
	for probe, dropped := range map[*Probe]Check{neighbour: NeighbourRequests, ordinary: FailedRequests, tester: HeaderRequests} {
		if got := probe.checkOf(traffic.Record{Err: traffic.StatusError(503)}); got != dropped {
			t.Errorf("a 503: got %s, want %s", got, dropped)
		}
		if got := probe.checkOf(traffic.Record{Err: fmt.Errorf("%w v2", errWrongBackend)}); got != WrongBackend {
			t.Errorf("a wrong backend: got %s beside %s", got, dropped)
		}
	}
}
