package router

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

const (
	// endpointsLead lets a gateway take in new endpoints before the weights that rely on them. It watches the two apart.
	endpointsLead = 250 * time.Millisecond
	// readinessLead is for an endpoint that may just have turned ready, which Envoy holds back for a second
	// (update_merge_window).
	readinessLead = time.Second + endpointsLead
	// drainLead lets a gateway stop using a Service before its pods go. Istio sends both changes in one push if they
	// come together, the endpoints first.
	drainLead = time.Second + endpointsLead
)

// readiness is how far the canary is from taking requests.
type readiness int

const (
	// noPods needs no retry: the controller reconciles when a pod becomes available.
	noPods readiness = iota
	// noEndpoints does, since the controller does not watch endpoints.
	noEndpoints
	serving
)

// canaryReadiness waits briefly for endpoints if asked to.
func (c *call) canaryReadiness(ctx context.Context, wait bool) (readiness, error) {
	f, patience := &c.facts.canaryNow, time.Duration(0)
	if wait {
		f, patience = &c.facts.canarySoon, c.patience()
	}
	return f.get(ctx, patience+c.asideTimeout(), func(ctx context.Context) (readiness, error) {
		revision := c.ro.Status.CurrentPodHash
		if has, err := c.hasAvailablePod(ctx, revision); !has {
			return noPods, err
		}
		_, canary := config.Services(c.ro)
		if c.awaitEndpoints(ctx, canary, revision, patience, func(matching, _ int) bool { return matching > 0 }) {
			return serving, nil
		}
		return noEndpoints, nil
	})
}

// awaitEndpoints polls until the Service's endpoints are as wanted. Where the cluster keeps none, or does
// not let them be read, there is nothing to wait for.
func (c *call) awaitEndpoints(ctx context.Context, service, revision string, patience time.Duration, wanted func(matching, others int) bool) bool {
	for end := time.Now().Add(patience); ; {
		matching, others, err := c.kube.ReadyPods(ctx, c.ro.Namespace, service, revision)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || err == nil && wanted(matching, others) {
			return true
		}
		if time.Now().After(end) || !sleep(ctx, pollEvery) {
			return false
		}
	}
}

// awaitNewcomers waits briefly for the endpoints of each Service that a write would begin to send requests to.
// The controller asks for a weight as soon as a pod is available, when a Service that was empty often still is.
// The write goes ahead in any case, so this holds up no step and no abort for long.
func (c *call) awaitNewcomers(ctx context.Context, o outcome, split *route.Split) {
	subject := c.subject(o.target.RuleNames)
	// The revision that must be among a Service's endpoints. For an experiment's, any will do.
	revisions := map[string]string{subject.Canary: c.ro.Status.CurrentPodHash}
	if c.canary().DynamicStableScale {
		revisions[subject.Stable] = c.ro.Status.StableRS // Otherwise stable is never empty.
	}
	if split != nil {
		for _, d := range split.Experiments {
			revisions[d.Service] = ""
		}
	}
	// One bound for them all leaves the write most of the call's time.
	ctx, cancel := context.WithTimeout(ctx, c.patience())
	defer cancel()
	for service, revision := range revisions {
		byWeight := o.Route.Weighs(subject, service) && !o.live.Weighs(subject, service)
		if byWeight || service == subject.Canary && len(o.NewSteps) > 0 {
			once, _ := c.facts.awaited.LoadOrStore(service, new(sync.Once))
			once.(*sync.Once).Do(func() { c.awaitServing(ctx, service, revision) })
		}
	}
}

func (c *call) awaitServing(ctx context.Context, service, revision string) {
	if revision != "" {
		if has, _ := c.hasAvailablePod(ctx, revision); !has {
			return
		}
	}
	var seen bool
	c.awaitEndpoints(ctx, service, revision, c.patience(), func(matching, others int) bool {
		seen = matching > 0 || revision == "" && others > 0
		return seen
	})
	if seen {
		sleep(ctx, readinessLead)
	}
}

// awaitDrain follows a write that takes stable's last weight. With dynamicStableScale the controller removes
// stable's pods as soon as the call returns.
func (c *call) awaitDrain(ctx context.Context, o outcome) {
	subject := c.subject(o.target.RuleNames)
	if c.canary().DynamicStableScale && o.live.Weighs(subject, subject.Stable) && !o.Route.Weighs(subject, subject.Stable) {
		sleep(ctx, drainLead)
	}
}
