package route

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Step is a header or mirror step. It has either Headers or Mirror.
type Step struct {
	Name    string
	Headers []v1alpha1.HeaderRoutingMatch
	Mirror  []v1alpha1.RouteMatch
	// Percent is the share of matching requests to mirror.
	Percent int64
	// Denied, if set, is why the step may not be written to this route.
	Denied error
	// Optional is true if another traffic router may carry out the step, so that a refusal stops nothing.
	Optional bool
}

// IsMirror tells a mirror step from a header step.
func (s Step) IsMirror() bool { return len(s.Mirror) > 0 }

func (s Step) String() string {
	if s.IsMirror() {
		return fmt.Sprintf("mirror route %q", s.Name)
	}
	return fmt.Sprintf("header route %q", s.Name)
}

// added is a rule that the plugin wants on the route.
type added struct {
	rule
	step   string
	source rule
	// mirror and pin mark the copies that serve ordinary requests.
	mirror, pin bool
	// vacant marks a rule that only keeps a place.
	vacant bool
	// outranks names the rules that lose requests to this one.
	outranks []string
}

// stepRules builds the rules of every step that can be carried out beside the reserved ones. A step is written whole or not at all.
// Header rules come first, so that they win a tie with a mirror rule.
func (p *planner) stepRules(reserved []added) []added {
	var headerRules, all []added
	build := func(step Step, rules []added, err error) []added {
		if step.Denied != nil {
			err = step.Denied
		}
		if err == nil {
			err = p.checkLimits(slices.Concat(reserved, all, rules))
		}
		if err != nil && step.Optional {
			p.note(ReasonStepSkipped, "%s is left to the Rollout's other traffic router: %v", step, err)
			return nil
		}
		if err != nil {
			p.result.StepErrors = append(p.result.StepErrors, fmt.Errorf("%s: %s is refused: %w", p.route, step, err))
			return nil
		}
		if step.IsMirror() && len(rules) > 0 {
			p.result.Mirrored = append(p.result.Mirrored, step.Name)
			if step.Percent < 100 && !p.CanaryEmpty {
				p.result.PartlyMirrored = append(p.result.PartlyMirrored, step.Name)
			}
		}
		all = append(all, rules...)
		return rules
	}
	for _, step := range p.Steps {
		if !step.IsMirror() {
			rules, err := p.headerRules(step)
			headerRules = append(headerRules, build(step, rules, err)...)
		}
	}
	for _, step := range p.Steps {
		if step.IsMirror() {
			rules, err := p.mirrorRules(step, headerRules)
			build(step, rules, err)
		}
	}
	if p.CanaryEmpty {
		return nil
	}
	return all
}

// checkNamedCopy keeps requests from a copy that would shed the policies of its source.
func (p *planner) checkNamedCopy(source rule, served string) error {
	if source.name() == "" || p.AllowNamedCopies || p.Profile.WholeRoutePolicies {
		return nil
	}
	return fmt.Errorf("a policy may target %s by name, and would not cover the copy that serves the %s: "+
		"if none does, or it covers the copy too, set allowNamedRuleCopies: true", source, served)
}

func (p *planner) checkLimits(ours []added) error {
	rules := slices.Concat(p.users, p.foreign)
	for _, a := range ours {
		rules = append(rules, a.rule)
	}
	if len(rules) > maxRules {
		return fmt.Errorf("the route would have %d rules, and the limit is %d: split the route, or confine the Rollout with ruleName", len(rules), maxRules)
	}
	matches := 0
	for _, r := range rules {
		matches += len(r.children("matches"))
	}
	if matches > maxRouteMatches {
		return fmt.Errorf("the route would have %d matches, and the limit is %d: split the route", matches, maxRouteMatches)
	}
	return nil
}

// nameRules names and records the wanted rules. One that is on the route already keeps its name, or its lack
// of one. A new one gets its step's name with the first free suffix.
func (p *planner) nameRules(wanted []added) {
	taken := map[string]bool{}
	for _, r := range slices.Concat(p.users, p.foreign) {
		taken[r.name()] = true
	}
	records := make([]ruleRecord, len(wanted))
	present := slices.Clone(p.own)
	var fresh []int
	for i, w := range wanted {
		delete(w.object, "name")
		records[i] = ruleRecord{Step: w.step, Digest: p.content(w.rule), Pin: w.pin, Vacant: w.vacant}
		j := slices.IndexFunc(present, func(o owned) bool { return o.record.Step == w.step && o.record.Digest == records[i].Digest })
		if j < 0 {
			fresh = append(fresh, i)
			continue
		}
		records[i].Name = present[j].record.Name
		taken[records[i].Name] = true
		if name := present[j].name(); name != "" {
			w.object["name"] = name
		}
		present = slices.Delete(present, j, j+1)
	}
	for _, i := range fresh {
		w := wanted[i]
		name := w.step
		for n := 1; taken[name]; n++ {
			name = w.step + "-" + strconv.Itoa(n)
		}
		if len(validation.IsDNS1123Subdomain(name)) == 0 {
			taken[name] = true
			w.object["name"], records[i].Name = name, name
		}
		if !w.vacant && !slices.Contains(p.result.NewSteps, w.step) {
			p.result.NewSteps = append(p.result.NewSteps, w.step)
		}
	}
	p.after.Rules = records
	for i, w := range wanted {
		if !w.vacant {
			p.noteCopy(w, records[i].Name)
		}
	}
}

func (p *planner) noteCopy(w added, name string) {
	copied := fmt.Sprintf("rule %q", name)
	if name == "" {
		copied = fmt.Sprintf("the unnamed rule for %q", w.step)
		p.note(ReasonRuleUnnamed, "%q is not a valid rule name, so its rules have none: use lower-case letters, digits and hyphens", w.step)
	}
	if !w.mirror && !w.pin && w.source.name() != "" && !p.Profile.WholeRoutePolicies {
		p.note(ReasonNamedRuleCopied, "%s is a copy of %s: a policy that targets that rule by name does not cover the copy", copied, w.source)
	}
	for _, owner := range w.outranks {
		p.note(ReasonRuleOutranked, "%s outranks %s: requests for that rule go to the canary if they carry the header", copied, owner)
	}
}
