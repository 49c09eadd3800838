package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/plugin"
)

// policy is any object that attaches to others as the Gateway API prescribes.
type policy struct {
	object string
	Spec   struct {
		TargetRef  target
		TargetRefs []target
	}
}

type target struct{ Kind, Name, SectionName string }

func (p policy) targets(r *route, rule string) bool {
	wanted := target{string(r.kind), r.Metadata.Name, rule}
	return p.Spec.TargetRef == wanted || slices.Contains(p.Spec.TargetRefs, wanted)
}

// policiesIn finds policies by their kind's name, so that every gateway's are covered.
func (e *exam) policiesIn(ctx context.Context, namespace string) []policy {
	found, known := e.policies[namespace]
	if known {
		return found
	}
	for _, kind := range slices.SortedFunc(maps.Values(e.served), func(a, b schema.GroupVersionKind) int { return cmp.Compare(a.String(), b.String()) }) {
		if !strings.HasSuffix(kind.Kind, "Policy") || (strings.HasSuffix(kind.Group, ".k8s.io") && !strings.HasPrefix(kind.Group, "gateway.")) {
			continue
		}
		objects, err := e.list(ctx, kind, client.InNamespace(namespace))
		e.readable(fmt.Sprintf("%s in %s", kind.GroupKind(), namespace), err)
		for _, object := range objects {
			// One whose targets have another shape is not a Gateway API policy.
			if p := (policy{object: fmt.Sprintf("%s %s/%s", kind.Kind, namespace, object.GetName())}); convert(&object, &p) == nil {
				found = append(found, p)
			}
		}
	}
	e.policies[namespace] = found
	return found
}

// copyName is the name of the rule that a step makes, or will make, from the route's nth source rule.
func (r *route) copyName(step string, nth int) string {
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

func (e *exam) checkPolicies(ctx context.Context, c canary, r *route) {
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
		if source.Name == "" || len(steps) == 0 {
			continue
		}
		for _, p := range e.policiesIn(ctx, r.Metadata.Namespace) {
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
