package decide

import (
	"cmp"
	"fmt"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

const (
	// sameShare allows for one share being written with different weights, and nearly for a person's rounding.
	sameShare, nearly = 1e-9, 0.99
)

// checkStop lets a person's edit toward stable stand, until they abort, put the weights back or deploy a new revision.
func (p *planning) checkStop() {
	stop, revision := cmp.Or(p.record.Stop, p.history.stop), p.Rollout.Status.CurrentPodHash
	p.Stopped = stop != route.Stop{}
	switch advances := p.Phase.InProgress() || p.Phase == Aborted && p.overridesAbort(); {
	case !advances || p.Target.Stray || p.Stopped && stop.Revision != revision:
		stop = route.Stop{}
	case !p.Live.EditedByHand():
	case p.Stopped && stop.Resume > 0 && p.Live.Moved(p.Subject) > stop.Resume*nearly:
		stop = route.Stop{}
	case p.Stopped:
		stop.Share = p.Live.Share(p.Subject)
	case p.replaced():
	case p.Live.Moved(p.Subject) < p.record.Moved-sameShare:
		stop = route.Stop{By: p.Live.RulesManager(), Revision: revision, Share: p.Live.Share(p.Subject), Resume: p.record.Moved}
	case p.Live.LostRules(p.Subject):
		stop = route.Stop{By: p.Live.RulesManager(), Revision: revision, Share: p.Live.Share(p.Subject)}
	}
	p.intent.Stop, p.history.stop = stop, stop
	p.Stopped = p.Stopped || p.stopped()
}

func (p *planning) stopped() bool { return p.intent.Stop != route.Stop{} }

// overridesAbort reports whether the controller would take an abort back, and go on to promote.
func (c *Call) overridesAbort() bool { return c.Rollout.Status.PromoteFull || c.insideRollbackWindow() }

// holdForStop keeps the Rollout where it is, and says how to go on.
func (p *planning) holdForStop() {
	ro, stop := p.Rollout, p.intent.Stop
	end, resume := "abort", "abort and then retry"
	if p.overridesAbort() {
		end, resume = "undo", "deploy a new revision"
	}
	if stop.Resume > 0 {
		resume = fmt.Sprintf("put the canary's share back to %.4g%% with `kubectl -n %s edit %s %s`",
			100*stop.Resume, p.Target.Namespace, p.Target.Kind.Resource(), p.Target.Name)
	}
	message := fmt.Sprintf("%s moved traffic toward stable on %s, so the plugin leaves that as it is, and the Rollout does not advance. "+
		"To end the canary, run `kubectl argo rollouts -n %s %s %s`, or deploy a new revision. To go on, %s", stop.By, p.Target, ro.Namespace, end, ro.Name, resume)
	p.warn(reasonStopped, "%s", message)
	p.Wait = &Wait{Cause: reasonStopped, Message: message}
}
