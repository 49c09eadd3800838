package decide

import (
	"fmt"
	"time"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

const (
	// A repair that lasts this long has held, and the next one is made at once.
	repairHolds = 30 * time.Second
	// promptRepairs are made in a row before the plugin backs off.
	promptRepairs            = 3
	firstBackOff, maxBackOff = 10 * time.Second, 5 * time.Minute
)

// checkDrift notices that another writer has undone the Rollout's change, and backs off from one that keeps doing so.
// It writes all the same for a new weight, on the way back, and where either side has more than it should.
func (p *planning) checkDrift() {
	h := p.history
	if !p.Due() || h.footprint == "" || p.Live.EditedByHand() && (p.Stopped || !p.Phase.InProgress()) {
		return
	}
	live, wanted := p.Live.Footprint(p.Subject), p.Route.Footprint(p.Subject)
	if live == h.footprint || live == wanted {
		return
	}
	p.Drifted = true
	writer := "an admission webhook, or a writer that left no name,"
	if manager := p.Live.RulesManager(); manager != "" && manager != route.FieldManager {
		writer = fmt.Sprintf("field manager %q", manager)
	}
	remedy := "have it ignore spec.rules of this route (Argo CD: ignoreDifferences; Flux: spec.ignore or driftDetection.ignore), as docs/gitops.md shows"
	if p.Live.EditedByHand() {
		remedy = "only an edit toward stable stays. To give the canary more, promote the Rollout"
	}
	if h.since("drift", p.now).Sub(h.wrote) >= repairHolds {
		h.repairs = 0
	}
	retry := h.wrote.Add(backOff(h.repairs))
	if wanted != h.footprint || !p.Phase.Forward() || !p.now.Before(retry) || p.lowersCanary() || !p.stableCarries(p.Live) {
		p.warn(reasonRouteDrifted, "%s undid the canary's weights or rules on %s, and the plugin puts them back: %s", writer, p.Target, remedy)
		return
	}
	message := fmt.Sprintf("%s keeps undoing the canary's weights or rules on %s, so the plugin repairs them less and less often, down to once in %s: %s",
		writer, p.Target, maxBackOff, remedy)
	p.warn(reasonRouteDrifted, "%s", message)
	p.putOff(Wait{Cause: reasonRouteDrifted, Message: message, Until: retry})
}

// stableCarries reports whether stable has the pods for what a route gives it. If that is not known, it has.
func (p *planning) stableCarries(r *route.Route) bool {
	l := p.newLoad()
	return !p.countPods(&l) || l.stableCarries(l.max-l.weightOf(r.Share(p.Subject)))
}

func backOff(repairs int) time.Duration {
	if repairs < promptRepairs {
		return 0
	}
	return min(firstBackOff<<min(repairs-promptRepairs, 8), maxBackOff)
}
