package suites

import (
	"testing"
	"time"
)

func TestSoakLength(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 15 * time.Minute, " 2m ": 2 * time.Minute, "100s": 100 * time.Second, "15": 0, "99s": 0, "-1h": 0} {
		if got, err := soakLength(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("soakLength(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestFlatMemory(t *testing.T) {
	for name, c := range map[string]struct {
		reading func(i int) float64
		flat    bool
	}{
		"warm-up":     {func(i int) float64 { return min(10+float64(i), 30) }, true},
		"collections": {func(i int) float64 { return 30 + float64(i%8) }, true},
		"leak":        {func(i int) float64 { return 30 + 0.025*float64(i) }, false},
	} {
		readings := make([]float64, 600)
		for i := range readings {
			readings[i] = c.reading(i)
		}
		if err := flat(readings); (err == nil) != c.flat {
			t.Errorf("%s: flat() = %v, want flat: %t", name, err, c.flat)
		}
	}
}
