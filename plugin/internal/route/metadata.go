package route

import (
	"maps"
	"slices"
)

// writeMetadata stores the Rollout's record, or removes it, and makes the labels follow the records.
func (p *planner) writeMetadata(st state, specChanged bool) {
	_, recorded := st.Rollouts[p.key()]
	delete(st.Rollouts, p.key())
	if p.after.active() {
		p.after.Label = p.Label
		if specChanged || !recorded {
			p.after.Stable, p.after.Canary, p.after.RuleNames = p.Stable, p.Canary, p.RuleNames
			p.after.Changed, p.after.Generation = p.Now.UTC(), p.route.GetGeneration()
		}
		if specChanged {
			p.after.Generation++
		}
		if !recorded {
			p.after.baseline = p.route.baseline()
		} else if specChanged && p.Served {
			p.after.Sound = p.route.baseline().Sound
		}
		st.Rollouts[p.key()] = p.after
	}
	annotations := p.route.GetAnnotations()
	if encoded := st.String(); encoded != annotations[Annotation] {
		p.route.SetAnnotations(with(annotations, Annotation, encoded))
	}

	p.settleLabel(st, p.before.Label)
	// Without a record, a label is the community plugin's. It may be there for a Rollout that this plugin has
	// not been called for yet, so it stays while a rule that is not this Rollout's divides traffic.
	if recorded || p.after.active() || p.Split != nil && (specChanged || !p.othersDivideTraffic()) {
		p.settleLabel(st, p.Label)
	}
}

// settleLabel keeps a label for as long as any record asks for its key. Rollouts that want different values
// for one key do not overwrite each other.
func (p *planner) settleLabel(st state, label Label) {
	if label.Key == "" {
		return
	}
	var wanted []string
	for _, key := range st.keys() {
		if l := st.Rollouts[key].Label; l.Key == label.Key {
			wanted = append(wanted, l.Value)
		}
	}
	labels := p.route.GetLabels()
	switch current := labels[label.Key]; {
	case len(wanted) > 0 && !slices.Contains(wanted, current):
		p.route.SetLabels(with(labels, label.Key, wanted[0]))
	case len(wanted) == 0 && current == label.Value:
		p.route.SetLabels(with(labels, label.Key, ""))
	}
}

func (p *planner) othersDivideTraffic() bool {
	return slices.ContainsFunc(p.users, func(r rule) bool {
		weighted := slices.DeleteFunc(r.backends(), func(ref object) bool { return weightOf(ref) == 0 })
		return !p.holds(r, p.Stable) && len(weighted) > 1
	})
}

// with sets a key, or removes it if the value is empty. No keys give nil, which removes the whole field.
func with(m map[string]string, key, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, m)
	if changed[key] = value; value == "" {
		delete(changed, key)
	}
	if len(changed) == 0 {
		return nil
	}
	return changed
}
