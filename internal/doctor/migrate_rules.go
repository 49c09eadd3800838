package doctor

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// cause is why the two plugins give a rule different shares.
type cause struct{ code, what, remedy string }

var (
	oneService = cause{"migrate-one-service", "lists only one of the two Services", "list both Services in a rule that should follow the canary"}
	foreignRef = cause{
		"migrate-foreign-ref", "has a backend with the name of one of the Services, but of another namespace or kind",
		"give the reference the Rollout's namespace, if it should follow the canary",
	}
	listedTwice  = cause{"migrate-listed-twice", "lists a Service twice", "check the proportions of stable's two weights, which now divide each Service's share"}
	thirdBackend = cause{"migrate-third-backend", "has a third backend", "correct the weights in its manifest, if they are not the shares that you want"}
	experiment   = cause{"migrate-experiment", "carries a weighted experiment", nothingToDo + ", if the weights in the step are the shares that you want"}
	newKey       = cause{
		"migrate-new-key", "is subject to a setting that the community plugin ignores, such as ruleName, weightScale, canaryBackend, udpRoute or pingPong",
		"remove that setting, unless you want it to take effect",
	}
)

func (c *canary) maxWeightCause() cause {
	return cause{
		"migrate-max-weight", fmt.Sprintf("is weighed out of a maxTrafficWeight of %d, which the community plugin takes to be 100", c.maxWeight()),
		"to keep the old shares, remove maxTrafficWeight, or scale each weight in the steps to it",
	}
}

// compareWeights sets the shares that the community plugin gives beside those of the plugin's preview. Each cause is
// reported at the first step where they differ.
func (e *exam) compareWeights(c *canary, r *driven) {
	if r.unusable != nil {
		e.compareUnusable(c, r)
		return
	}
	reported := sets.New[string]()
	report := func(why cause, subject string, step plugin.Step, before string, after shares) {
		// The Rollout's own rules all differ alike, so one stands for the rest.
		key := why.code
		if why == oneService || why == foreignRef {
			key += subject
		}
		if !reported.Has(key) {
			reported.Insert(key)
			at := "at " + c.stepName(step.Index) + ", "
			e.differs(c, why.code, subject+" "+why.what, at+before, at+after.String(), why.remedy)
		}
	}
	rest := r.planned[0]
	for n, step := range c.steps {
		if step.Index < 0 || len(step.Refusals) > 0 {
			continue
		}
		before, err := c.communityWeighs(r.route, rest, step)
		for i, rl := range rest {
			after, subject := r.shares(r.planned[n][i], c), rl.label(i)+" of "+r.object()
			switch {
			case err == nil:
				deleted := r.takesHeaderSteps() && c.communityClaims(r.route, rl)
				if shares := r.shares(before[i], c); !shares.equal(after) && !deleted {
					report(c.causeOf(r, i, step), subject, step, shares.String(), after)
				}
			case !c.drives(r, i):
			case errors.Is(err, errNegativeWeight):
				report(c.maxWeightCause(), subject, step, "it "+err.Error(), after)
			case !c.managedName(rl):
				report(newKey, subject, step, "it "+err.Error(), after)
			}
		}
	}
}

// drives reports whether the plugin's preview takes a user's rule from stable to the canary.
func (c *canary) drives(r *driven, index int) bool {
	promoted := r.planned[len(r.planned)-1][index]
	return len(r.refs(r.planned[0][index], c, c.stable)) > 0 && r.weight(promoted, c, c.stable) == 0 && r.weight(promoted, c, c.next) > 0
}

func (c *canary) hasForeignRef(r *route, rl rule) bool {
	return slices.ContainsFunc(rl.BackendRefs, func(ref backendRef) bool {
		return (ref.Name == c.stable || ref.Name == c.next) && !r.is(ref, c, ref.Name)
	})
}

func (c *canary) causeOf(r *driven, index int, step plugin.Step) cause {
	switch rl, driven := r.planned[0][index], c.drives(r, index); {
	case c.hasForeignRef(r.route, rl):
		return foreignRef
	case !driven && rl.lists(c.stable) != rl.lists(c.next):
		return oneService
	case !driven || r.kind == config.UDPRoute || !rl.lists(c.next):
		return newKey
	case c.managedName(rl):
		return cause{"migrate-rule-name", "has the name of a managed route", "rename the rule"}
	case c.maxWeight() != 100:
		return c.maxWeightCause()
	case len(step.Experiments) > 0:
		return experiment
	case len(r.refs(rl, c, c.stable)) > 1 || len(r.refs(rl, c, c.next)) > 1:
		return listedTwice
	case len(rl.BackendRefs) > 2:
		return thirdBackend
	}
	return newKey
}

// compareUnusable finds a route that only the community plugin would take.
func (e *exam) compareUnusable(c *canary, r *driven) {
	if _, err := c.communityWeighs(r.route, r.Spec.Rules, plugin.Step{}); err != nil {
		return
	}
	why := newKey
	switch {
	case slices.ContainsFunc(r.Spec.Rules, func(rl rule) bool { return c.hasForeignRef(r.route, rl) }):
		why = foreignRef
	case r.kind != config.UDPRoute && !slices.ContainsFunc(r.Spec.Rules, func(rl rule) bool { return rl.lists(c.stable) && rl.lists(c.next) }):
		why = oneService
	}
	e.differs(c, why.code, fmt.Sprintf("a rule of %s %s", r.object(), why.what), "the steps go on", "the first step is refused: "+r.unusable.Error(), why.remedy)
}

// compareClaimedRules finds the user's rules that the community plugin deletes.
func (e *exam) compareClaimedRules(c *canary, r *driven) {
	if !r.takesHeaderSteps() || r.unusable != nil {
		return
	}
	const (
		deleted = "it is deleted at rest, at an abort and before a canary has pods"
		remedy  = "remove the rule from its manifest if you do not want it to serve requests"
	)
	for i, rl := range r.planned[0] {
		switch subject := rl.label(i) + " of " + r.object(); {
		case c.managedName(rl):
			e.differs(c, "migrate-rule-name", subject+" has the name of a managed route", deleted, "it stays, and a step's copy gets the next free suffix", remedy)
		case c.communityClaims(r.route, rl):
			e.differs(c, oneService.code, subject+" has only the canary Service", deleted, "it stays, and sends its requests to "+c.next+" between canaries too", remedy)
		}
	}
}
