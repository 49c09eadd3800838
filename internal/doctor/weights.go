package doctor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/trueweight/trueweight/plugin"
)

// share is the part of a rule's requests that one backend gets.
type share struct {
	backend string
	percent float64
}

// shares leaves out backends that get nothing. With none left, the rule's requests fail.
type shares []share

func (r *route) shares(rl rule, c *canary) (all shares) {
	var total float64
	for _, ref := range rl.BackendRefs {
		total += float64(ref.weight())
	}
	for _, ref := range rl.BackendRefs {
		backend := ref.Name
		if namespace := cmp.Or(ref.Namespace, r.Metadata.Namespace); namespace != c.Namespace {
			backend = namespace + "/" + backend
		}
		if cmp.Or(ref.Kind, "Service") != "Service" {
			backend = ref.Kind + " " + backend
		}
		percent := 100 * float64(ref.weight()) / total
		if i := slices.IndexFunc(all, func(s share) bool { return s.backend == backend }); i >= 0 {
			all[i].percent += percent
		} else if ref.weight() > 0 {
			all = append(all, share{backend, percent})
		}
	}
	return all
}

// equal allows for the rounding of weights that were scaled down.
func (s shares) equal(other shares) bool {
	return len(s) == len(other) && !slices.ContainsFunc(s, func(a share) bool {
		return !slices.ContainsFunc(other, func(b share) bool { return a.backend == b.backend && math.Abs(a.percent-b.percent) < 0.05 })
	})
}

func (s shares) String() string {
	if len(s) == 0 {
		return "no backend has a weight, so requests fail"
	}
	var parts []string
	for _, one := range s {
		parts = append(parts, fmt.Sprintf("%s %.3g%%", one.backend, one.percent))
	}
	return strings.Join(parts, ", ")
}

// declared returns the rules that a sync would write. A cluster has them only where the route was applied client-side.
func (r *route) declared() []rule {
	if r.Metadata.ResourceVersion == "" {
		return r.Spec.Rules
	}
	var applied route
	if json.Unmarshal([]byte(r.Metadata.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) != nil {
		return nil
	}
	return applied.Spec.Rules
}

// checkDeclaredWeights finds a manifest that gives the canary traffic whenever it is applied.
func (e *exam) checkDeclaredWeights(c *canary, r *driven) {
	for i, rl := range r.declared() {
		inScope := slices.ContainsFunc(r.sources, func(source plugin.Rule) bool { return source.Name == rl.Name })
		stable, next := r.refs(rl, c, c.stable), r.refs(rl, c, c.next)
		// With pingPong either Service may be the one at rest.
		if !inScope || len(stable) == 0 || r.weight(rl, c, c.next) == 0 || c.strategy.PingPong != nil && r.weight(rl, c, c.stable) == 0 {
			continue
		}
		cause := "gives " + c.next + " a weight"
		if slices.ContainsFunc(next, func(ref backendRef) bool { return ref.Weight == nil }) {
			cause = "omits the weight of " + c.next + ", which then counts as 1"
		}
		e.add(Warning, "weights-declared", r.object(),
			fmt.Sprintf("in its manifest, %s %s, so each sync sets the shares to %s, whatever the step", rl.label(i), cause, r.shares(rl, c)),
			fmt.Sprintf("write weight: 100 for %s and weight: 0 for %s", c.stable, c.next))
		return
	}
}

// checkLargeWeights finds weights that the route's manifest or the maxWeight key has put above a gateway's limit.
func (e *exam) checkLargeWeights(c *canary, r *driven) {
	var highest int32
	for _, rl := range slices.Concat(r.planned...) {
		for _, ref := range rl.BackendRefs {
			highest = max(highest, ref.weight())
		}
	}
	for _, g := range r.gateways {
		if known := g.profile(); known.MaxWeight > 0 && int64(highest) > known.MaxWeight && !known.RemainderToLast {
			e.add(Error, "weights-too-large", c.object(),
				fmt.Sprintf("%s gets weights up to %d, and at one above %d the %s stops updating the whole Gateway", r.object(), highest, known.MaxWeight, known.Name),
				"remove maxWeight from the plugin's settings, and keep the route's own weights within that limit")
		}
	}
}
