package router

import (
	"context"
	"time"

	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// copyLifetime bounds how far behind a copy can be if the watch is.
const copyLifetime = 10 * time.Second

// routeCopy is a route as it was read. It is kept as JSON, which takes a fraction of the memory.
type routeCopy struct {
	json            []byte
	resourceVersion string
	read            time.Time
}

// copyKey gives each Rollout its own copy of a shared route, which its lock keeps from being older than its last write.
func (p *pass) copyKey(t decide.Target) string {
	return keyOf(p.call.Rollout).String() + " " + t.String()
}

// read returns a route. Each step of a canary takes several reconciles, so one that advances reuses its last read
// while the follower's watch shows no change. If the watch is behind, a write meets a conflict, and the late report
// brings another look. The way back always asks the API server.
func (p *pass) read(ctx context.Context, t decide.Target) (*route.Route, error) {
	f := p.follower
	if f == nil || p.call.Phase != decide.Advancing {
		return p.kube.Route(ctx, t.Kind, t.Namespace, t.Name)
	}
	if kept, ok := f.copies.get(p.copyKey(t)); ok && f.routes.Unchanged(routeObject(t), kept.resourceVersion, kept.read) {
		live := route.New(t.Kind, nil)
		return live, live.UnmarshalJSON(kept.json)
	}
	began := time.Now()
	live, err := p.kube.Route(ctx, t.Kind, t.Namespace, t.Name)
	if err != nil {
		return nil, err
	}
	json, err := live.MarshalJSON()
	f.copies.set(p.copyKey(t), routeCopy{json, live.GetResourceVersion(), began})
	return live, err
}

// update drops the copy, whatever comes of the write: the next read may find a conflicting change, or the gateway's answer.
func (p *pass) update(ctx context.Context, o decide.Outcome, dryRun bool) (*route.Route, error) {
	if p.follower != nil {
		defer p.follower.copies.take(p.copyKey(o.Target))
	}
	return p.kube.Update(ctx, o.Route, dryRun)
}
