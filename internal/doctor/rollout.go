package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// canary is a Rollout that uses the plugin, and what the checks have learnt of it so far.
type canary struct {
	*rolloutsv1.Rollout
	written  manifest.Object
	strategy *rolloutsv1.CanaryStrategy
	// stable and next are the Services that now have the stable and the canary role.
	stable, next string
	config       config.Config
	// invalid is why the plugin refuses the config.
	invalid error
	// stray is the path of settings that are not where the plugin looks.
	stray string

	routes []*driven
	// missing are the named routes that do not exist, and unrelated the selected ones that the plugin passes over.
	missing   []config.Route
	unrelated []*route
	// partial is true if it may have routes that the snapshot lacks.
	partial bool
	// steps is the plugin's preview, from rest to the promotion.
	steps []plugin.Step
}

func (c *canary) object() string { return fmt.Sprintf("Rollout %s/%s", c.Namespace, c.Name) }

func (c *canary) atRest() bool { return c.Status.StableRS == c.Status.CurrentPodHash }

func (c *canary) maxWeight() int32 {
	return max(1, ptr.Deref(c.strategy.TrafficRouting.MaxTrafficWeight, 100))
}

// refusal is why the controller has marked the Rollout as InvalidSpec, if it has.
func (c *canary) refusal() string {
	for _, condition := range c.Status.Conditions {
		if condition.Type == rolloutsv1.InvalidSpec && condition.Status == corev1.ConditionTrue {
			return condition.Message
		}
	}
	return ""
}

// forgetPlans frees the routes as they are at each step, which are most of what a canary takes in memory.
func (c *canary) forgetPlans() {
	c.steps, c.unrelated = nil, nil
	for _, r := range c.routes {
		r.versions, r.planned, r.hops = nil, nil, nil
	}
}

// findCanaries chooses the Rollouts to examine.
func (e *exam) findCanaries() {
	for _, o := range e.byKind[manifest.Rollout] {
		stray := straySettings("spec", o.Object["spec"])
		if e.Namespace != "" && o.GetNamespace() != e.Namespace || o.GetName() != e.Rollout && (e.Rollout != "" || !o.MeansThePlugin() && stray == "") {
			continue
		}
		e.Rollouts = append(e.Rollouts, o.GetNamespace()+"/"+o.GetName())
		if ro := decode[rolloutsv1.Rollout](e, o); ro != nil {
			c := &canary{Rollout: ro, written: o, stray: stray, strategy: ro.Spec.Strategy.Canary}
			c.config, c.invalid = config.FromRollout(ro)
			c.stable, c.next = config.Services(ro)
			e.canaries = append(e.canaries, c)
		}
	}
}

// checkSpec reports a Rollout that the controller will not act on.
func (e *exam) checkSpec(c *canary) {
	e.resolveWorkload(c)
	if !e.live {
		strategy, _, _ := unstructured.NestedMap(c.written.Object, "spec", "strategy")
		err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(strategy, &rolloutsv1.RolloutStrategy{}, true)
		if strict, ok := runtime.AsStrictDecodingError(err); ok {
			for _, unknown := range strict.Errors() {
				e.add(Warning, "config-ignored", c.object(), fmt.Sprintf("spec.strategy has the %v, which the API server drops or refuses", unknown),
					"correct its spelling or its indentation")
			}
		}
	}
	problems := e.specProblems(c)
	if refusal := c.refusal(); e.live && refusal != "" {
		problems = []string{refusal}
	}
	for _, problem := range problems {
		e.add(Error, "rollout-invalid", c.object(), "the controller refuses it as InvalidSpec: "+problem, "correct the Rollout as that says")
	}
}

// resolveWorkload fills in the pods of a Rollout that takes them from a Deployment. They stay empty if that is not here.
func (e *exam) resolveWorkload(c *canary) {
	if ref := c.Spec.WorkloadRef; ref != nil && ref.Kind == deploymentKind.Kind {
		if deployment, _ := find[appsv1.Deployment](e, deploymentKind, c.Namespace, ref.Name); deployment != nil {
			c.Spec.Template = deployment.Spec.Template
		}
	}
}

// specProblems covers the controller's rules for steps and traffic. Its own validation cannot be imported, since that
// needs all of Kubernetes.
func (e *exam) specProblems(c *canary) (problems []string) {
	if c.strategy == nil || c.strategy.TrafficRouting == nil {
		return nil
	}
	if c.strategy.DynamicStableScale && c.strategy.ScaleDownDelaySeconds != nil {
		problems = append(problems, "dynamicStableScale cannot be used with scaleDownDelaySeconds")
	}
	for i, step := range c.strategy.Steps {
		if problem := c.stepProblem(step); problem != "" {
			problems = append(problems, fmt.Sprintf("steps[%d] %s", i, problem))
		}
	}
	for _, name := range []string{c.stable, c.next} {
		service, _ := find[corev1.Service](e, manifest.Service, c.Namespace, name)
		if service == nil || len(c.Spec.Template.Spec.Containers) == 0 {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(service.Spec.Selector)) {
			if value := service.Spec.Selector[key]; key != rolloutsv1.DefaultRolloutUniqueLabelKey && c.Spec.Template.Labels[key] != value {
				problems = append(problems, fmt.Sprintf("Service %s selects %s=%s, and its pods lack that label", name, key, value))
			}
		}
	}
	return problems
}

func (c *canary) stepProblem(step rolloutsv1.CanaryStep) string {
	var names []string
	var matches []*rolloutsv1.StringMatch
	if header := step.SetHeaderRoute; header != nil {
		names = append(names, header.Name)
		for _, m := range header.Match {
			matches = append(matches, cmp.Or(m.HeaderValue, &rolloutsv1.StringMatch{}))
		}
	}
	if mirror := step.SetMirrorRoute; mirror != nil {
		names = append(names, mirror.Name)
		for _, m := range mirror.Match {
			matches = append(matches, m.Method, m.Path)
		}
	}
	unmanaged := slices.IndexFunc(names, func(name string) bool {
		return !slices.Contains(c.strategy.TrafficRouting.ManagedRoutes, rolloutsv1.MangedRoutes{Name: name})
	})
	switch weight := ptr.Deref(step.SetWeight, 0); {
	case step == rolloutsv1.CanaryStep{}:
		return "does nothing; a pause with no end is written pause: {}"
	case count(step.SetWeight != nil, step.Pause != nil, step.Experiment != nil, step.Analysis != nil) > 1:
		return "has more than one of setWeight, pause, experiment and analysis; begin each with a dash"
	case weight < 0 || weight > c.maxWeight():
		return fmt.Sprintf("has a weight outside 0 to %d", c.maxWeight())
	case step.Pause != nil && step.Pause.DurationSeconds() < 0:
		return "has a duration that is not seconds, or a number with s, m or h"
	case unmanaged >= 0:
		return fmt.Sprintf("names the route %q, which trafficRouting.managedRoutes does not list", names[unmanaged])
	case slices.ContainsFunc(matches, func(m *rolloutsv1.StringMatch) bool {
		return m != nil && count(m.Exact != "", m.Prefix != "", m.Regex != "") != 1
	}):
		return "has a match without exactly one of exact, prefix and regex"
	}
	return ""
}

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}
