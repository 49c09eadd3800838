package framework

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/suites/framework/internal/verdict"
	"github.com/trueweight/trueweight/suites/traffic"
	"github.com/trueweight/trueweight/suites/traffic/history"
)

// course is what a Rollout and its spec have asked for, since the first deploy ended.
type course struct {
	mu      sync.Mutex
	states  []history.State
	actions []history.Action
}

// watchCourse begins to record every version of the Rollout.
func (a *App) watchCourse() {
	e, live := a.env, a.Live()
	a.course.states = []history.State{history.StateOf(live, time.Now())}
	rollouts := e.dynamic.Resource(rolloutsv1.RolloutGVR).Namespace(live.Namespace)
	e.Must(e.watch(e.background, rollouts, live, func(object *unstructured.Unstructured) error {
		var rollout rolloutsv1.Rollout
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &rollout); err != nil {
			return fmt.Errorf("read Rollout %s: %w", a.Name, err)
		}
		a.course.record(&rollout)
		return nil
	}))
}

func (c *course) record(rollout *rolloutsv1.Rollout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.states) > 0 {
		c.states = insertVersion(c.states, history.StateOf(rollout, time.Now()), func(s history.State) string { return s.ResourceVersion })
	}
}

func (c *course) latest() history.State {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.states) == 0 {
		return history.State{}
	}
	return c.states[len(c.states)-1]
}

func (c *course) act(action verdict.Action) {
	c.actions = append(c.actions, history.Action{After: c.latest().ResourceVersion, At: action.At, Back: action.Back})
}

// expectStillAt ends the spec if the Rollout has moved on, since a sample then says nothing about its split.
func (a *App) expectStillAt(was history.Position) {
	if now := a.course.latest().Position; now != was {
		a.env.Failf(RolloutState, "wanted Rollout %s to stay %s while its traffic was judged; saw it %s", a.Name, was, now)
	}
}

// judgeCourse holds every version of the app's routes, and the traffic between its samples, to what was asked for.
func (a *App) judgeCourse(ctx context.Context, ended time.Time) {
	e := a.env
	if len(a.course.states) == 0 {
		return
	}
	// The routes have just been read. A Rollout that cannot be, having been deleted, has no later version either.
	if rollout := new(rolloutsv1.Rollout); e.Client.Get(ctx, client.ObjectKeyFromObject(a.Rollout), rollout) == nil {
		a.course.record(rollout)
	}
	asks := history.Asks(a.course.states, a.course.actions)
	var resets []history.Ask
	for _, route := range a.routes {
		versions := route.history()
		resets = append(resets, versions.Resets(a.owner())...)
		if err := versions.Strayed(a.owner(), asks); err != nil {
			e.report(TransitionWeights, err.Error())
		}
	}
	slices.SortFunc(resets, func(a, b history.Ask) int { return a.At.Compare(b.At) })
	for _, probe := range a.probes {
		if !probe.follows || probe.traffic == nil {
			continue
		}
		// A spec that a check has ended may have left a wrong split, which is reported already.
		if e.failedAt == "" {
			probe.endLeg(ended, nil)
		}
		recorded := probe.recorded()
		for _, leg := range probe.legs {
			if err := e.timeline.Strayed(leg, recorded, probe.Request.Protocol.Tolerance(), asks, resets); err != nil {
				e.report(TransitionTraffic, err.Error())
				break
			}
		}
	}
}

func (a *App) owner() history.Owner {
	return history.Owner{Stable: a.StableService, Canary: a.CanaryService, OnDemand: a.onDemand}
}

func (p *Probe) beginLeg(at time.Time) {
	if p.follows {
		p.leg = verdict.Leg{From: at, Old: p.split, Stable: p.app.stable, Canary: p.app.canary}
	}
}

func (p *Probe) endLeg(at time.Time, next traffic.Split) {
	if p.follows {
		p.leg.Until, p.leg.New, p.leg.Actions = at, next, p.pending
		p.legs = append(p.legs, p.leg)
	}
}
