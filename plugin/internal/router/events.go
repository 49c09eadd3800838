package router

import (
	"context"
	"fmt"

	"github.com/trueweight/trueweight/plugin/internal/route"
)

// Reasons of Events. Package route has those that concern single rules.
const (
	reasonConfigInvalid     = "PluginConfigInvalid"
	reasonConfigIgnored     = "PluginConfigIgnored"
	reasonRouteNotFound     = "RouteNotFound"
	reasonRouteNotUsable    = "RouteNotUsable"
	reasonRouteUpdateFailed = "RouteUpdateFailed"
	reasonRouteReleased     = "RouteReleased"
	reasonStepRefused       = "RouteStepRefused"
	reasonStepSkipped       = "RouteStepSkipped"
	reasonNotVerified       = "WeightNotVerified"
	reasonPromotionHeld     = "PromotionHeld"
	reasonPromotionTimedOut = "PromotionTimedOut"
)

func (c *call) warn(reason, format string, args ...any) {
	c.addNotes(route.Note{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (c *call) addNotes(notes ...route.Note) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes = append(c.notes, notes...)
}

// sendEvents runs after the routes are written, so that Events never delay traffic. The controller repeats its
// calls many times a second during an abort, so each Event is sent once in a while, or once for each revision.
func (c *call) sendEvents(ctx context.Context) {
	// A call that ran out of time must still be able to say so.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.asideTimeout())
	defer cancel()
	for _, note := range c.notes {
		message := oneLine(note.Message)
		key := fmt.Sprint(c.key(), c.ro.UID, c.ro.Status.CurrentPodHash, c.phase, note.Reason, message)
		if !c.warned.add(key) {
			continue
		}
		c.log.Warn(message, "rollout", c.key(), "reason", note.Reason)
		if err := c.kube.Warn(ctx, c.ro, note.Reason, message); err != nil {
			c.log.Warn("cannot create the Event", "rollout", c.key(), "error", oneLine(err.Error()))
			if ctx.Err() != nil {
				c.warned.take(key)
			}
		}
	}
}
