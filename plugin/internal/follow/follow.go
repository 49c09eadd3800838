// Package follow tells the plugin when to take another look at a Rollout between the controller's calls: when an
// object that it depends on has changed, or a wait has run out. Where it may not watch, it polls.
package follow

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

const (
	workers = 4
	// A wait that cannot be watched is polled at a quarter of its age, between these two.
	fastPoll, slowPoll = 200 * time.Millisecond, 10 * time.Second
	busyRetry          = 25 * time.Millisecond
)

// ErrBusy from a look has it repeated in a moment. Any other error has it repeated at the next poll.
var ErrBusy = errors.New("a call for the Rollout is in progress")

// Task says when a Rollout needs another look.
type Task struct {
	// Objects maps what to watch to the version that was last read.
	Objects map[kube.Object]string
	// Read is when the reading began. It is zero if the versions may be older than any report.
	Read time.Time
	// Due, if set, is when a wait runs out.
	Due time.Time
	// WaitingSince, if set, is when the newest wait began, so that a young one is polled often.
	WaitingSince time.Time
}

// Look examines a Rollout. It may follow the Rollout anew, or forget it.
type Look func(context.Context, types.NamespacedName) error

// Follower follows some Rollouts. One that follows none makes no request.
type Follower struct {
	ctx   context.Context
	watch Watch
	look  Look
	queue workqueue.TypedDelayingInterface[types.NamespacedName]

	mu      sync.Mutex
	tasks   map[types.NamespacedName]*task
	readers map[kube.Object]map[*task]bool
	streams map[scope]*stream
	// reports holds the last change of each object that is followed or has changed lately.
	reports map[kube.Object]report
}

type task struct {
	Task
	rollout types.NamespacedName
	// looked is when the last look, or the call that set the task, began. retry is when a look that failed is repeated.
	looked, retry time.Time
}

// Start returns a Follower that works until the context ends.
func Start(ctx context.Context, watch Watch, look Look) *Follower {
	f := &Follower{
		ctx: ctx, watch: watch, look: look, queue: workqueue.NewTypedDelayingQueue[types.NamespacedName](),
		tasks: map[types.NamespacedName]*task{}, readers: map[kube.Object]map[*task]bool{}, streams: map[scope]*stream{},
		reports: map[kube.Object]report{},
	}
	context.AfterFunc(ctx, f.queue.ShutDown)
	for range workers {
		go f.work()
	}
	return f
}

// Follow replaces a Rollout's task.
func (f *Follower) Follow(rollout types.NamespacedName, next Task) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.tasks[rollout]
	if t == nil {
		t = &task{rollout: rollout}
		f.tasks[rollout] = t
	}
	f.assign(t, next)
	t.looked = cmp.Or(next.Read, t.looked, time.Now())
	f.schedule(t)
}

// LookAt replaces the time at which a Rollout that is followed is due for a look.
func (f *Follower) LookAt(rollout types.NamespacedName, due time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t := f.tasks[rollout]; t != nil {
		t.Due = due
		f.schedule(t)
	}
}

// Forget stops following a Rollout.
func (f *Follower) Forget(rollout types.NamespacedName) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t := f.tasks[rollout]; t != nil {
		f.assign(t, Task{})
		delete(f.tasks, rollout)
	}
}

func (f *Follower) assign(t *task, next Task) {
	for object := range t.Objects {
		if _, kept := next.Objects[object]; !kept {
			if delete(f.readers[object], t); len(f.readers[object]) == 0 {
				delete(f.readers, object)
			}
		}
	}
	for object := range next.Objects {
		if _, had := t.Objects[object]; had {
			continue
		}
		if f.readers[object] == nil {
			f.readers[object] = map[*task]bool{}
		}
		f.readers[object][t] = true
		f.cover(object)
	}
	t.Task = next
}

// next returns when the task needs a look, or false if only a change can call for one.
func (f *Follower) next(t *task) (at time.Time, ok bool) {
	if !t.retry.IsZero() {
		return t.retry, true
	}
	at = t.Due
	for object, version := range t.Objects {
		opened, watched := f.watchedSince(object)
		// A report of the version that was read is of the plugin's own write, or of a change that a call has seen.
		last, reported := f.reports[object]
		if reported && last.version != version && !last.at.Before(t.Read) || watched && t.looked.Before(opened) {
			return time.Now(), true
		}
		if poll := t.looked.Add(min(max(t.looked.Sub(t.WaitingSince)/4, fastPoll), slowPoll)); !watched && (at.IsZero() || poll.Before(at)) {
			at = poll
		}
	}
	return at, !at.IsZero()
}

func (f *Follower) schedule(t *task) {
	if at, ok := f.next(t); ok {
		f.queue.AddAfter(t.rollout, time.Until(at))
	}
}

func (f *Follower) work() {
	for {
		rollout, ended := f.queue.Get()
		if ended {
			return
		}
		if t := f.begin(rollout); t != nil {
			began := time.Now()
			f.finish(t, began, f.look(f.ctx, rollout))
		}
		f.queue.Done(rollout)
	}
}

// begin returns nil unless the Rollout still needs its look, since a call may have come first.
func (f *Follower) begin(rollout types.NamespacedName) *task {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.tasks[rollout]
	if t == nil {
		return nil
	}
	if !time.Now().Before(t.retry) {
		t.retry = time.Time{}
	}
	if at, ok := f.next(t); !ok || time.Now().Before(at) {
		f.schedule(t)
		return nil
	}
	return t
}

func (f *Follower) finish(t *task, began time.Time, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err == nil:
		// The look has seen all that was reported before it began.
		if t.Read, t.looked = began.Add(time.Nanosecond), began; !t.Due.After(began) {
			t.Due = time.Time{}
		}
	case errors.Is(err, ErrBusy):
		t.retry = time.Now().Add(busyRetry)
	default:
		t.retry = time.Now().Add(slowPoll)
	}
	f.schedule(t)
}
