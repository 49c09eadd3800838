package route

import (
	"cmp"
	"slices"

	"github.com/trueweight/trueweight/plugin/config"
)

// idleWeight is the stable weight of a declared rule at rest.
const idleWeight = 100

// Split is a division of traffic, on the Rollout's own scale.
type Split struct {
	// Max is the Rollout's maxTrafficWeight.
	Max    int64
	Canary int64
	// Experiments are the weighted templates of a running experiment.
	Experiments []Destination
	// Scale multiplies the weights.
	Scale int64
	// Limit bounds the sum of the weights, and not only each one, because Kong adds up the weights of a pod that
	// is behind both Services. Zero means the default.
	Limit int64
}

// Destination is a Service with its weight.
type Destination struct {
	Service string
	Weight  int64
}

// Idle reports whether all traffic goes to stable.
func (s Split) Idle() bool {
	return s.Canary <= 0 && !slices.ContainsFunc(s.Experiments, func(d Destination) bool { return d.Weight > 0 })
}

// weights returns what to write for stable, the canary and each experiment, in that order.
func (s Split) weights() []int64 {
	weights := []int64{0, max(0, min(s.Canary, s.Max))}
	for _, d := range s.Experiments {
		weights = append(weights, max(0, d.Weight))
	}
	weights[0] = max(0, s.Max-sum(weights))
	for i := range weights {
		weights[i] *= max(1, s.Scale)
	}
	return fit(weights, cmp.Or(s.Limit, config.DefaultMaxWeight))
}

// fit scales weights down to a sum of at most limit. It keeps the shares exact where it can, and never
// rounds one to nothing.
func fit(weights []int64, limit int64) []int64 {
	total := sum(weights)
	if total <= limit {
		return weights
	}
	var divisor int64
	for _, w := range weights {
		divisor = gcd(divisor, w)
	}
	if parts := total / divisor; parts <= limit {
		for i := range weights {
			weights[i] = weights[i] / divisor * (limit / parts)
		}
		return weights
	}
	for i, w := range weights {
		if w > 0 {
			weights[i] = max(1, int64(float64(w)/float64(total)*float64(limit)+0.5))
		}
	}
	weights[slices.Index(weights, slices.Max(weights))] -= sum(weights) - limit
	return weights
}

// spread divides a weight in the given proportions, or evenly if they are all zero. The parts add up to it exactly.
func spread(weight int64, proportions []int64) []int64 {
	if sum(proportions) == 0 {
		proportions = slices.Repeat([]int64{1}, len(proportions))
	}
	parts, whole := make([]int64, len(proportions)), sum(proportions)
	for i := range parts {
		parts[i] = (weight*sum(proportions[:i+1])+whole/2)/whole - sum(parts)
	}
	return parts
}

func sum(weights []int64) (total int64) {
	for _, w := range weights {
		total += w
	}
	return total
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
