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
	return fit(multiply(weights, max(1, s.Scale), 1), s.limit())
}

func (s Split) limit() int64 { return cmp.Or(s.Limit, config.DefaultMaxWeight) }

// beside divides only the Rollout's own part of a rule, and appends the third backends' weights. Those keep their
// shares, and their numbers too unless the division needs larger ones.
func (s Split) beside(own int64, others []int64) []int64 {
	weights := s.weights()
	whole := sum(weights)
	weights = slices.Concat(multiply(weights, own, 1), multiply(others, whole, 1))
	weights = multiply(weights, 1, gcd(append(slices.Clip(weights), whole)...))
	if s.Scale > 1 {
		weights = multiply(weights, max(1, s.limit()/sum(weights)), 1)
	}
	return fit(weights, s.limit())
}

func multiply(weights []int64, times, over int64) []int64 {
	scaled := make([]int64, len(weights))
	for i, w := range weights {
		scaled[i] = w * times / over
	}
	return scaled
}

// fit scales weights down to a sum of at most limit. It keeps the shares exact where it can, and never
// rounds one to nothing.
func fit(weights []int64, limit int64) []int64 {
	total := sum(weights)
	if total <= limit {
		return weights
	}
	if divisor := gcd(weights...); total/divisor <= limit {
		return multiply(weights, limit/(total/divisor), divisor)
	}
	return round(weights, limit)
}

// round scales weights to just that sum, and none to nothing.
func round(weights []int64, to int64) []int64 {
	rounded, total := make([]int64, len(weights)), sum(weights)
	for i, w := range weights {
		if w > 0 {
			rounded[i] = max(1, int64(float64(w)/float64(total)*float64(to)+0.5))
		}
	}
	rounded[slices.Index(rounded, slices.Max(rounded))] -= sum(rounded) - to
	return rounded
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

func gcd(numbers ...int64) (divisor int64) {
	for _, n := range numbers {
		for n != 0 {
			divisor, n = n, divisor%n
		}
	}
	return divisor
}
