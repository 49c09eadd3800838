package decide

import (
	"cmp"
	"time"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
	"github.com/trueweight/trueweight/plugin/profile"
)

// Target is a route to work on.
type Target struct {
	config.Route
	Namespace string
	// Selected is true for a route that only a selector chose.
	Selected bool
	// Stray is true for a route that the Rollout has changed, but that its config no longer names or selects.
	Stray bool
}

// SelectedTarget returns the target for a route that one of the config's selectors has chosen.
func SelectedTarget(cfg config.Config, r *route.Route) Target {
	return Target{Route: config.Route{Kind: r.Kind, Name: r.GetName(), RuleNames: cfg.RuleNames}, Namespace: cfg.Namespace, Selected: true}
}

func (t Target) String() string { return route.Describe(t.Kind, t.Namespace, t.Name) }

// Outcome is what becomes of one route.
type Outcome struct {
	route.Result
	Target  Target
	Subject route.Subject
	// Profile is what suits all the route's gateways.
	Profile profile.Profile
	// Live is the route as it was last read or written.
	Live *route.Route
	// Write is true while Route is still to be stored.
	Write bool
	// Wait is why the route is left short of what was asked, for now.
	Wait *Wait
	// Drifted is true if another writer has undone some of the Rollout's change.
	Drifted bool
	// Stopped is true while a person keeps the canary stopped, and until the record of that is gone.
	Stopped bool
	// Missing says that the route does not exist, and Failed that it could not be read or written.
	Missing, Failed error
	// Skipped is true if the Rollout's traffic does not depend on this outcome.
	Skipped bool

	history *History
	// watched is true while a route at rest may need a write that no call of the controller's would bring.
	watched bool
}

// Stored takes in the route that the API server made of the write.
func (o *Outcome) Stored(stored *route.Route, now time.Time) {
	h := o.history
	_, wanted := o.Route.Record(o.Subject)
	_, kept := stored.Record(o.Subject)
	if h.stateDropped = wanted && !kept; h.stateDropped {
		o.Notes = append(o.Notes, note(reasonStateDropped, "%s was stored without the annotation %s, so a restart of the plugin can leave parts of "+
			"the canary behind: let admission policies keep it", o.Target, route.Annotation))
	}
	if o.SpecChanged {
		h.footprint, h.wrote, h.accepted, h.firstSeen = o.Route.Footprint(o.Subject), now, time.Time{}, nil
		if h.served, h.repaired, h.unasked = false, o.Drifted, false; o.Drifted {
			h.repairs++
		}
	}
	o.Live, o.Write = stored, false
}

// Due reports whether the route's spec is still to be changed.
func (o Outcome) Due() bool { return o.Write && o.SpecChanged }

// Pressing reports whether the route needs a write that cannot be left to the controller's next call.
func (o Outcome) Pressing() bool { return o.Due() || o.Write && o.Stopped }

// AtRest reports whether the route is known to hold nothing of the Rollout's.
func (o Outcome) AtRest() bool {
	if o.Live == nil {
		return o.Missing != nil
	}
	_, recorded := o.Live.Record(o.Subject)
	return !recorded && !o.history.stateDropped && o.Wait == nil
}

// Followed reports whether the route must be looked at between calls.
func (o Outcome) Followed() bool {
	if o.Live == nil {
		return !o.AtRest()
	}
	parked, _ := o.Live.Parked(o.Subject)
	unanswered := o.Profile.MayFreezeOnSharedPods && !o.Skipped && o.anyParentIs(route.Behind)
	return !o.AtRest() || o.Due() || parked || unanswered || o.watched
}

// changedAt returns when the plugin last changed the route's spec for the Rollout.
func (o Outcome) changedAt() time.Time {
	record, _ := o.Live.Record(o.Subject)
	return cmp.Or(record.Changed, o.history.wrote)
}

// lowersCanary reports whether the wanted route sends less to the canary than the live one.
func (o Outcome) lowersCanary() bool {
	return o.Route != nil && (o.Route.Share(o.Subject) < o.Live.Share(o.Subject) || o.RulesAfter < o.RulesBefore)
}
