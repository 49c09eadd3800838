package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/suites/outcome"
)

// Tally counts the specs by outcome, as in "40 pass, 2 unsupported".
func (r *Result) Tally() string {
	var counts []string
	for _, outcome := range outcomes {
		if n := r.Count(outcome); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	if len(counts) == 0 {
		return "no specs"
	}
	return strings.Join(counts, ", ")
}

// Caveats says, for each component that is not as upstream ships it, how it differs.
func (r *Result) Caveats() []string {
	var caveats []string
	for _, c := range r.Components {
		if c.Caveat != "" {
			caveats = append(caveats, fmt.Sprintf("%s %s: %s", c.Name, c.Version, c.Caveat))
		}
	}
	return caveats
}

// AbortSeconds is how long the core spec's abort took to reach clients. It is nil if that was not seen.
func (r *Result) AbortSeconds() *float64 {
	for _, spec := range r.Specs {
		if i := slices.IndexFunc(spec.Transitions, func(t outcome.Transition) bool { return t.Abort }); spec.ID == "abort" && i >= 0 {
			return spec.Transitions[i].MovedSeconds
		}
	}
	return nil
}

// Changed names the changed settings in one line.
func (r *Result) Changed() string {
	var names []string
	for _, changed := range r.ChangedSettings {
		names = append(names, changed.Setting)
	}
	return strings.Join(names, "; ")
}
