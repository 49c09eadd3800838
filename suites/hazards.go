package suites

import (
	"regexp"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// writtenValue is the check that a route holds no value which can break a gateway.
const writtenValue framework.Check = "written-value"

// hazards are states in which one Rollout's route has stopped a whole gateway.
func hazards() []Spec {
	const topic = "Gateway hazards"
	freeze, empty := []string{"neighbours-freeze"}, []string{"empty-canary"}
	return []Spec{
		{
			ID: "neighbours-freeze-declared", Topic: topic, Labels: freeze, Seconds: 45,
			Title: "Neighbours keep updating once a finished Rollout's two Services select the same pods",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = framework.Pauses(100)
				// The gateway first sees the route mid-canary: if it froze any earlier, the neighbours would never start.
				e.Create()
				app.Deploy("v2")
				app.AwaitPause()
				e.Open()
				app.ExpectPaused(100)
				app.Promote()
				app.ExpectHealthy()
				e.ReplaceNeighbourPod()
				e.EditNeighbour()
			},
		},
		{
			ID: "neighbours-freeze-first-pods", Topic: topic, Labels: freeze, Unsafe: emptiesBackend, Seconds: 60,
			Title: "Neighbours keep updating after a Rollout's first pods and after an abort, which also leave both Services with the same pods",
			Run: func(e *framework.Env) {
				app := e.App
				// A route that is programmed before its Services have a pod gets no word of what happens then.
				app.Rollout.Spec.Replicas, app.Strategy.Steps = new(int32(0)), framework.Pauses(50)
				e.Create()
				app.Route.Attach()
				e.Hold(4 * time.Second)
				app.Edit(func(rollout *rolloutsv1.Rollout) { rollout.Spec.Replicas = new(int32(1)) })
				e.Open()
				app.Deploy("v2")
				app.ExpectPaused(50)
				app.Abort()
				app.ExpectAborted()
				app.AwaitGone("v2")
				e.ReplaceNeighbourPod()
				e.EditNeighbour()
			},
		},
		{
			ID: "neighbours-freeze-on-demand", Topic: topic, Labels: freeze, Seconds: 90,
			Title: "With onDemand, neighbours keep updating after a first deploy, a promotion, an abort and a rollback",
			Run: func(e *framework.Env) {
				app := e.App
				app.OnDemand()
				app.Strategy.Steps = framework.Pauses(50)
				e.Start()
				e.EditNeighbour()
				for _, round := range []struct {
					revision string
					end      func()
				}{
					{"v2", func() { app.Promote(); app.ExpectHealthy() }},
					{"v3", func() { app.Abort(); app.ExpectAborted() }},
					{"v4", func() { app.Deploy("v2"); app.ExpectHealthy() }},
				} {
					app.Deploy(round.revision)
					app.ExpectPaused(50)
					round.end()
					e.EditNeighbour()
				}
				e.ReplaceNeighbourPod()
				app.ExpectClean()
			},
		},
		{
			ID: "empty-canary-declared", Topic: topic, Labels: empty, Unsafe: emptiesBackend, Seconds: 45,
			Title: "An idle canary Service harms nothing, whether it selects stable's pods or none",
			Run:   idleCanary,
		},
		{
			ID: "empty-canary-on-demand", Topic: topic, Labels: empty, Unsafe: emptiesBackend, Seconds: 45,
			Title: "With onDemand, an idle canary Service harms nothing, whether it selects stable's pods or none",
			Run: func(e *framework.Env) {
				e.App.OnDemand()
				idleCanary(e)
			},
		},
		{
			ID: "empty-canary-at-full-weight", Topic: topic, Unsafe: emptiesBackend, Seconds: 25,
			Title: "When the canary empties at weight 100, traffic returns to stable with nobody's help",
			Run: func(e *framework.Env) {
				app := e.App
				startCanary(e, 100)
				crashCanary(app)
				app.ExpectSplit(app.Split(0))
				noteFailures(e, app.Route.Probe)
			},
		},
		{
			// Alone, like the next: a plugin that fails it stops the gateway for every other spec.
			ID: "oversized-weights", Topic: topic, Needs: []feature.Feature{feature.MaxTrafficWeight}, Seconds: 25,
			Alone: true, Unsafe: "may write a weight that the gateway refuses",
			Title: "A maxTrafficWeight of 100,000 or 2,000,000 keeps its shares, and no written weight exceeds 65,535",
			Run: func(e *framework.Env) {
				huge := e.AddApp("huge")
				huge.Route = huge.AddRoute(framework.HTTPRoute, "huge")
				maxima := map[*framework.App]int32{e.App: 100_000, huge: 2_000_000}
				for app, most := range maxima {
					app.Strategy.TrafficRouting.MaxTrafficWeight, app.Strategy.Steps = &most, framework.Pauses(most/10)
				}
				e.Start()
				e.App.Deploy("v2")
				huge.Deploy("v2")
				for app := range maxima {
					app.ExpectPaused(10)
					for _, ref := range app.Route.Live().Spec.Rules[0].BackendRefs {
						if *ref.Weight > 65_535 {
							e.Failf(writtenValue, "wanted no weight above 65535; saw %d on Service %s", *ref.Weight, ref.Name)
						}
					}
				}
				e.EditNeighbour()
			},
		},
		{
			ID: "invalid-header-regex", Topic: topic, Seconds: 20,
			Alone: true, Unsafe: "may write an invalid rule",
			Title: "A header step with a broken regex is never written, and stops neither the neighbours nor an abort",
			Run: func(e *framework.Env) {
				app := e.App
				app.Strategy.Steps = []framework.Step{
					framework.Scale(1), framework.HeaderRoute("beta", "X-Beta", rolloutsv1.StringMatch{Regex: "[unclosed"}), framework.Pause(),
				}
				e.Start()
				app.Deploy("v2")
				app.Await("at its header step", func(s rolloutsv1.RolloutStatus) bool {
					return s.CurrentPodHash != s.StableRS && s.CurrentStepIndex != nil && *s.CurrentStepIndex >= 1
				})
				e.Throughout(writtenValue, "only valid header regexes on the route", 2*time.Second, func() error { return compileRegexes(app.Route.Live()) })
				e.EditNeighbour()
				app.Abort()
				app.ExpectAborted()
				app.ExpectClean()
			},
		},
	}
}

// idleCanary empties the canary Service only after traffic has left it, so that no request has an excuse to fail.
func idleCanary(e *framework.Env) {
	app := e.App
	app.Strategy.Steps = []framework.Step{
		framework.Scale(1), framework.Weight(100), framework.Pause(), framework.Weight(0), framework.Pause(), framework.Scale(0), framework.Pause(),
	}
	e.Start()
	e.EditNeighbour()
	app.Deploy("v2")
	app.ExpectPaused(100)
	app.Promote()
	app.ExpectPaused(0)

	app.Promote()
	app.AwaitEndpoints(app.CanaryService, 0)
	e.EditNeighbour()
	app.ExpectPaused(0)
	app.AwaitEndpoints(app.CanaryService, 0)
}

func compileRegexes(route *gatewayv1.HTTPRoute) error {
	for _, rule := range route.Spec.Rules {
		for _, match := range rule.Matches {
			for _, header := range match.Headers {
				if _, err := regexp.Compile(header.Value); err != nil && *header.Type == gatewayv1.HeaderMatchRegularExpression {
					return err
				}
			}
		}
	}
	return nil
}

// noteFailures records how long an excused outage lasted, and what clients saw at its end.
func noteFailures(e *framework.Env, probe *framework.Probe) {
	var first, last time.Time
	var cause error
	for _, record := range probe.Records() {
		if record.Err != nil {
			if last, cause = record.At, record.Err; first.IsZero() {
				first = record.At
			}
		}
	}
	if cause != nil {
		e.Notef("Requests failed for %.1f s, the last with: %v.", last.Sub(first).Seconds(), cause)
	}
}
