package router

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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

// readiness is how far a Service is from taking requests.
type readiness int

const (
	// noPods needs no retry: the controller reconciles when a pod becomes available.
	noPods readiness = iota
	// noEndpoints does, since the controller does not watch endpoints.
	noEndpoints
	serving
)

// sighting is what a call found behind a Service.
type sighting struct {
	state readiness
	// at is when its endpoints were seen. It is zero if they were not, or cannot be read.
	at time.Time
}

// lookout asks for pods of a revision behind a Service. With no revision, any pod will do.
type lookout struct {
	service, revision string
	// patient waits briefly for endpoints.
	patient bool
}

func (c *call) sight(ctx context.Context, l lookout) (sighting, error) {
	var patience time.Duration
	if l.patient {
		patience = c.patience()
	}
	return c.facts.sighting(l).get(ctx, patience+c.asideTimeout(), func(ctx context.Context) (found sighting, _ error) {
		if l.revision != "" {
			if has, err := c.hasAvailablePod(ctx, l.revision); !has {
				return sighting{state: noPods}, err
			}
		}
		found.state = noEndpoints
		if c.awaitEndpoints(ctx, l.service, l.revision, patience, func(matching, _ int) bool {
			if matching > 0 {
				found.at = time.Now()
			}
			return matching > 0
		}) {
			found.state = serving
		}
		return found, nil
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
	// The revision that must be among each Service's endpoints.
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
	var latest time.Time
	for service, revision := range revisions {
		byWeight := o.Route.Weighs(subject, service) && !o.live.Weighs(subject, service)
		if byWeight || service == subject.Canary && len(o.NewSteps) > 0 {
			if found, _ := c.sight(ctx, lookout{service, revision, true}); found.at.After(latest) {
				latest = found.at
			}
		}
	}
	sleep(ctx, time.Until(latest.Add(readinessLead)))
}

// awaitDrain follows a write that takes stable's last weight. With dynamicStableScale the controller removes
// stable's pods as soon as the call returns.
func (c *call) awaitDrain(ctx context.Context, o outcome) {
	subject := c.subject(o.target.RuleNames)
	if c.canary().DynamicStableScale && o.live.Weighs(subject, subject.Stable) && !o.Route.Weighs(subject, subject.Stable) {
		sleep(ctx, drainLead)
	}
}
