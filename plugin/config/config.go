// Package config reads the plugin's settings from a Rollout.
package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/labels"
)

// PluginName is the plugin's name in argo-rollouts-config and under a Rollout's trafficRouting.plugins.
const PluginName = "argoproj-labs/gatewayAPI"

// The in-progress label that routes carry unless the config names another.
const (
	DefaultLabelKey   = "rollouts.argoproj.io/gatewayapi-canary"
	DefaultLabelValue = "in-progress"
)

// DefaultMaxWeight is Kong's limit, which holds for an unknown gateway too, since that may be Kong under another name.
const DefaultMaxWeight = 65535

const defaultPromotionTimeout = time.Minute

// Config is one Rollout's settings, with the defaults filled in.
type Config struct {
	// Namespace holds all the routes.
	Namespace string
	// Routes are the routes given by name, each once.
	Routes []Route
	// Selectors choose further routes by label.
	Selectors []Selector
	// RuleNames confines the plugin to these rules, on routes that name none of their own. Empty means all.
	RuleNames []string
	// LabelKey and LabelValue are the in-progress label. LabelKey is empty when the label is turned off.
	LabelKey, LabelValue string
	// OnDemand has the plugin add the canary reference itself, and Declared has it neither add nor remove one.
	// With neither, the route and its gateway decide.
	OnDemand, Declared bool
	// WeightScale multiplies the weights during a canary. Zero leaves that to the gateway's profile.
	WeightScale int64
	// MaxWeight bounds the sum of the weights that the plugin writes to a rule. Zero leaves that to the gateway's profile.
	MaxWeight int64
	// AllowMirror permits mirroring without asking the GatewayClass.
	AllowMirror bool
	// AllowNamedRuleCopies permits a header, mirror or sticky rule to be copied from a named rule.
	AllowNamedRuleCopies bool
	// Sticky is nil unless clients are kept on one version.
	Sticky *Sticky
	// VerifyWeight is true when a weight step waits for the gateway's status.
	VerifyWeight bool
	// PropagationDelay is how long a weight step waits after the gateway has accepted it, and a promotion after
	// the stable Service has the new pods. Nil leaves that to the gateway's profile.
	PropagationDelay *time.Duration
	// PromotionTimeout bounds how long traffic stays on the canary Service after a promotion.
	PromotionTimeout time.Duration
	// Warnings describe keys that have no effect.
	Warnings []string
}

// Route is one route that the plugin drives.
type Route struct {
	Kind Kind
	Name string
	// HeaderRoutes is true when setHeaderRoute steps apply to this route.
	HeaderRoutes bool
	// RuleNames confines the plugin to these rules. Empty means all.
	RuleNames []string
}

// Selector chooses routes of one kind by label.
type Selector struct {
	Kind   Kind
	Labels labels.Selector
}

// FromRollout reads the Rollout's settings and checks them against the rest of its spec.
// Like Parse, it returns what it could read along with any error.
func FromRollout(ro *v1alpha1.Rollout) (Config, error) {
	canary := ro.Spec.Strategy.Canary
	if canary == nil || canary.TrafficRouting == nil {
		return Config{}, fmt.Errorf("the Rollout has no strategy.canary.trafficRouting: add it, with plugins[%q]", PluginName)
	}
	raw, ok := canary.TrafficRouting.Plugins[PluginName]
	if !ok {
		return Config{}, fmt.Errorf("%w; trafficRouting.plugins has %q, but this plugin reads only %q",
			errNoRoutes, slices.Sorted(maps.Keys(canary.TrafficRouting.Plugins)), PluginName)
	}
	cfg, err := Parse(raw, ro.Namespace)
	if err != nil {
		return cfg, err
	}
	switch stable, next := Services(ro); {
	case stable == "" || next == "":
		return cfg, fmt.Errorf("the Rollout must name both stableService and canaryService, or pingPong; it has %q and %q", stable, next)
	case stable == next:
		return cfg, fmt.Errorf("the stable and canary Services are both %q: name two Services", stable)
	case cfg.OnDemand && canary.PingPong != nil:
		return cfg, fmt.Errorf("canaryBackend: %s cannot be used with pingPong, where the Services swap roles: use %s", onDemand, declared)
	}
	return cfg, cfg.Sticky.fit(ro)
}

// Services returns the names of the Services that now have the stable and the canary role.
func Services(ro *v1alpha1.Rollout) (stable, canary string) {
	spec := ro.Spec.Strategy.Canary
	switch {
	case spec == nil:
		return "", ""
	case spec.PingPong == nil || spec.StableService != "" || spec.CanaryService != "":
		return spec.StableService, spec.CanaryService
	case ro.Status.Canary.StablePingPong == v1alpha1.PPPing:
		return spec.PingPong.PingService, spec.PingPong.PongService
	default:
		return spec.PingPong.PongService, spec.PingPong.PingService
	}
}

// Chooses returns the settings for a route in the config's namespace, and whether the config names or selects it.
func (c Config) Chooses(kind Kind, name string, routeLabels labels.Set) (Route, bool) {
	if i := slices.IndexFunc(c.Routes, func(named Route) bool { return named.Kind == kind && named.Name == name }); i >= 0 {
		return c.Routes[i], true
	}
	selects := func(s Selector) bool { return s.Kind == kind && s.Labels.Matches(routeLabels) }
	return Route{Kind: kind, Name: name, RuleNames: c.RuleNames}, slices.ContainsFunc(c.Selectors, selects)
}
