package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/internal/result/resulttest"
)

func TestAnAnswerSaysExactlyWhatIsKnown(t *testing.T) {
	byLabel := []matrix.KnownIssue{{Label: "!core", Check: "header-requests", Intermittent: true, Reason: "blips"}}
	for _, c := range []struct {
		name            string
		mirror, refused result.Outcome
		issues          []matrix.KnownIssue
		probe, want     string
	}{
		{name: "all pass", mirror: result.Pass, refused: result.Pass, want: "✓ yes"},
		{name: "a side spec has no meaning here", mirror: result.Pass, refused: result.Unsupported, want: "✓ yes"},
		{name: "a spec did not run", mirror: result.Pass, refused: result.NotRun, want: "✓ yes, partly tested"},
		{name: "a side spec fails", mirror: result.Pass, refused: result.Fail, want: "✗ no, it fails"},
		{name: "only the refusal works", mirror: result.Unsupported, refused: result.Pass, want: "∅ no"},
		{name: "nothing was judged", mirror: result.Inconclusive, refused: result.NotRun, want: "○ not tested"},
		{
			name: "an issue that the run did not meet", mirror: result.Pass, refused: result.Pass, want: "△ known issue",
			issues: []matrix.KnownIssue{{Spec: "mirror", Check: "failed-requests", Intermittent: true, Reason: "blips"}},
		},
		{name: "an issue of a check that the spec makes", mirror: result.Pass, refused: result.Pass, issues: byLabel, probe: "header-requests", want: "△ known issue"},
		{name: "an issue of a check that it does not", mirror: result.Pass, refused: result.Pass, issues: byLabel, probe: "failed-requests", want: "✓ yes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, cells := resulttest.Matrix(t)
			r := resulttest.Passing(cells[0])
			r.Cell.KnownIssues, r.Specs[1].Outcome, r.Specs[1].Probes = c.issues, c.mirror, []result.Probe{{Check: c.probe}}
			r.Specs = append(r.Specs, result.Spec{ID: "mirror-refused", Outcome: c.refused})
			NewWithT(t).Expect(merge(t, m, []*result.Result{r}, nil).ByGateway().Rows[1].Values[0].String()).To(Equal(c.want))
		})
	}
}

func TestEachPageGivesAReasonOnceAndTheGridNoFilter(t *testing.T) {
	g := NewWithT(t)
	m, cells := resulttest.Matrix(t)
	m.Providers[1].Title = "Beta Gateway"
	m.Providers[1].Releases[0].Needs = matrix.Needs{GatewayAPI: matrix.Range{Min: "v1.6"}, Reason: "it waits for ever"}
	const reason = "It drops a request now and then."
	var results []*result.Result
	for _, cell := range []matrix.Cell{cells[0], cells[2]} {
		r := resulttest.Passing(cell)
		r.Plugin, r.Cell.KnownIssues = "the new plugin", []matrix.KnownIssue{{Spec: "canary", Reason: reason}, {Spec: "mirror", Reason: reason}}
		for i := range r.Specs {
			r.Specs[i].Outcome, r.Specs[i].Reason = result.KnownIssue, reason
		}
		results = append(results, r)
	}
	merged, site := merge(t, m, results, nil), t.TempDir()
	merged.Docs = "https://docs.example/manual"
	g.Expect(merged.WriteSite(site)).To(Succeed())
	read := func(name string) string {
		page, err := os.ReadFile(filepath.Join(site, name))
		g.Expect(err).NotTo(HaveOccurred())
		return string(page)
	}
	index, slug := read("index.html"), merged.Entries[0].Slug
	for _, page := range []string{markdown(t, merged), index, read("features/" + slug + ".html"), read("cells/" + slug + ".html")} {
		g.Expect(strings.Count(page, reason)).To(Equal(1))
	}
	g.Expect(index).To(And(
		ContainSubstring("Beta Gateway 2.0.0"), ContainSubstring("∅ cannot start</span><small>it waits for ever"), ContainSubstring("the new plugin (SHA-256 aaaaaaaaaaaa)"),
		ContainSubstring(`href="https://docs.example/manual"`), Not(ContainSubstring("core")), Not(ContainSubstring(`"></td>`)), Not(ContainSubstring(`role="alert"`))))
}

func TestWhatAnOlderRolloutsLacksIsInTheMarkdown(t *testing.T) {
	g := NewWithT(t)
	m, cells := resulttest.Matrix(t)
	current, older := resulttest.Passing(cells[0]), cells[0]
	g.Expect(markdown(t, merge(t, m, []*result.Result{current}, nil))).NotTo(ContainSubstring("by Argo Rollouts version"))

	older.Rollouts.Version, older.Required = "v1.7.2", false
	lacking := resulttest.Passing(older)
	lacking.Specs[1].Outcome, lacking.Specs[1].Reason = result.Unsupported, "no mirror steps"
	g.Expect(markdown(t, merge(t, m, []*result.Result{current, lacking}, nil))).To(And(
		ContainSubstring("### alpha 1.0.0 on Gateway API v1.6.3, by Argo Rollouts version"),
		ContainSubstring("| Mirroring | ✓ yes, partly tested | ∅ no<br><sub>no mirror steps</sub> |")))
}

func TestASquareWhoseRunWasInterruptedIsNotCalledUntested(t *testing.T) {
	m, cells := resulttest.Matrix(t)
	r := resulttest.Passing(cells[0])
	r.Interrupted, r.Specs[1].Outcome = true, result.NotRun
	NewWithT(t).Expect(merge(t, m, []*result.Result{r}, nil).Entries[0].Square.String()).To(Equal("? inconclusive"))
}

func TestASquareAnswersForTheNewestRolloutsAndTheFullerChannel(t *testing.T) {
	for name, narrow := range map[string]func(*matrix.Cell){
		"older Rollouts":   func(c *matrix.Cell) { c.Rollouts.Version = "v1.7.2" },
		"standard channel": func(c *matrix.Cell) { c.Channel = matrix.Standard },
	} {
		t.Run(name, func(t *testing.T) {
			m, cells := resulttest.Matrix(t)
			usual := cells[0]
			usual.GatewayAPI, usual.Channel, usual.Required = "v1.4.1", matrix.Experimental, false
			narrower := usual
			narrow(&narrower)
			able, lacking := resulttest.Passing(usual), resulttest.Passing(narrower)
			lacking.Specs[1].Outcome, lacking.Specs[1].Reason = result.Unsupported, "no mirror steps"
			lacking.Specs = append(lacking.Specs, result.Spec{ID: "one-more", Outcome: result.Pass})
			NewWithT(t).Expect(markdown(t, merge(t, m, []*result.Result{lacking, able}, nil))).NotTo(ContainSubstring("\n| Mirroring | ∅ no"))
		})
	}
}
