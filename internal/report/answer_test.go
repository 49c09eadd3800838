package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/outcome"
)

func TestAnAnswerSaysExactlyWhatIsKnown(t *testing.T) {
	byLabel := []outcome.Issue{{Label: "!core", Check: "header-requests", Intermittent: true, Reason: "blips"}}
	for _, c := range []struct {
		name            string
		mirror, refused outcome.Outcome
		issues          []outcome.Issue
		probe, want     string
	}{
		{name: "all pass", mirror: outcome.Pass, refused: outcome.Pass, want: "✓ yes"},
		{name: "a side spec has no meaning here", mirror: outcome.Pass, refused: outcome.Unsupported, want: "✓ yes"},
		{name: "a spec did not run", mirror: outcome.Pass, refused: outcome.NotRun, want: "✓ yes, partly tested"},
		{name: "a side spec fails", mirror: outcome.Pass, refused: outcome.Fail, want: "✗ no, it fails"},
		{name: "only the refusal works", mirror: outcome.Unsupported, refused: outcome.Pass, want: "∅ no"},
		{name: "nothing was judged", mirror: outcome.Inconclusive, refused: outcome.NotRun, want: "○ not tested"},
		{
			name: "an issue that the run did not meet", mirror: outcome.Pass, refused: outcome.Pass, want: "△ known issue",
			issues: []outcome.Issue{{Spec: "mirror", Check: "failed-requests", Intermittent: true, Reason: "blips"}},
		},
		{name: "an issue of a check that the spec makes", mirror: outcome.Pass, refused: outcome.Pass, issues: byLabel, probe: "header-requests", want: "△ known issue"},
		{name: "an issue of a check that it does not", mirror: outcome.Pass, refused: outcome.Pass, issues: byLabel, probe: "failed-requests", want: "✓ yes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, cells := fixtures.Matrix(t)
			r := fixtures.Passing(cells[0])
			r.Cell.KnownIssues, r.Specs[1].Outcome, r.Specs[1].Probes = c.issues, c.mirror, []outcome.Probe{{Check: c.probe}}
			r.Specs = append(r.Specs, outcome.Spec{ID: "mirror-refused", Outcome: c.refused})
			NewWithT(t).Expect(merge(t, m, []*result.Result{r}, nil).ByGateway().Rows[1].Values[0].String()).To(Equal(c.want))
		})
	}
}

func TestEachPageGivesAReasonOnceAndTheGridNoFilter(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	m.Providers[1].Title = "Beta Gateway"
	m.Providers[1].Releases[0].Needs = providers.Needs{GatewayAPI: providers.Range{Min: "v1.6"}, Reason: "it waits for ever"}
	const reason = "It drops a request now and then."
	var results []*result.Result
	for _, cell := range []matrix.Cell{cells[0], cells[2]} {
		r := fixtures.Passing(cell)
		r.Plugin, r.Cell.KnownIssues = "the new plugin", []outcome.Issue{{Spec: "canary", Reason: reason}, {Spec: "mirror", Reason: reason}}
		for i := range r.Specs {
			r.Specs[i].Outcome, r.Specs[i].Reason = outcome.KnownIssue, reason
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
	m, cells := fixtures.Matrix(t)
	current, older := fixtures.Passing(cells[0]), cells[0]
	g.Expect(markdown(t, merge(t, m, []*result.Result{current}, nil))).NotTo(ContainSubstring("by Argo Rollouts version"))

	older.Rollouts.Version, older.Required = "v1.7.2", false
	lacking := fixtures.Passing(older)
	lacking.Specs[1].Outcome, lacking.Specs[1].Reason = outcome.Unsupported, "no mirror steps"
	g.Expect(markdown(t, merge(t, m, []*result.Result{current, lacking}, nil))).To(And(
		ContainSubstring("### alpha 1.0.0 on Gateway API v1.6.3, by Argo Rollouts version"),
		ContainSubstring("| Mirroring | ✓ yes, partly tested | ∅ no<br><sub>no mirror steps</sub> |")))
}

func TestASquareWhoseRunWasInterruptedIsNotCalledUntested(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	r := fixtures.Passing(cells[0])
	r.Interrupted, r.Specs[1].Outcome = true, outcome.NotRun
	NewWithT(t).Expect(merge(t, m, []*result.Result{r}, nil).Entries[0].Square.String()).To(Equal("? inconclusive"))
}

func TestASquareAnswersForTheNewestRolloutsAndTheFullerChannel(t *testing.T) {
	for name, narrow := range map[string]func(*matrix.Cell){
		"older Rollouts":   func(c *matrix.Cell) { c.Rollouts.Version = "v1.7.2" },
		"standard channel": func(c *matrix.Cell) { c.Channel = providers.Standard },
	} {
		t.Run(name, func(t *testing.T) {
			m, cells := fixtures.Matrix(t)
			usual := cells[0]
			usual.GatewayAPI, usual.Channel, usual.Required = "v1.4.1", providers.Experimental, false
			narrower := usual
			narrow(&narrower)
			able, lacking := fixtures.Passing(usual), fixtures.Passing(narrower)
			lacking.Specs[1].Outcome, lacking.Specs[1].Reason = outcome.Unsupported, "no mirror steps"
			lacking.Specs = append(lacking.Specs, outcome.Spec{ID: "one-more", Outcome: outcome.Pass})
			NewWithT(t).Expect(markdown(t, merge(t, m, []*result.Result{lacking, able}, nil))).NotTo(ContainSubstring("\n| Mirroring | ∅ no"))
		})
	}
}
