package framework

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Share returns the percentage of the live route's first rule that goes to a Service. It is for moments when
// traffic cannot tell, and takes no view on the scale of the weights.
func (r *Route) Share(service string) float64 { return r.share(r.Live().Spec.Rules[0], service) }

func (r *Route) share(rule gatewayv1.HTTPRouteRule, service string) float64 {
	i := r.find(rule, service)
	if i < 0 || *rule.BackendRefs[i].Weight == 0 {
		return 0
	}
	var total int32
	for _, ref := range rule.BackendRefs {
		total += *ref.Weight
	}
	return 100 * float64(*rule.BackendRefs[i].Weight) / float64(total)
}

// shifted reports whether a version of the route sends anything to a canary Service.
func (r *Route) shifted(version *gatewayv1.HTTPRoute) bool {
	return slices.ContainsFunc(version.Spec.Rules, func(rule gatewayv1.HTTPRouteRule) bool {
		return slices.ContainsFunc(r.apps, func(a *App) bool { return r.share(rule, a.CanaryService) > 0 })
	})
}

// ExpectLabelled expects a label on every version of the route so far that sent anything to a canary.
func (r *Route) ExpectLabelled(check Check, key string) {
	r.Live()
	r.mu.Lock()
	versions := slices.Clone(r.versions)
	r.mu.Unlock()
	for _, version := range versions {
		if r.shifted(version) && version.Labels[key] == "" {
			r.env.Failf(check, "wanted the label %s whenever route %s leads to the canary; saw generation %d without it, with the rules %s",
				key, r.Name, version.Generation, compact(version.Spec.Rules))
		}
	}
}

// NeighbourFailures counts the background requests to neighbours so far, and those of them that failed.
func (e *Env) NeighbourFailures() (failed, sent int) {
	for _, probe := range e.probes {
		if probe.app != nil {
			continue
		}
		for _, record := range probe.Records() {
			if sent++; probe.failed(record) {
				failed++
			}
		}
	}
	return failed, sent
}
