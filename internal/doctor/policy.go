package doctor

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// policy is any object that attaches to others as the Gateway API prescribes.
type policy struct {
	object string
	Spec   struct {
		TargetRef  target   `json:"targetRef"`
		TargetRefs []target `json:"targetRefs"`
	} `json:"spec"`
}

type target struct {
	Kind        config.Kind `json:"kind"`
	Name        string      `json:"name"`
	SectionName string      `json:"sectionName"`
}

func (p policy) targets(r *driven, rule string) bool {
	wanted := target{r.kind, r.name(), rule}
	return p.Spec.TargetRef == wanted || slices.Contains(p.Spec.TargetRefs, wanted)
}

// policiesOn returns the policies that target a route or its rules.
func (e *exam) policiesOn(r *route) []policy {
	if e.policies == nil {
		e.policies = map[routeTag][]policy{}
		for kind, objects := range e.byKind {
			if isPolicy(kind) {
				e.indexPolicies(objects)
			}
		}
	}
	return slices.SortedFunc(slices.Values(e.policies[r.tag()]), func(a, b policy) int { return strings.Compare(a.object, b.object) })
}

// policiesIn returns the policies of every kind in a namespace.
func (e *exam) policiesIn(namespace string) []*unstructured.Unstructured {
	if e.policiesByNamespace == nil {
		e.policiesByNamespace = map[string][]*unstructured.Unstructured{}
		for kind, objects := range e.byKind {
			for _, o := range objects {
				if isPolicy(kind) {
					e.policiesByNamespace[o.GetNamespace()] = append(e.policiesByNamespace[o.GetNamespace()], o.Unstructured)
				}
			}
		}
	}
	return e.policiesByNamespace[namespace]
}

func (e *exam) indexPolicies(objects manifest.Objects) {
	for _, o := range objects {
		p, err := manifest.Decode[policy](o)
		if err != nil {
			continue // One whose targets have another shape is not a Gateway API policy.
		}
		p.object = o.String()
		for _, t := range append(p.Spec.TargetRefs, p.Spec.TargetRef) {
			tag := routeTag{kind: t.Kind, namespace: o.GetNamespace(), name: t.Name}
			e.policies[tag] = append(e.policies[tag], *p)
		}
	}
}

// copyName is the name of the rule that a step makes, or will make, from the route's nth source rule.
func (r *driven) copyName(step string, nth int) string {
	made := slices.DeleteFunc(slices.Clone(r.copies), func(rule plugin.Rule) bool { return rule.Step != step })
	switch {
	case len(made) == len(r.sources):
		return made[nth].Name
	case nth == 0:
		return step
	default:
		return fmt.Sprintf("%s-%d", step, nth)
	}
}

func (e *exam) checkPolicies(c *canary, r *driven) {
	var steps []string
	for _, step := range c.strategy.Steps {
		if setsHeader(step) && r.takesHeaderSteps() {
			steps = append(steps, step.SetHeaderRoute.Name)
		}
		if setsMirror(step) && r.takesMirrorSteps() {
			steps = append(steps, step.SetMirrorRoute.Name)
		}
	}
	for nth, source := range r.sources {
		if source.Name == "" || len(steps) == 0 && !r.takesPins(c) {
			continue
		}
		for _, p := range e.policiesOn(r.route) {
			// Which name a sticky copy has depends on the step.
			if r.takesPins(c) && p.targets(r, source.Name) && !p.targets(r, "") {
				e.add(Error, "policy-bypassed", p.object,
					fmt.Sprintf("it targets rule %s of %s but not the sticky copies that %s makes, so pinned clients escape it", source.Name, r.object(), c.object()),
					"target the whole route, and move the rule to a route of its own if need be")
			}
			for _, step := range steps {
				if name := r.copyName(step, nth); p.targets(r, source.Name) && !p.targets(r, name) && !p.targets(r, "") {
					e.add(Error, "policy-bypassed", p.object,
						fmt.Sprintf("it targets rule %s of %s but not the copy, %s, that %s makes, so the requests that the copy takes escape it", source.Name, r.object(), name, c.object()),
						fmt.Sprintf("add a target with sectionName: %s, or target the whole route", name))
				}
			}
		}
	}
}
