package decide

import (
	"fmt"
	"time"
)

const (
	// endpointsLead lets a gateway take in new endpoints before the weights that rely on them. It watches the two apart.
	endpointsLead = 250 * time.Millisecond
	// readinessLead is for an endpoint that may just have turned ready, which Envoy holds back for a second
	// (update_merge_window). The other second is for a busy Istio, which passes it on only at its next quiet moment.
	readinessLead = 2 * time.Second
)

// endpointQuery asks for pods of a revision behind a Service. With no revision, any pod will do.
type endpointQuery struct {
	service, revision string
	// only also asks that there be no other pods.
	only bool
	// isNew means that the Service has just been made.
	isNew bool
}

// endpointStatus answers an endpointQuery.
type endpointStatus struct {
	// ready is true as well where the endpoints are unknown, since there is then nothing to wait for.
	ready, unknown bool
	// since is when the Service was first found so.
	since time.Time
	err   error
}

func (p *planning) checkEndpoints(q endpointQuery) endpointStatus {
	found, err := p.facts.Endpoints(q.service, q.revision)
	ready, missing := fmt.Sprint("ready ", q), fmt.Sprint("missing ", q)
	if err != nil || !found.unknown() && (found.Matching == 0 || q.only && found.Matching < len(found.Ready)) {
		delete(p.history.firstSeen, ready)
		return endpointStatus{since: p.history.since(missing, p.now), err: err}
	}
	return endpointStatus{ready: true, unknown: found.unknown(), since: p.history.since(ready, noLaterThan(p.now, found.Written))}
}

func (p *planning) canaryQuery() endpointQuery {
	return endpointQuery{service: p.Subject.Canary, revision: p.Rollout.Status.CurrentPodHash}
}

// checkCanaryForRules keeps header and mirror rules off a canary that cannot serve them. Rules that are already
// there leave an empty canary at once, but not for a check that fails.
func (p *planning) checkCanaryForRules() {
	if rs, err := p.replicaSet(p.Rollout.Status.CurrentPodHash); rs.Available == 0 && err == nil {
		p.intent.CanaryEmpty = true // The controller reconciles when a pod becomes available.
		return
	}
	status := p.checkEndpoints(p.canaryQuery())
	if status.ready || status.err != nil && p.record.HasRules() {
		return
	}
	p.intent.CanaryEmpty = true
	p.Wait = &Wait{
		Cause: causeEndpoints, Since: status.since, Services: []string{p.Subject.Canary}, Blocks: !p.verifyHolds() && !p.record.HasRules(),
		Message: fmt.Sprintf("the header and mirror rules of %s wait until Service %s has the canary's pods as endpoints", p.Target, p.Subject.Canary),
	}
}

// checkBackends puts off a write that would send requests to a Service which gateways cannot use yet.
func (p *planning) checkBackends() {
	if !p.Due() {
		return
	}
	raises := p.Route.Share(p.Subject) > p.Live.Share(p.Subject) || p.RulesAfter > p.RulesBefore
	if raises && !p.lowersCanary() && p.Phase.Forward() && p.Config.VerifyWeight {
		if why := p.Live.Unresolved(p.Subject.Namespace, p.Subject.Canary); why != "" {
			// Some gateways say so of a Service with no endpoints, and take a moment to see its first one.
			p.putOff(Wait{
				Cause: causeUnresolved, Since: p.history.since("unresolved", p.now), Blocks: !p.verifyHolds(),
				Message: why + ", so the canary gets no more traffic: correct the Service or its reference",
			})
			return
		}
	}
	for _, q := range p.newBackends() {
		if wait, waits := p.waitFor(q); waits {
			wait.Deferred = p.passesThrough(p.Outcome)
			p.putOff(wait)
		}
	}
}

// newBackends returns the Services that the write would begin to send requests to.
func (p *planning) newBackends() []endpointQuery {
	gains := func(service string) bool {
		return p.Route.Weighs(p.Subject, service) && !p.Live.Weighs(p.Subject, service)
	}
	var queries []endpointQuery
	if unused := p.RulesBefore == 0 && !p.Live.Weighs(p.Subject, p.Subject.Canary); unused && (gains(p.Subject.Canary) || p.RulesAfter > 0) {
		queries = append(queries, p.canaryQuery())
	}
	// Stable can be empty only under dynamicStableScale, and have the wrong pods only after a promotion. At rest the
	// promotion has had its own wait, but a new canary may cut that short.
	switch promoted := p.promoted(); {
	case !gains(p.Subject.Stable):
	case p.Phase == Gone:
		queries = append(queries, endpointQuery{service: p.Subject.Stable})
	case promoted && p.Phase.Forward() || !promoted && p.dynamicStable():
		queries = append(queries, endpointQuery{service: p.Subject.Stable, revision: p.Rollout.Status.StableRS, only: promoted})
	}
	if p.intent.Split != nil {
		for _, d := range p.intent.Split.Experiments {
			if gains(d.Service) {
				queries = append(queries, endpointQuery{service: d.Service, isNew: true})
			}
		}
	}
	return queries
}

// waitFor gives a Service's endpoints a moment to appear, and gateways a moment to use them. The controller asks for
// a weight as soon as a pod is available, when a Service that was empty often still is. The write then goes ahead
// in any case, so this holds up no step and no abort for long.
func (p *planning) waitFor(q endpointQuery) (wait Wait, waits bool) {
	status := p.checkEndpoints(q)
	wait = Wait{
		Cause: causeEndpoints, Since: status.since, Until: status.since.Add(briefWait), Services: []string{q.service}, Blocks: !p.verifyHolds(),
		Message: fmt.Sprintf("%s waits for the endpoints of Service %s to reach the gateway", p.Target, q.service),
	}
	switch {
	case status.unknown, !status.ready && p.Phase == Gone:
		return Wait{}, false
	case status.ready && q.only && !p.dynamicStable():
		wait.Until = status.since.Add(endpointsLead) // As at rest. Meanwhile the next revision may be getting all the traffic.
	case status.ready && q.isNew:
		wait.Until = status.since.Add(max(readinessLead, p.Profile.NewServiceLag))
	case status.ready:
		wait.Until = status.since.Add(readinessLead)
	case q.revision != "":
		if rs, _ := p.replicaSet(q.revision); rs.Available == 0 {
			return Wait{}, false // No endpoint is on its way.
		}
	}
	return wait, p.now.Before(wait.Until)
}
