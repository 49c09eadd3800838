package router

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/metrics"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// pass goes once over a Rollout's routes, under its lock.
type pass struct {
	*Router
	kube     *kube.Client
	memory   *memory
	readOnly bool

	began time.Time
	facts *facts
	call  *decide.Call
	// invalid is why the config kept the pass from the routes.
	invalid  error
	outcomes []decide.Outcome
	progress decide.Progress
	// wrote is true if a route was sent to the API server.
	wrote atomic.Bool
}

// run reads, decides, writes, and remembers what the follower needs.
func (p *pass) run(ctx context.Context, req decide.Request) {
	p.began = time.Now()
	p.facts = &facts{Router: p.Router, ctx: ctx, kube: p.kube, ro: req.Rollout, objects: map[kube.Object]string{}}
	p.call, p.invalid = decide.New(req, p.facts)
	if p.invalid == nil && p.call.Needless() {
		return
	}
	if p.invalid == nil {
		p.outcomes = p.syncAll(ctx)
		p.progress = p.call.Judge(p.outcomes)
		p.countAbort(ctx)
	}
	if p.readOnly && ctx.Err() != nil {
		return // What it failed to read is no news about the routes.
	}
	for _, o := range p.outcomes {
		if o.Failed != nil && !p.readOnly {
			p.Metrics.FailedWrites.Inc()
		}
		if o.Target.Name != "" && (o.Live != nil || o.Missing != nil) {
			p.memory.route(o.Target).changed = o.Followed()
		}
	}
	p.remember()
}

// countAbort comes after the routes, and only logs a failure, since nothing may block the way back.
func (p *pass) countAbort(ctx context.Context) {
	if p.readOnly || !p.call.EndsAttempt() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, p.lookupTimeout())
	defer cancel()
	if err := p.kube.CountAbort(ctx, p.call.Rollout); err != nil {
		p.Log.Warn("cannot count the abort, so a retry may begin with the same clients", "rollout", keyOf(p.call.Rollout).String(), "error", err)
	}
}

// remember keeps the memory of a Rollout that is mid-change, and lets that of any other go.
func (p *pass) remember() {
	m := p.memory
	if p.invalid == nil {
		maps.DeleteFunc(m.routes, func(_ routeKey, r *routeMemory) bool {
			current := slices.ContainsFunc(p.outcomes, func(o decide.Outcome) bool { return !o.Skipped && o.Target.String() == r.target.String() })
			return !r.changed && (!current || !p.call.Phase.InProgress())
		})
	}
	if len(m.routes) == 0 && !p.call.Phase.InProgress() {
		m.request = decide.Request{}
		m.status.Store(nil)
		return
	}
	// The weight that was last asked for still stands while the controller makes only other calls.
	if m.request.Method != decide.SetWeight || p.call.Method == decide.SetWeight || p.call.Method == decide.Release || !m.sameCourse(p.call.Rollout) {
		m.request = p.call.Request
	}
	m.request.Rollout, m.request.Repeated = slim(p.call.Rollout), true
	m.status.Store(p.status())
	p.follow()
}

// slim leaves out what no decision needs, which is most of a Rollout's size.
func slim(ro *v1alpha1.Rollout) *v1alpha1.Rollout {
	small := *ro
	small.ObjectMeta = metav1.ObjectMeta{Namespace: ro.Namespace, Name: ro.Name, UID: ro.UID, ResourceVersion: ro.ResourceVersion, Generation: ro.Generation}
	small.Spec.Template, small.Status.Conditions = corev1.PodTemplateSpec{}, nil
	return &small
}

func (p *pass) status() *metrics.Canary {
	status := &metrics.Canary{Namespace: p.call.Rollout.Namespace, Name: p.call.Rollout.Name, Live: map[string]float64{}}
	if p.invalid != nil {
		status.Held = []string{decide.ReasonConfigInvalid}
	}
	for _, wait := range p.progress.Waits {
		if !slices.Contains(status.Held, wait.Cause) {
			status.Held = append(status.Held, wait.Cause)
		}
	}
	if split := p.call.Split; split != nil {
		status.Wanted = new(float64(min(split.Canary, split.Max)) / float64(split.Max))
	}
	for _, o := range p.outcomes {
		if o.Live != nil && !o.Skipped {
			status.Live[o.Target.String()] = o.Live.Share(o.Subject)
		}
	}
	return status
}

// answer sends the Events of a pass that has written, and returns its error.
func (p *pass) answer(ctx context.Context) error {
	notes, err := p.call.Notes, p.call.UnlessAborting(p.invalid)
	if p.invalid == nil {
		notes, err = p.call.Answer(p.outcomes)
		if notes = slices.Concat(p.call.Notes, notes); err == nil {
			err = p.call.Hold(p.progress)
		}
	}
	p.sendEvents(ctx, p.call.Rollout, notes...)
	if err != nil && slices.ContainsFunc(notes, func(n route.Note) bool { return strings.Contains(err.Error(), n.Message) }) {
		return explained{err}
	}
	return err
}
