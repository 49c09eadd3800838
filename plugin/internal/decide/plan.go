package decide

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// planning is the work on one route.
type planning struct {
	*Call
	Outcome
	now    time.Time
	record route.Record
	intent route.Intent
	// retreat is the split to fall back on if the route is stuck. It is nil unless a Service has to lose traffic.
	retreat *route.Split
}

// Plan decides what a route should be, and whether to write that now. The steps in denied are left out.
func (c *Call) Plan(t Target, live *route.Route, history *History, denied map[string]error) Outcome {
	p := &planning{Call: c, now: c.facts.Now()}
	p.Outcome = Outcome{Target: t, Subject: Subject(c.Rollout, c.Config, live, t.RuleNames), Profile: live.Profile(), Live: live, Skipped: t.Stray, history: history}
	record, recorded := live.Record(p.Subject)
	parked, _ := live.Parked(p.Subject)
	if p.record = record; t.Stray && !recorded && !parked && !history.stateDropped {
		return p.Outcome
	}
	if t.Stray && record.Stable != "" {
		p.Subject = Subject(c.Rollout, c.Config, live, record.RuleNames)
		p.Subject.OnDemand = p.Subject.OnDemand || slices.Contains(record.Added(), p.Subject.Canary)
	}
	if step := c.currentStep(); history.wrote.IsZero() && step != nil && !setsWeight(*step) && len(actions(*step)) == 0 {
		history.served = true // The plugin has restarted, and the Rollout is past the step that made the last change.
	}
	p.intent = route.Intent{
		Label: route.Label{Key: c.Config.LabelKey, Value: c.Config.LabelValue}, Now: p.now,
		Profile: p.Profile, Served: history.served, AllowNamedCopies: c.Config.AllowNamedRuleCopies,
	}
	p.checkStop()
	p.chooseSplit()
	p.chooseSteps(denied)
	p.chooseSticky(denied)
	p.chooseParking()
	p.findHashPolicy()
	if p.Failed = p.addServices(); p.Failed != nil {
		return p.Outcome
	}

	notes := p.Outcome.Notes
	p.Result = route.Plan(live, p.Subject, p.intent)
	p.Outcome.Notes = append(notes, p.Outcome.Notes...)
	if p.Skipped = t.Stray || t.Selected && errors.Is(p.Refused, route.ErrUnrelated); p.Skipped {
		p.Refused = nil
	}
	// A route that cannot carry the canary gets no part of it, but can always be brought back.
	adds := len(p.NewSteps) > 0 || p.Unpinned || p.intent.Split != nil && !p.intent.Split.Idle()
	p.Write = p.Changed && (p.Refused == nil || !adds || !c.Phase.Forward())
	p.checkDrift()
	p.checkBackends()
	p.retreatIfStuck()
	if p.stopped() {
		p.holdForStop()
	}
	if c.Method == SetWeight && !p.SpecChanged && p.Wait == nil {
		history.footprint, history.firstSeen = live.Footprint(p.Subject), nil
		history.stateDropped = history.stateDropped && p.Changed
	}
	return p.Outcome
}

func (p *planning) warn(reason, format string, args ...any) {
	p.Outcome.Notes = append(p.Outcome.Notes, note(reason, format, args...))
}

// putOff keeps the route as it is until the wait is over.
func (p *planning) putOff(w Wait) { p.Wait, p.Write = &w, false }

func (p *planning) chooseSteps(denied map[string]error) {
	switch all := p.strategy().Steps; p.Phase {
	case AtRest, FirstDeploy:
		p.intent.Dormant = stepsFor(p.Target, additions(all))
	case Aborted, Gone: // An abort resets the step index, so any step may have been reached.
		p.intent.Reached = stepsFor(p.Target, additions(all))
	default:
		p.intent.Reached = stepsFor(p.Target, additions(p.reachedSteps()))
	}
	p.intent.Reserved = stepsFor(p.Target, p.everyStep())
	if p.Target.Stray || p.stopped() {
		return
	}
	if p.intent.Steps = stepsFor(p.Target, p.steps); len(p.intent.Steps) > 0 {
		p.checkCanaryForRules()
	}
	for i := range p.intent.Steps {
		step := &p.intent.Steps[i]
		if denied[step.Name] != nil {
			step.Denied = denied[step.Name]
		}
		if !step.IsMirror() || step.Percent == 0 || step.Denied != nil {
			continue
		}
		if step.Denied = p.mirrorPermitted(p.Live, *step); step.Denied == nil {
			step.Denied = p.addNeighbours()
		}
	}
}

// findHashPolicy looks for a policy that would override the weights, on the route or on one of its Gateways.
func (p *planning) findHashPolicy() {
	divides := p.intent.Split != nil && !p.intent.Split.Idle() || p.intent.Split == nil && p.Live.Shifted(p.Subject)
	if !p.Profile.HashPolicies || !divides {
		return
	}
	policies := slices.Clone(p.facts.TrafficPolicies(p.Target.Namespace))
	for _, parent := range p.Live.Parents() {
		policies = append(policies, p.facts.TrafficPolicies(parent.Namespace)...)
	}
	p.intent.HashedBy = p.Live.HashedBy(policies)
}

// addNeighbours supplies the routes that a copy which serves ordinary requests must not take any from.
func (p *planning) addNeighbours() (err error) {
	p.intent.Neighbours, err = p.facts.Neighbours(p.Target.Kind, p.Target.Namespace)
	p.intent.Siblings = nil
	for _, other := range p.intent.Neighbours {
		if _, ours := p.Config.Chooses(other.Kind, other.GetName(), other.GetLabels()); ours {
			p.intent.Siblings = append(p.intent.Siblings, other.GetName())
		}
	}
	return err
}

// addServices supplies what it takes to add and remove references. On the way back it does without.
func (p *planning) addServices() error {
	intent := &p.intent
	var running []string
	if intent.Split != nil {
		for _, d := range intent.Split.Experiments {
			running = append(running, d.Service)
		}
	}
	running = slices.DeleteFunc(running, func(name string) bool { return name == "" })
	intent.ExperimentServices = slices.Clone(running)
	if last := p.Rollout.Status.Canary.Weights; last != nil {
		for _, d := range last.Additional {
			intent.ExperimentServices = append(intent.ExperimentServices, d.ServiceName)
		}
	}
	addsCanary := p.Subject.OnDemand && (len(intent.Steps) > 0 || intent.Split != nil && !intent.Split.Idle())
	if len(running) == 0 && !addsCanary {
		return nil
	}
	intent.Ports = map[string][]corev1.ServicePort{}
	for _, name := range append(running, p.Subject.Stable, p.Subject.Canary) {
		var err error
		if intent.Ports[name], err = p.facts.Ports(name); err != nil && p.Phase.Forward() {
			return fmt.Errorf("cannot read Service %s for %s: %w", name, p.Target, err)
		}
	}
	return nil
}
