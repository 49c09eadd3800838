package plugin

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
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
	settings, _ := cfg.Chooses(config.Kind(live.GetKind()), live.GetName(), live.GetLabels())
	found, err := route.Inspect(wrap(live), decide.Subject(ro, cfg, wrap(live), settings.RuleNames))
	for _, r := range found.Sources {
		sources = append(sources, Rule(r))
	}
	for _, r := range found.Copies {
		copies = append(copies, Rule(r))
	}
	return sources, copies, err
}

// Unrelated reports whether an error of Rules means that the route refers to neither of the Rollout's Services.
// The plugin passes over such a route if only a selector chose it.
func Unrelated(err error) bool { return errors.Is(err, route.ErrUnrelated) }

// Unsupported reports whether a refusal is for what a gateway is not known to do.
func Unsupported(err error) bool { return errors.Is(err, decide.ErrGateway) }

// Unresolved says which gateway reports that it cannot use a Service of the route, and why. It is empty if none does.
// The plugin gives such a canary no traffic.
func Unresolved(live *unstructured.Unstructured, namespace, service string) string {
	return wrap(live).Unresolved(namespace, service)
}

// ChangedBy returns the Rollouts for which the plugin has changed a route and not yet put it back, in order.
func ChangedBy(live *unstructured.Unstructured) []types.NamespacedName {
	return slices.SortedFunc(maps.Keys(wrap(live).Records()), func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
}

// AbortStallsAt returns the weight at which an abort of the Rollout's last step would stay for ever, or 0, and the
// setting that does it beside dynamicStableScale.
func AbortStallsAt(ro *v1alpha1.Rollout) (weight int32, key string) {
	return decide.AbortStallsAt(ro, ptr.Deref(ro.Spec.Replicas, 1)), decide.StallingKey(ro)
}
