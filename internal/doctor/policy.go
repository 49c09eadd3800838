package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// policy is any object that attaches to others as the Gateway API prescribes.
type policy struct {
	manifest.Object
	manifest.Policy
}

func (p policy) targets(r *driven, rule string) bool {
	return slices.ContainsFunc(p.Targets, func(t manifest.Target) bool {
		return t.Kind == string(r.kind) && t.Name == r.name() && t.SectionName == rule
	})
}

// policiesOn returns the policies that target a route, its rules or a Service.
func (e *exam) policiesOn(tag routeTag) []policy {
	if e.policies == nil {
		e.policies = map[routeTag][]policy{}
		for kind, objects := range e.byKind {
			if isPolicy(kind) {
				e.indexPolicies(objects)
			}
		}
	}
	return slices.SortedFunc(slices.Values(e.policies[tag]), func(a, b policy) int { return strings.Compare(a.String(), b.String()) })
}

// policiesAbout returns the policies of a namespace that may apply to the routes or to their parents.
func (e *exam) policiesAbout(routes []*driven, namespace string) (found []*unstructured.Unstructured) {
	tags := []routeTag{{namespace: namespace}}
	for _, r := range routes {
		tags = append(tags, routeTag{kind: r.kind, namespace: namespace, name: r.name()})
		for _, key := range slices.Sorted(maps.Keys(r.Metadata.Labels)) {
			tags = append(tags, routeTag{kind: r.kind, namespace: namespace, label: key + "=" + r.Metadata.Labels[key]})
		}
		for _, parent := range r.Spec.ParentRefs {
			tags = append(tags, routeTag{kind: config.Kind(parentKind(parent)), namespace: namespace, name: string(parent.Name)})
		}
	}
	for _, tag := range tags {
		for _, p := range e.policiesOn(tag) {
			found = append(found, p.Unstructured)
		}
	}
	return found
}

func (e *exam) indexPolicies(objects manifest.Objects) {
	for _, o := range objects {
		p := policy{o, o.Policy()}
		for tag := range p.tags() {
			e.policies[tag] = append(e.policies[tag], p)
		}
	}
}

// tags files a selector under one of the labels that it asks of a route, or else under the namespace alone.
func (p policy) tags() sets.Set[routeTag] {
	tags, namespace := sets.New[routeTag](), p.GetNamespace()
	for _, t := range p.Targets {
		if t.Name != "" {
			tags.Insert(routeTag{kind: config.Kind(t.Kind), namespace: namespace, name: t.Name})
		}
	}
	for _, selector := range p.Selectors {
		tag := routeTag{namespace: namespace}
		if kind := config.Kind(selector.Kind); len(selector.Labels) > 0 && slices.Contains(config.Kinds(), kind) {
			key := slices.Min(slices.Collect(maps.Keys(selector.Labels)))
			tag.kind, tag.label = kind, key+"="+selector.Labels[key]
		}
		tags.Insert(tag)
	}
	if p.GroupKind() == destinationRuleKind && p.TrafficPolicy != nil {
		tags.Insert(routeTag{kind: config.Kind(manifest.Service.Kind), namespace: p.Service.Namespace, name: p.Service.Name})
	}
	return tags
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
		for _, p := range e.policiesOn(r.tag()) {
			// Which name a sticky copy has depends on the step.
			if r.takesPins(c) && p.targets(r, source.Name) && !p.targets(r, "") {
				e.add(Error, "policy-bypassed", p.String(),
					fmt.Sprintf("it targets rule %s of %s but not the sticky copies that %s makes, so pinned clients escape it", source.Name, r.object(), c.object()),
					"target the whole route, and move the rule to a route of its own if need be")
			}
			for _, step := range steps {
				if name := r.copyName(step, nth); p.targets(r, source.Name) && !p.targets(r, name) && !p.targets(r, "") {
					e.add(Error, "policy-bypassed", p.String(),
						fmt.Sprintf("it targets rule %s of %s but not the copy, %s, that %s makes, so the requests that the copy takes escape it", source.Name, r.object(), name, c.object()),
						fmt.Sprintf("add a target with sectionName: %s, or target the whole route", name))
				}
			}
		}
	}
}
