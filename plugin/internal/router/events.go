package router

import (
	"context"
	"fmt"
	"strings"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// sendEvents runs after the routes are written, so that Events never delay traffic. The controller repeats its
// calls many times a second during an abort, so each Event is sent once in a while, or once for each revision.
func (p *pass) sendEvents(ctx context.Context, notes []route.Note) {
	// A call that ran out of time must still be able to say so.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.lookupTimeout())
	defer cancel()
	ro, name := p.call.Rollout, keyOf(p.call.Rollout).String()
	for _, note := range notes {
		message := oneLine(note.Message)
		key := fmt.Sprint(name, ro.UID, ro.Status.CurrentPodHash, p.call.Phase, note.Reason, message)
		if !isNew(p.warned, key) {
			continue
		}
		p.Log.Warn(message, "rollout", name, "reason", note.Reason)
		if err := p.kube.Warn(ctx, ro, note.Reason, message); err != nil {
			p.Log.Warn("cannot create the Event", "rollout", name, "error", oneLine(err.Error()))
			if ctx.Err() != nil {
				p.warned.take(key)
			}
		}
	}
}

// oneLine keeps text on one line and of moderate length: the controller logs anything else at debug level.
func oneLine(text string) string {
	return fmt.Sprintf("%.4000s", strings.ReplaceAll(text, "\n", "; "))
}
