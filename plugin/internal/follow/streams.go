package follow

import (
	"context"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

const (
	// linger keeps a watch open between one step's wait and the next.
	linger = 30 * time.Second
	// A watch that has failed is opened again after retryDelay. One that is forbidden is tried again after
	// forbiddenDelay, in case the right has been granted.
	retryDelay, forbiddenDelay = time.Second, 5 * time.Minute
)

// Watch is kube.Client.Watch.
type Watch func(ctx context.Context, resource, namespace string, began func(), changed func(kube.Change)) error

// scope is what one watch covers. One watch of the whole cluster serves any number of canaries, so a namespace gets
// its own only where that is forbidden.
type scope struct{ resource, namespace string }

func wholeCluster(o kube.Object) scope { return scope{resource: o.Resource} }

func namespaceOf(o kube.Object) scope { return scope{o.Resource, o.Namespace} }

func (s scope) holds(o kube.Object) bool { return s == wholeCluster(o) || s == namespaceOf(o) }

type stream struct {
	// opened is zero while the watch is closed.
	opened    time.Time
	forbidden bool
	stop      context.CancelFunc
}

// watchedSince returns the time since which no change of an object can have been missed.
func (f *Follower) watchedSince(o kube.Object) (time.Time, bool) {
	for _, s := range []scope{wholeCluster(o), namespaceOf(o)} {
		if st := f.streams[s]; st != nil && !st.opened.IsZero() {
			return st.opened, true
		}
	}
	return time.Time{}, false
}

// cover starts the watch that an object needs.
func (f *Follower) cover(o kube.Object) {
	if f.start(wholeCluster(o)).forbidden {
		f.start(namespaceOf(o))
	}
}

func (f *Follower) start(s scope) *stream {
	if f.streams[s] == nil {
		ctx, stop := context.WithCancel(f.ctx)
		f.streams[s] = &stream{stop: stop}
		go f.run(ctx, s, f.streams[s])
		go f.tidy(ctx, s, f.streams[s])
	}
	return f.streams[s]
}

func (f *Follower) run(ctx context.Context, s scope, st *stream) {
	for ctx.Err() == nil {
		err := f.watch(ctx, s.resource, s.namespace, func() { f.setState(s, st, time.Now(), false) }, f.report)
		f.setState(s, st, time.Time{}, apierrors.IsForbidden(err))
		delay := retryDelay
		if apierrors.IsForbidden(err) {
			delay = forbiddenDelay
		} else if kube.IsMissing(err) {
			delay = slowPoll
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

// setState has every task in the scope looked at when a watch opens, for what it has missed, and polled when it closes.
func (f *Follower) setState(s scope, st *stream, opened time.Time, forbidden bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	st.opened, st.forbidden = opened, forbidden
	for object, tasks := range f.readers {
		if !s.holds(object) {
			continue
		}
		f.cover(object)
		for t := range tasks {
			f.schedule(t)
		}
	}
}

// tidy drops the reports that no call can still need, and stops the watch once nothing does.
func (f *Follower) tidy(ctx context.Context, s scope, st *stream) {
	for ticks := time.Tick(linger); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		f.mu.Lock()
		used := false
		for object := range f.readers {
			used = used || s.holds(object)
		}
		maps.DeleteFunc(f.reports, func(object kube.Object, last report) bool {
			return s.holds(object) && (!used || f.readers[object] == nil && time.Since(last.at) > linger)
		})
		if !used {
			st.stop()
			delete(f.streams, s)
		}
		f.mu.Unlock()
	}
}
