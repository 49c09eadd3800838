package result

import (
	"fmt"
	"strings"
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

// Caveats says, for each component that is not as its makers ship it, how it differs.
func (r *Result) Caveats() []string {
	var caveats []string
	for _, c := range r.Components {
		if c.Caveat != "" {
			caveats = append(caveats, fmt.Sprintf("%s %s: %s", c.Name, c.Version, c.Caveat))
		}
	}
	return caveats
}
