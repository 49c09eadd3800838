package traffic

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"
)

func canarySplit(share float64) Split { return Split{"stable": 1 - share, "canary": share} }

// drawFrom is a gateway that picks a backend at random for each request, which is the hardest kind to judge.
func drawFrom(split Split, random *rand.Rand) func() string {
	who := split.answerers()
	bounds := make([]float64, len(who))
	sum := 0.0
	for i := range who {
		sum += split.Share(who[i])
		bounds[i] = sum
	}
	return func() string {
		x := random.Float64()
		for i, bound := range bounds {
			if x < bound {
				return who[i]
			}
		}
		return who[len(who)-1]
	}
}

// verdicts counts how many of some samples from a gateway get the verdict.
func verdicts(verdict Verdict, samples int, want, actual Split, tolerance float64) int {
	draw := drawFrom(actual, rand.New(rand.NewPCG(1, 2)))
	count := 0
	for range samples {
		judge := NewJudge(want, tolerance)
		for judge.Verdict() == Undecided {
			judge.Add(draw())
		}
		if judge.Verdict() == verdict {
			count++
		}
	}
	return count
}

// atMost fails if so many events would be a one in a thousand surprise at the stated rate.
func atMost(t *testing.T, events, samples int, rate float64) {
	t.Helper()
	t.Logf("%d of %d", events, samples)
	if chance := (distuv.Binomial{N: float64(samples), P: rate}).Survival(float64(events - 1)); chance < 0.001 {
		t.Errorf("%d of %d samples, which a rate of %g does not explain", events, samples, rate)
	}
}

func TestCorrectGatewayRarelyFails(t *testing.T) {
	for _, c := range []struct {
		want      Split
		tolerance float64
		samples   int
	}{
		{canarySplit(0.2), TCP.Tolerance(), 20_000},
		{canarySplit(0.5), HTTP.Tolerance(), 3_000},
		{canarySplit(0.01), HTTP.Tolerance(), 3_000},
		{Split{"stable": 60, "canary": 20, "a": 10, "b": 10}, HTTP.Tolerance(), 1_000},
	} {
		t.Run(c.want.String(), func(t *testing.T) {
			atMost(t, verdicts(Wrong, c.samples, c.want, c.want, c.tolerance), c.samples, 1e-4)
		})
	}
}

func TestWrongShareIsCaught(t *testing.T) {
	for _, c := range []struct {
		protocol     Protocol
		want, actual float64
	}{
		{HTTP, 0.5, 0.53}, {HTTP, 0.5, 0.47}, {GRPC, 0.2, 0.23}, {HTTP, 0.2, 0.17},
		{TCP, 0.5, 0.55}, {TLS, 0.2, 0.15}, {UDP, 0.2, 0.25},
		{HTTP, 0.03, 0.06}, {HTTP, 0.01, 0.02}, {HTTP, 0.01, 0}, {HTTP, 0.005, 0.01}, {HTTP, 0.99, 0.98}, {HTTP, 0.99, 1},
		{HTTP, 0, 0.005}, {HTTP, 1, 0.995},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			const samples = 600
			atMost(t, verdicts(Right, samples, canarySplit(c.want), canarySplit(c.actual), c.protocol.Tolerance()), samples, 0.01)
		})
	}
}

func TestExactSharesTakeAThousandAnswersAndNoStray(t *testing.T) {
	for _, strayAt := range []int{0, 1, 500, 1000} {
		judge := NewJudge(canarySplit(0), HTTP.Tolerance())
		for i := 1; i <= 1000; i++ {
			if judge.Verdict() == Right {
				t.Fatalf("passed after %d answers", i-1)
			}
			judge.Add(map[bool]string{true: "canary", false: "stable"}[i == strayAt])
		}
		if want := map[bool]Verdict{true: Right, false: Wrong}[strayAt == 0]; judge.Verdict() != want {
			t.Errorf("with a stray at %d: verdict %d, want %d", strayAt, judge.Verdict(), want)
		}
	}
}

func TestOneAnswerFromOutsideASplitIsWrong(t *testing.T) {
	for _, strayAt := range []int{1, 1000} {
		judge := NewJudge(canarySplit(0.5), HTTP.Tolerance())
		for i := 1; judge.Verdict() == Undecided; i++ {
			if i == strayAt {
				judge.Add("old")
			}
			judge.Add([]string{"stable", "canary"}[i%2])
		}
		if judge.Verdict() != Wrong {
			t.Errorf("passed with a stray at %d", strayAt)
		}
	}
}

func TestChangeIsFoundAfterItHappensAndNeverBefore(t *testing.T) {
	const switchAt, step = 3000, 5 * time.Millisecond
	random := rand.New(rand.NewPCG(3, 4))
	for _, shares := range [][2]float64{{0, 0.2}, {0.2, 0.5}, {0.5, 0.2}, {0.5, 0}, {0.5, 1}, {0.01, 0}} {
		from, to := canarySplit(shares[0]), canarySplit(shares[1])
		for range 50 {
			c, draw, i := change{from: from, to: to}, drawFrom(from, random), 0
			for ; !c.add(Record{At: time.Time{}.Add(time.Duration(i) * step), Who: draw()}) && i < 2*switchAt; i++ {
				if i == switchAt {
					draw = drawFrom(to, random)
				}
			}
			if i <= switchAt || i == 2*switchAt {
				t.Fatalf("%v: the change at answer %d was declared at %d", shares, switchAt, i)
			}
		}
	}
}

func TestIntervalOfNoHitsIsNotEmpty(t *testing.T) {
	// 1 - 0.005^(1/1000)
	if low, high := (Split{"stable": 1000}).Interval("canary"); low != 0 || high < 0.00528 || high > 0.00529 {
		t.Errorf("got %g to %g", low, high)
	}
}
