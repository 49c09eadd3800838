package decide

import (
	"slices"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// retreatFrom returns the part of a split that the route serves already.
func (p *planning) retreatFrom(split route.Split, live int64) *route.Split {
	split.Canary = min(split.Canary, live)
	split.Experiments = slices.DeleteFunc(slices.Clone(split.Experiments), func(d route.Destination) bool { return !slices.Contains(p.armsOnRoute(), d.Service) })
	return &split
}

// retreatIfStuck takes traffic off an ended experiment or a shrinking canary on a route that cannot go forward, since
// pods go whatever holds the Rollout.
func (p *planning) retreatIfStuck() {
	if stuck := p.Refused != nil || p.Wait != nil && p.Wait.Cause == causeUnresolved; p.retreat == nil || p.Write || !stuck {
		return
	}
	intent := p.intent
	intent.Split = p.retreat
	intent.Steps = slices.DeleteFunc(slices.Clone(intent.Steps), func(s route.Step) bool { return slices.Contains(p.NewSteps, s.Name) })
	less := route.Plan(p.Live, p.Subject, intent)
	p.Route, p.SpecChanged, p.Write, p.NewSteps = less.Route, less.SpecChanged, less.Changed, nil
}
