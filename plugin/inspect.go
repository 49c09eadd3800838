package plugin

import (
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// Rule identifies a rule of a route.
type Rule struct {
	// Index is the position in spec.rules.
	Index int
	// Name is empty for an unnamed rule.
	Name string
	// Step is the managed route that the plugin added the rule for. It is empty for a user's rule.
	Step string
}

// Rules returns the user's rules that carry the Rollout's weights, and the copies that the plugin has added.
// The error is the one with which the plugin would refuse a canary on this route.
func Rules(ro *v1alpha1.Rollout, cfg config.Config, live *unstructured.Unstructured) (sources, copies []Rule, err error) {
	kind, ruleNames := config.Kind(live.GetKind()), cfg.RuleNames
	for _, named := range cfg.Routes {
		if named.Kind == kind && named.Name == live.GetName() {
			ruleNames = named.RuleNames
		}
	}
	found, err := route.Inspect(route.New(kind, live.Object), decide.Subject(ro, cfg, ruleNames))
	for _, r := range found.Sources {
		sources = append(sources, Rule(r))
	}
	for _, r := range found.Copies {
		copies = append(copies, Rule(r))
	}
	return sources, copies, err
}

// AbortStallsAt returns the weight at which an abort of the Rollout's last step would stay for ever, or 0.
func AbortStallsAt(ro *v1alpha1.Rollout) int32 {
	return decide.AbortStallsAt(ro, ptr.Deref(ro.Spec.Replicas, 1))
}
