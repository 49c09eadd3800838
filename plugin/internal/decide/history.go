package decide

import (
	"time"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// History is what the plugin has seen of one route during a canary, and that the route cannot tell. Losing it, as
// in a restart, only begins a wait again. The zero value is a route that has not been seen.
type History struct {
	// footprint is that of the route as the plugin last wanted it, and wrote when it last changed the spec.
	footprint string
	wrote     time.Time
	// accepted is when the gateways were first seen to have that change.
	accepted time.Time
	// served is true once they have taken it up without a fault, and repaired if it only undid another writer's.
	served, repaired bool
	// unasked is true from a new Rollout's first call until the route is next changed.
	unasked bool
	// repairs counts the repairs in a row that were soon undone.
	repairs int
	// stateDropped is true if the API server did not store the annotation.
	stateDropped bool
	// stop outlives an annotation that is dropped, as by kubectl replace.
	stop route.Stop
	// firstSeen holds when each thing that the next write waits for was first seen.
	firstSeen map[string]time.Time
}

// since returns when something was first seen, which may be now.
func (h *History) since(what string, now time.Time) time.Time {
	if h.firstSeen == nil {
		h.firstSeen = map[string]time.Time{}
	}
	if _, seen := h.firstSeen[what]; !seen {
		h.firstSeen[what] = now
	}
	return h.firstSeen[what]
}

// noLaterThan narrows the time at which something was first seen by the second in which it was written, if known.
func noLaterThan(seen, written time.Time) time.Time {
	if end := written.Add(time.Second); !written.IsZero() && end.Before(seen) {
		return end
	}
	return seen
}
