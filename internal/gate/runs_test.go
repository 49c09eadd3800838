package gate_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/gate"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// The folder is what six real runs of the spec abort on Traefik left behind, less their logs. In the first, a
// neighbour's backend was stopped for 12 s. The second passed, the third could not start, and the fourth got SIGKILL.
// In the fifth Traefik was killed, and in the sixth all processes were stopped for 15 s.
func TestTheFolderOfSixRealRuns(t *testing.T) {
	g := NewWithT(t)
	runs, err := result.ReadAll("testdata/six-runs")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(runs).To(HaveLen(6))
	slices.SortFunc(runs, func(a, b *result.Result) int { return a.Started.Compare(b.Started) })
	text, err := os.ReadFile("testdata/matrix.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	subject := runs[0].Subject()
	verdict := func(runs []*result.Result, edits ...string) gate.Verdict {
		m, err := matrix.Parse("matrix.yaml", []byte(strings.NewReplacer(edits...).Replace(string(text))))
		g.Expect(err).NotTo(HaveOccurred())
		verdicts, err := gate.Judge(m, subject, runs, runs[0].Started)
		g.Expect(err).NotTo(HaveOccurred())
		return verdicts[0]
	}

	const waiver = "waivers: [{provider: traefik, reason: no runner, expires: 2999-01-01}]"
	setAside := "setAside: [{attempt: " + runs[0].Attempt() + ", reason: a backend was stopped}]"
	for i, then := range []struct {
		status gate.Status
		reason string
	}{
		{gate.Missing, "it has no result"},
		{gate.Status(result.Focused), `only "abort"`},
		{gate.Status(result.Unstarted), "`go` is not on PATH"},
		{gate.Status(result.Unjudged), "it was killed"},
		{gate.Status(result.Unjudged), "gateway-controller ended unexpectedly"},
		{gate.Status(result.Unjudged), "the machine stalled for 15 s"},
	} {
		soFar := runs[:i+1]
		g.Expect(verdict(soFar, "waivers: []", waiver, "version: 40.2.0", "version: 41.0.0", "atMost: 88", "atMost: 80")).To(And(
			HaveField("Status", gate.Failed), HaveField("Failures", ConsistOf(HaveField("Result", runs[0])))), "after run %d", i+1)
		g.Expect(verdict(soFar, "waivers: []", setAside)).To(And(
			HaveField("Status", then.status), HaveField("Reason", ContainSubstring(then.reason)),
			HaveField("SetAside", ConsistOf(HaveSuffix("(1 fail): a backend was stopped")))), "after run %d", i+1)
	}
	g.Expect(verdict(runs, "waivers: []", waiver, "etcd: v3.6.17", "etcd: v3.6.18").Status).To(Equal(gate.Waived))
}
