package route

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/plugin/profile"
)

// Reasons of the notes that this package gives.
const (
	ReasonThirdBackend      = "ThirdBackend"
	ReasonNamedRuleCopied   = "NamedRuleCopied"
	ReasonRuleOutranked     = "RuleOutranked"
	ReasonRuleUnnamed       = "RuleUnnamed"
	ReasonRuleLeftAlone     = "RuleLeftAlone"
	ReasonStepSkipped       = "RouteStepSkipped"
	ReasonWeightsOverridden = "WeightsOverridden"
)

// Note is something that the Rollout's owner should know, but that stops nothing.
type Note struct{ Reason, Message string }

// Intent is everything that decides the wanted route, apart from the live route and whose it is.
type Intent struct {
	Label Label
	Now   time.Time
	// Profile is what suits all the route's gateways.
	Profile profile.Profile
	Parking Parking
	// HashedBy names a policy that would override the weights.
	HashedBy string
	// Served is true if the gateways took up the last change without a fault, so that any since is not its doing.
	Served bool

	// Split is the wanted division of traffic. Nil leaves the weights as they are.
	Split *Split
	// Provisional doubles the weight of a rule at rest, which moves no traffic and gives the gateway a change to report.
	Provisional bool
	// Revision is the canary's pod template hash. Empty keeps the recorded one.
	Revision string
	// Hold records that a promotion is waiting. It goes with a nil Split.
	Hold bool
	// Stop is recorded as it is.
	Stop Stop
	// ExperimentServices are the Services of the running experiment and of the last one.
	ExperimentServices []string
	// Ports holds the ports of the stable Service and of those that the plugin adds, by Service.
	Ports map[string][]corev1.ServicePort

	// Steps are the header and mirror steps in force, in order of precedence.
	Steps []Step
	// CanaryEmpty has the steps checked, but none of their rules written.
	CanaryEmpty bool
	// Reached are the steps whose unrecorded rules are adopted, and Dormant those whose look-alikes are only reported.
	Reached, Dormant []Step
	// Reserved has each step that may ever be in force, in order of precedence.
	Reserved []Step
	// Sticky is nil unless clients are to stay on their side.
	Sticky *Sticky
	// AllowNamedCopies permits copies of named rules where a policy could attach to those.
	AllowNamedCopies bool
	// Neighbours are other routes that a mirror rule or a pin must not take requests from.
	Neighbours []*Route
	// Siblings names the neighbours that the Rollout drives too.
	Siblings []string
}

// Result is the wanted route, and what kept it from being all that was asked for.
type Result struct {
	Route *Route
	// Changed is true if Route differs from the live route, and SpecChanged if a gateway would see a difference.
	Changed, SpecChanged bool
	// RulesBefore and RulesAfter count the Rollout's header and mirror rules on the live route and on Route.
	RulesBefore, RulesAfter int
	// Refused says why the route, or one of its rules, cannot carry the Rollout's weights.
	Refused error
	// Unpinned is true if Route divides clients, and the pins that were asked for are refused.
	Unpinned bool
	// StepErrors has an error for each step that was left out.
	StepErrors []error
	// NewSteps names the steps that have a rule on Route which the live route lacks.
	NewSteps []string
	// Mirrored names the mirror steps that match some of the route's requests.
	Mirrored []string
	// PartlyMirrored names the steps whose rules on Route mirror a percentage, which older CRDs drop.
	PartlyMirrored []string
	Notes          []Note
}

// planner holds the work on one copy of a route.
type planner struct {
	Intent
	view
	ownership
	// sources are the users' rules that the Rollout drives.
	sources       []rule
	before, after Record
	result        Result
}

// Plan returns the wanted route. It leaves live as it is, and planning its own result again changes nothing.
func Plan(live *Route, subject Subject, intent Intent) Result {
	wanted := New(live.Kind, object(live.Object).clone())
	p := &planner{Intent: intent, view: view{Subject: subject, route: wanted}}
	st, stateErr := live.state()
	if stateErr != nil {
		p.refuse(stateErr)
	}
	p.before = st.Rollouts[p.key()]
	p.after = p.before
	p.after.Stop = intent.Stop
	rules := p.rules()
	p.removeCookies(rules)
	p.removeApartFilters(rules)
	p.ownership = p.sortRules(rules, st)
	p.adopt()
	p.result.RulesBefore = count(p.own, func(o owned) bool { return !wanted.isPin(o.rule) && wanted.vacancyOf(o.rule) == "" })

	if intent.Split != nil {
		p.undoSplits()
		p.after.Splits, p.after.HeldSince = nil, time.Time{}
	}
	p.findSources()
	if intent.Split != nil {
		for _, r := range p.sources {
			p.applySplit(r)
		}
		if p.after.Moved = 0; len(p.after.Splits) > 0 {
			p.after.Moved = p.leastMoved(p.sources, p.after)
		}
	}
	if intent.Hold && p.after.HeldSince.IsZero() {
		p.after.HeldSince = intent.Now.UTC()
	}
	p.after.Revision = ""
	if len(p.after.Splits) > 0 || !p.after.HeldSince.IsZero() {
		p.after.Revision = cmp.Or(intent.Revision, p.before.Revision)
	}

	pins, room := p.pinRules()
	steps := p.stepRules(room)
	// Pins come last, so that a header step wins a tie with them.
	copies := slices.Concat(steps, pins)
	if intent.Profile.FixedOrder {
		copies = p.keepPlaces(copies)
	}
	p.nameRules(copies)
	p.weighLoneBackends(copies)
	p.addCookies(copies)
	p.keepApart(copies)
	if stateErr == nil {
		st.setParked(p.key(), p.park())
	}
	wanted.setRules(p.placeRules(rules, copies))

	specChanged := !reflect.DeepEqual(live.spec(), wanted.spec())
	if stateErr == nil {
		p.writeMetadata(st, specChanged)
	}
	p.result.Route, p.result.SpecChanged, p.result.RulesAfter = wanted, specChanged, len(steps)
	p.result.Changed = specChanged || !maps.Equal(live.GetLabels(), wanted.GetLabels()) || !maps.Equal(live.GetAnnotations(), wanted.GetAnnotations())
	return p.result
}

// refuse keeps the first reason, since later ones tend to follow from it.
func (p *planner) refuse(err error) {
	if p.result.Refused == nil {
		p.result.Refused = fmt.Errorf("%s: %w", p.route, err)
	}
}

func (p *planner) note(reason, format string, args ...any) {
	p.result.Notes = append(p.result.Notes, Note{Reason: reason, Message: p.route.String() + ": " + fmt.Sprintf(format, args...)})
}

func count[T any](list []T, counts func(T) bool) int {
	return len(list) - len(slices.DeleteFunc(slices.Clone(list), counts))
}
