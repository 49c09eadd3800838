package decide

import "math"

// load is all that decides the canary's weight on one route.
type load struct {
	// max is the Rollout's maxTrafficWeight, which it takes its replicas to carry.
	max, replicas int64
	// asked is the weight that the Rollout wants, and ceiling the most that the canary gets to relieve stable.
	asked, ceiling int64
	// live is the weight on the route.
	live int64
	// stable and canary count each Service's ready pods that are going to stay.
	stable, canary int64
	// fixed is the pods that the user has chosen to carry any weight, or 0.
	fixed int64
	// threshold says how many of some pods will do. Nil is all of them.
	threshold func(pods int64) int64
}

// weight is the one rule by which traffic follows the pods that can serve it. The canary gets what was asked for, but
//
//   - a Service with no pod gets nothing while the other has one;
//   - the canary gets no more than its pods can carry, and keeps what stable's pods cannot;
//   - where the two cannot carry it all, each pod gets as much as any other;
//   - it never gets more than its ceiling.
func (l load) weight() int64 {
	switch {
	case l.canary == 0 && l.stable == 0:
		return min(l.asked, l.live)
	case l.canary == 0:
		return 0
	case l.stable == 0:
		return l.ceiling
	}
	weight := l.asked
	needed := (l.asked*l.replicas + l.max - 1) / l.max
	if l.fixed > 0 {
		needed = min(needed, l.fixed)
	}
	if l.canary < l.enough(needed) {
		weight = max(l.carried(l.canary), l.asked*l.canary/needed)
	}
	if l.stableCarries(l.max - weight) {
		return weight
	}
	even := l.max * l.canary / (l.stable + l.canary)
	return max(weight, min(l.max-l.carried(l.stable), even, l.ceiling))
}

// carried returns the weight that so many pods are meant for.
func (l load) carried(pods int64) int64 { return min(l.max, l.max*pods/l.replicas) }

// stableCarries rounds down, as the controller does before it asks for a weight.
func (l load) stableCarries(weight int64) bool {
	return weight == 0 || l.stable >= max(1, l.enough(weight*l.replicas/l.max))
}

func (l load) enough(pods int64) int64 {
	if l.threshold == nil {
		return pods
	}
	return min(pods, l.threshold(pods))
}

func (l load) weightOf(share float64) int64 { return int64(math.Round(share * float64(l.max))) }
