package traffic

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"
)

// Split gives each answerer, usually a revision, a weight. Any other must get nothing.
type Split map[string]float64

// Share returns the part of the whole that is who's, from 0 to 1.
func (s Split) Share(who string) float64 {
	if s[who] == 0 {
		return 0
	}
	return s[who] / s.Total()
}

// Total returns the sum of the weights.
func (s Split) Total() float64 {
	total := 0.0
	for _, weight := range s {
		total += weight
	}
	return total
}

// answerers returns those with a share, in order.
func (s Split) answerers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(who string) bool { return s[who] == 0 })
}

// smallest returns the least share that anybody has.
func (s Split) smallest() float64 {
	least := 1.0
	for _, who := range s.answerers() {
		least = min(least, s.Share(who))
	}
	return least
}

func (s Split) String() string {
	var parts []string
	for _, who := range s.answerers() {
		parts = append(parts, fmt.Sprintf("%s %.4g%%", who, 100*s.Share(who)))
	}
	if len(parts) == 0 {
		return "no answer"
	}
	return strings.Join(parts, ", ")
}

// Interval bounds who's true share with 99% confidence (Clopper-Pearson), taking the weights as counts of answers.
func (s Split) Interval(who string) (low, high float64) {
	hits, others := s[who], s.Total()-s[who]
	low, high = 0, 1
	if hits > 0 {
		low = distuv.Beta{Alpha: hits, Beta: others + 1}.Quantile(0.005)
	}
	if others > 0 {
		high = distuv.Beta{Alpha: hits + 1, Beta: others}.Quantile(0.995)
	}
	return low, high
}

// evidence is the log of how much likelier an event is at probability p than at q.
func evidence(p, q float64) float64 { return math.Log(p / q) }
