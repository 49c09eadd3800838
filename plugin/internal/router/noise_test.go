package router

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// The clock is synctest's, so these times are exact.
func TestACallWaitsOnlyForAQuietMomentThatIsDue(t *testing.T) {
	const tick = quiet / 2
	writes := func(n *noise, count int) {
		for range count {
			time.Sleep(tick)
			n.add(false)
		}
	}
	for name, c := range map[string]struct {
		before func(*noise)
		want   time.Duration
	}{
		"a short run of writes":      {func(n *noise) { writes(n, 3) }, 0},
		"a long run":                 {func(n *noise) { writes(n, 5) }, quiet},
		"two short runs":             {func(n *noise) { writes(n, 3); time.Sleep(quiet); writes(n, 3) }, 0},
		"an abort":                   {func(n *noise) { n.add(true); writes(n, 1) }, quiet},
		"an abort that has had one":  {func(n *noise) { n.add(true); time.Sleep(quiet); writes(n, 1) }, 0},
		"writes that will not cease": {func(n *noise) { n.add(true); go writes(n, 20) }, longestHush},
	} {
		synctest.Test(t, func(t *testing.T) {
			var n noise
			c.before(&n)
			began := time.Now()
			n.hush(t.Context())
			NewWithT(t).Expect(time.Since(began)).To(Equal(c.want), name)
			time.Sleep(time.Minute)
		})
	}
}
