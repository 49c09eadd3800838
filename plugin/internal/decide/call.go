// Package decide holds the plugin's decisions: what each route should be, what must be waited for, and what the
// controller is told. It does no I/O and reads no clock, so each decision follows from a Request, a route, its
// History and the Facts.
//
// Three rules outrank the rest. The way back is never blocked: in an abort, a rollback, a first deploy and at rest,
// faults are Events, because an error stops the controller from scaling. A Rollout never advances on what did not
// happen. And a step is held only on evidence that its canary is not served as asked.
package decide

import (
	"fmt"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// Reasons of Events. Package route has those that concern single rules.
const (
	ReasonConfigInvalid     = "PluginConfigInvalid"
	reasonConfigIgnored     = "PluginConfigIgnored"
	reasonRouteNotFound     = "RouteNotFound"
	reasonRouteNotUsable    = "RouteNotUsable"
	reasonRouteUpdateFailed = "RouteUpdateFailed"
	reasonRouteReleased     = "RouteReleased"
	reasonRouteNotReleased  = "RouteNotReleased"
	reasonRouteDrifted      = "RouteDrifted"
	reasonStateDropped      = "RouteStateDropped"
	reasonStepRefused       = "RouteStepRefused"
	reasonNotVerified       = "WeightNotVerified"
	reasonUnconfirmed       = "WeightUnconfirmed"
	reasonPromotionHeld     = "PromotionHeld"
	reasonPromotionTimedOut = "PromotionTimedOut"
	reasonAbortStalls       = "AbortStalls"
	reasonWeightAdjusted    = "WeightAdjusted"
	reasonStopped           = "StoppedByHand"
	reasonReferenceRemoved  = "ReferenceRemoved"
	ReasonHeld              = "RolloutHeld"
	ReasonLoopSlowed        = "AbortLoopSlowed"
)

func note(reason, format string, args ...any) route.Note {
	return route.Note{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Method is what is asked of the routes.
type Method int

// The methods.
const (
	// SetWeight brings the routes to a weight, and to the header and mirror steps reached so far.
	SetWeight Method = iota
	// SetStep carries out the current header or mirror step.
	SetStep
	// RemoveRules drops the header and mirror rules, whatever the steps say. While stable is short of pods it is the
	// only call that comes, so it also moves the traffic that must move.
	RemoveRules
	// Release undoes everything, for a Rollout that has been deleted or no longer uses the plugin.
	Release
)

// Request is one call from the controller, or one that the follower makes in its place.
type Request struct {
	Method  Method
	Rollout *v1alpha1.Rollout
	// Weight and Experiments go with SetWeight, and Step with SetStep.
	Weight      int32
	Experiments []v1alpha1.WeightDestination
	Step        v1alpha1.CanaryStep
	// Repeated marks the follower's repetition of a request, which the controller has not checked against the pods.
	Repeated bool
}

// Call is a Request with all that follows from the Rollout alone. Its methods may be used from several goroutines.
type Call struct {
	Request
	Config config.Config
	Phase  Phase
	// Split is the division of traffic that was asked for. It is nil unless the method is SetWeight.
	Split *route.Split
	// Notes are Events about the Rollout as a whole.
	Notes []route.Note

	facts Facts
	began time.Time
	// steps are the header and mirror steps in force, in order of precedence.
	steps []route.Step
}

// New reads the Rollout's config. On the way back it makes do with the valid part, as long as that names routes.
// With an error the Call still has its Phase and Notes.
func New(req Request, facts Facts) (*Call, error) {
	cfg, err := config.FromRollout(req.Rollout)
	c := &Call{Request: req, Config: cfg, facts: facts, began: facts.Now()}
	if c.Phase = c.findPhase(); c.Phase == Gone {
		return c, nil
	}
	if err != nil {
		c.Notes = append(c.Notes, note(ReasonConfigInvalid, "%v", err))
		stable, canary := config.Services(c.Rollout)
		if c.Phase.Forward() || len(cfg.Routes)+len(cfg.Selectors) == 0 || stable == "" || canary == "" || stable == canary {
			return c, err
		}
	}
	for _, warning := range cfg.Warnings {
		c.Notes = append(c.Notes, note(reasonConfigIgnored, "plugin config: %s", warning))
	}
	if c.Method == SetWeight {
		c.Split = &route.Split{Max: maxTrafficWeight(c.Rollout), Canary: int64(c.Weight)}
		c.Split.Experiments = c.destinations(c.Experiments)
		c.noteStalledAbort()
	}
	if c.Phase == Advancing && c.Method != RemoveRules && !c.emptiesCanary() {
		c.steps = c.stepsInForce()
	}
	return c, nil
}

func (c *Call) strategy() *v1alpha1.CanaryStrategy { return c.Rollout.Spec.Strategy.Canary }

// dynamicStable reports whether stable shrinks as the canary grows, as it also does with no traffic routing.
func (c *Call) dynamicStable() bool {
	return c.strategy().DynamicStableScale || c.strategy().TrafficRouting == nil
}

// Subject describes the Rollout to package route, for a route with the given ruleName setting.
func Subject(ro *v1alpha1.Rollout, cfg config.Config, live *route.Route, ruleNames []string) route.Subject {
	stable, canary := config.Services(ro)
	s := route.Subject{Namespace: ro.Namespace, Name: ro.Name, Stable: stable, Canary: canary, RuleNames: ruleNames}
	strategy := ro.Spec.Strategy.Canary
	s.OnDemand = cfg.OnDemand || !cfg.Declared && strategy.PingPong == nil && live.Undeclared(s, additions(strategy.Steps))
	return s
}
