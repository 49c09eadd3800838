package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// play records a story about a Rollout with the steps 20, pause, 50, pause, and its route. A bare number is a weight
// that the plugin writes, and "asked=N" one that the controller records.
func play(t *testing.T, story string) (Route, []Ask) {
	t.Helper()
	strategy := &rolloutsv1.CanaryStrategy{
		TrafficRouting: &rolloutsv1.RolloutTrafficRouting{},
		Steps:          []rolloutsv1.CanaryStep{{SetWeight: new(int32(20))}, {}, {SetWeight: new(int32(50))}, {}},
	}
	rollout := &rolloutsv1.Rollout{Status: rolloutsv1.RolloutStatus{CurrentPodHash: "v", StableRS: "v"}}
	rollout.Spec.Strategy.Canary = strategy
	status := &rollout.Status
	route := after()
	route.Versions[0].ResourceVersion = "1"
	var states []State
	var actions []Action
	for i, word := range strings.Fields("start " + story) {
		version := fmt.Sprint(i + 2)
		write := func(bySpec bool, change func(*gatewayv1.HTTPRoute)) {
			live := route.Versions[len(route.Versions)-1].DeepCopy()
			change(live)
			live.ResourceVersion = version
			route.Versions = append(route.Versions, Version{HTTPRoute: live, BySpec: bySpec})
		}
		var n int32
		_, _ = fmt.Sscan(word[strings.Index(word, "=")+1:], &n) // Most words have no number.
		weigh := func(r *gatewayv1.HTTPRoute) { setWeight(0, 0, 100-n)(r); setWeight(0, 1, n)(r) }
		switch name, _, _ := strings.Cut(word, "="); name {
		case "start":
		case "pingPong":
			strategy.PingPong, status.Canary.StablePingPong = &rolloutsv1.PingPongSpec{}, rolloutsv1.PPPing
		case "deploy":
			status.CurrentPodHash, status.CurrentStepIndex, status.Abort = status.CurrentPodHash+"+", new(int32(0)), false
		case "step":
			status.CurrentStepIndex = &n
		case "asked":
			status.Canary.Weights = &rolloutsv1.TrafficWeights{Canary: rolloutsv1.WeightDestination{Weight: n}}
		case "abort":
			status.Abort = true
		case "promoted":
			status.StableRS, status.Canary.StablePingPong = status.CurrentPodHash, rolloutsv1.PPPong
		case "back", "forth":
			actions = append(actions, Action{After: rollout.ResourceVersion, Back: name == "back"})
			continue
		case "sync":
			write(true, weigh)
			continue
		case "+header", "shadow":
			write(false, func(r *gatewayv1.HTTPRoute) {
				added := rule("canary")
				if name == "+header" {
					added.Matches = []gatewayv1.HTTPRouteMatch{{Headers: []gatewayv1.HTTPHeaderMatch{{Name: "x"}}}}
				}
				r.Spec.Rules = append([]gatewayv1.HTTPRouteRule{added}, r.Spec.Rules...)
			})
			continue
		case "-header":
			write(false, func(r *gatewayv1.HTTPRoute) { r.Spec.Rules = r.Spec.Rules[1:] })
			continue
		default:
			write(false, weigh)
			continue
		}
		rollout.ResourceVersion = version
		states = append(states, StateOf(rollout, time.Time{}))
	}
	return route, Asks(states, actions)
}

func TestARouteGoesOnlyWhereItWasAsked(t *testing.T) {
	const at20, at50 = "deploy 20 asked=20 ", "deploy 20 asked=20 step=2 50 asked=50 "
	for story, want := range map[string]string{
		at50 + "step=4 100 asked=100 promoted 0 asked=0": "",
		at50 + "back 0": "",
		at50 + "back abort 20 asked=20 0 asked=0":            "",
		at50 + "0 asked=0 50 asked=50":                       "",
		at50 + "back 0 forth 50":                             "",
		at50 + "deploy 0 20":                                 "",
		at20 + "sync=50 20 sync=0 20":                        "",
		at20 + "step=2 30 40 50":                             "",
		at20 + "back +header abort -header 0":                "",
		at20 + "+header back abort -header 0 deploy +header": "",
		"pingPong " + at20 + "step=4 100 promoted deploy 80": "",

		"deploy 100 20 asked=20 step=4 100 promoted 0": "from 0% to 20% for Service canary; saw 100%",
		"20 deploy":                                      "saw 20%",
		at20 + "50 step=2 asked=50":                      "saw 50%",
		at20 + "step=2 0 50 asked=50":                    "saw 0%",
		at50 + "back abort 100 0 asked=0":                "from 50% to 0% for Service canary; saw 100%",
		at50 + "back abort 0 50 0 asked=0":               "saw 50%",
		at50 + "back abort 0 asked=20 20 0 asked=0":      "saw 20%",
		at20 + "shadow":                                  "saw 100%",
		at20 + "+header back abort -header 0 +header":    "to return",
		"pingPong " + at20 + "step=4 100 promoted 0 100": "saw 0%",
	} {
		route, asks := play(t, story)
		if err := route.Strayed(route.Owners[0], asks); (err != nil) != (want != "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", story, err, want)
		}
	}
}

func TestResetsAreTheSpecsOwnChangesOfAShare(t *testing.T) {
	route, _ := play(t, "deploy 20 sync=20 sync=50 20")
	if resets := route.Resets(route.Owners[0]); len(resets) != 2 || resets[0].Percent != 0 || resets[1].Percent != 50 {
		t.Errorf("got %+v, want the route as created and the sync to 50%%", resets)
	}
}
