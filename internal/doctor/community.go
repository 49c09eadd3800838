package doctor

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// This file says what the community plugin v0.15.0 does to a route's weights.

var (
	errServiceNotFound = errors.New("fails with backendRef was not found")
	errNegativeWeight  = errors.New("fails, because it gives stable a negative weight, which the API server refuses")
	numbered           = regexp.MustCompile(`^(-[0-9]+)?$`)
)

// communityServices are the two that it knows of. It has no pingPong.
func (c *canary) communityServices() (stable, next string) {
	return c.strategy.StableService, c.strategy.CanaryService
}

// managedName reports whether a rule has the name of one of the Rollout's managed routes, with or without a number.
func (c *canary) managedName(rl rule) bool {
	for _, managed := range c.strategy.TrafficRouting.ManagedRoutes {
		if suffix, ok := strings.CutPrefix(rl.Name, managed.Name); ok && rl.Name != "" && numbered.MatchString(suffix) {
			return true
		}
	}
	return false
}

// communityClaims reports whether it takes a rule for a header rule of its own. It gives those no weight, and deletes them
// from a route that takes header steps.
func (c *canary) communityClaims(r *route, rl rule) bool {
	_, next := c.communityServices()
	return r.kind.HasHeaders() && (c.managedName(rl) || len(rl.BackendRefs) == 1 && rl.lists(next))
}

// communityWeighs returns the rules as it leaves them at a step. It goes by a reference's name alone, and knows no scale but 100.
func (c *canary) communityWeighs(r *route, rules []rule, step plugin.Step) ([]rule, error) {
	if r.kind == config.UDPRoute {
		return rules, nil
	}
	stable, next := c.communityServices()
	weights, found := map[string]int32{stable: 100 - step.Weight, next: step.Weight}, map[string]bool{}
	rules = slices.Clone(rules)
	for i, rl := range rules {
		rules[i].BackendRefs = slices.Clone(rl.BackendRefs)
		for j, ref := range rl.BackendRefs {
			if weight, ours := weights[ref.Name]; ours && !c.communityClaims(r, rl) {
				rules[i].BackendRefs[j].Weight, found[ref.Name] = &weight, true
			}
		}
	}
	switch {
	case !found[stable] || !found[next]:
		return nil, errServiceNotFound
	case step.Weight > 100:
		return nil, errNegativeWeight
	case r.kind == config.HTTPRoute && len(step.Experiments) > 0:
		c.communityAddsExperiments(&rules[slices.IndexFunc(rules, func(rl rule) bool { return rl.lists(stable) || rl.lists(next) })], step)
	}
	return rules, nil
}

// communityAddsExperiments takes their weight from 100, not from what the canary has left stable.
func (c *canary) communityAddsExperiments(rl *rule, step plugin.Step) {
	left := int32(100)
	for _, experiment := range step.Experiments {
		left = max(0, left-experiment.Weight)
		rl.BackendRefs = append(rl.BackendRefs, backendRef{Name: experiment.ServiceName, Namespace: c.Namespace, Weight: &experiment.Weight})
	}
	stable, _ := c.communityServices()
	if i := slices.IndexFunc(rl.BackendRefs, func(ref backendRef) bool { return ref.Name == stable }); i >= 0 {
		rl.BackendRefs[i].Weight = &left
	}
}
