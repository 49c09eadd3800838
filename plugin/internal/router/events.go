package router

import (
	"context"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// explained is an error that has had its Event. Any other that a call returns is given one.
type explained struct{ error }

func (e explained) Unwrap() error { return e.error }

var eventSeed = maphash.MakeSeed()

// sendEvents runs after the routes are written, so that Events never delay traffic. The controller repeats its
// calls many times a second during an abort, so each Event is sent once in a while, or once for each revision.
func (r *Router) sendEvents(ctx context.Context, ro *v1alpha1.Rollout, notes ...route.Note) {
	client, err := r.connect()
	if err != nil {
		return // The call's own error says so.
	}
	// A call that ran out of time must still be able to say so.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.lookupTimeout())
	defer cancel()
	name, status := keyOf(ro).String(), ro.Status
	for _, note := range notes {
		message := oneLine(note.Message)
		key := fmt.Sprint(maphash.String(eventSeed, fmt.Sprintln(name, ro.UID, status.CurrentPodHash, status.StableRS, status.Abort, note.Reason, message)))
		if !isNew(r.warned, key) {
			continue
		}
		level, eventType := hclog.Warn, corev1.EventTypeWarning
		if note.Reason == decide.ReasonLoopSlowed {
			level, eventType = hclog.Info, corev1.EventTypeNormal
		}
		r.Log.Log(level, message, "rollout", name, "reason", note.Reason)
		if err := client.Event(ctx, ro, eventType, note.Reason, message); err != nil {
			r.Log.Warn("cannot create the Event", "rollout", name, "error", oneLine(err.Error()))
			if ctx.Err() != nil {
				r.warned.take(key)
			}
		}
	}
}

// oneLine keeps text on one line and of moderate length: the controller logs anything else at debug level.
func oneLine(text string) string {
	return fmt.Sprintf("%.4000s", strings.ReplaceAll(text, "\n", "; "))
}
