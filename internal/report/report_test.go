package report_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/russross/blackfriday/v2"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/report"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/outcome"
)

const hostile = "<script>document.title='hacked'</script><img src=x> **b** [l](u) `c` a|b\n# h\x1b ``` &lt; https://x.example"

var features = []suites.UserFeature{
	{Name: "Steps", Specs: []string{"canary"}},
	{Name: "Mirroring", Specs: []string{"mirror", "mirror-refused"}},
}

func merge(t *testing.T, m *matrix.Matrix, results, previous []*result.Result) *report.Report {
	t.Helper()
	merged, err := report.New(m, results, previous, features, fixtures.Now)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return merged
}

func markdown(t *testing.T, merged *report.Report) string {
	t.Helper()
	page, err := merged.Markdown()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(page)
}

// withText puts the text into every free-text field of a failed result.
func withText(cell matrix.Cell, text string) *result.Result {
	r := fixtures.Fail(fixtures.Passing(cell))
	r.Cluster, r.Command, r.Commit, r.Focus = text, text, text, text
	r.Cell.Provider, r.Cell.GatewayAPI, r.Cell.Release.Version = "../"+text, text, text
	r.Components = []result.Component{{Name: text, Version: text, Source: text, Caveat: text}}
	s := &r.Specs[0]
	s.ID, s.Title, s.Topic, s.Notes, s.Transitions[0].Name = text, text, text, []string{text}, text
	s.Failures = []outcome.Failure{{Check: text, Message: text}}
	r.Specs[1].Outcome, r.Specs[1].Reason, r.Plugin = outcome.KnownIssue, text, text
	r.Cell.KnownIssues = []outcome.Issue{{Spec: "mirror", Reason: text, Limit: text}}
	return r
}

func TestMarkdownShowsWhatRanAndWhatDidNot(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	m.Waivers = []matrix.Waiver{{Provider: "beta", Reason: "no licence", Expires: "2026-03-01"}, {Provider: "alpha", Reason: "old", Expires: "2026-01-01"}}
	alpha, old, community := fixtures.Passing(cells[0]), fixtures.Fail(fixtures.Passing(cells[2])), fixtures.OfCommunity(fixtures.Passing(cells[0]))
	alpha.Components[0].Caveat = "a local build"
	alpha.Specs[0].ID = "abort"
	alpha.Specs = append(alpha.Specs, outcome.Spec{ID: "canary", Outcome: outcome.Pass})
	old.Cell.Etcd, community.Specs[1].Outcome = "v3.5.0", outcome.Fail
	page := strings.ReplaceAll(markdown(t, merge(t, m, []*result.Result{old, alpha, community}, nil)), "\u00a0", " ")
	for _, want := range []string{
		"failed\n\n- alpha 1.0.0 on Gateway API v1.5.1 (standard CRDs, Rollouts v1.10.1, embedded): 1 failed. In canary: wanted 20%, saw 50%\n\n",
		"| Gateway | Trueweight | Abort in | Community plugin | Abort in |",
		"| [alpha 1.0.0](#alpha) | ✓ works (3 specs) | 0.2 s | ✗ fails (1 of 2 specs failed) |  |\n| beta 2.0.0 | ○ not tested<br>waived |  | ○ not tested |  |",
		"**✓ works**, with an abort in 0.2 s. It ran 2026-03-01 on Gateway API v1.6.3; embedded cluster; experimental CRDs; Rollouts v1.10.1; Kubernetes v1.34.3. Not as upstream ships it: alpha (a local build).",
		"| Steps | yes |\n| Mirroring | yes (1/2) |",
		"| alpha 1.0.0 | ✓ works (3) | ✗ fails (2)<br>outdated |",
		"beta until 2026-03-01: no licence", "alpha until 2026-01-01 (expired): old", "If your gateway is not listed",
	} {
		NewWithT(t).Expect(page).To(ContainSubstring(want))
	}
}

func TestARegressionSaysWhetherItBlocksARelease(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	weight := func(now *result.Result) string {
		return merge(t, m, []*result.Result{now}, []*result.Result{fixtures.Passing(cells[0])}).Regressions[0].Weight()
	}
	failed, unstarted := fixtures.Fail(fixtures.Passing(cells[0])), fixtures.Passing(cells[0])
	unstarted.NotRun, unstarted.Specs = "no chart", nil
	g.Expect(markdown(t, merge(t, m, []*result.Result{failed}, []*result.Result{fixtures.Passing(cells[0])}))).To(
		ContainSubstring("canary went from pass to fail. No component changed since 2026-03-01. This blocks a release."))
	g.Expect(weight(unstarted)).To(HavePrefix("This blocks"))
	m.Waivers = []matrix.Waiver{{Provider: "alpha", Expires: "2999-01-01"}}
	g.Expect(weight(unstarted)).To(HavePrefix("This does not block"))
	g.Expect(weight(failed)).To(HavePrefix("This blocks"))
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	structure := func(text string) (kinds []blackfriday.NodeType) {
		page := markdown(t, merge(t, m, []*result.Result{withText(cells[0], text)}, nil))
		blackfriday.New(blackfriday.WithExtensions(blackfriday.CommonExtensions)).Parse([]byte(page)).
			Walk(func(node *blackfriday.Node, _ bool) blackfriday.WalkStatus {
				if node.Type != blackfriday.Text {
					kinds = append(kinds, node.Type)
				}
				return blackfriday.GoToNext
			})
		return kinds
	}
	plain := structure("plain")
	g.Expect(plain).To(ContainElement(blackfriday.TableCell))
	for _, text := range []string{hostile, "1. item", "- item"} {
		g.Expect(structure(text)).To(Equal(plain), text)
	}
}

func TestWhichResultStands(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	run := func(hours time.Duration, cluster, focus, notRun string) *result.Result {
		r := fixtures.Passing(cells[0])
		r.Started, r.Cluster, r.Focus, r.NotRun = r.Started.Add(hours*time.Hour), cluster, focus, notRun
		return r
	}
	results := []*result.Result{run(0, "kind", "", ""), run(1, "kind", "", ""), run(2, "kind", "core", ""), run(3, "auto", "", "no engine"), run(-1, "embedded", "", "")}
	merged := merge(t, m, results, nil)
	g.Expect(merged.Cells()).To(HaveLen(len(cells) + 1))
	g.Expect(merged.Cells()[0].Result).To(Equal(results[1]))
	g.Expect(merged.Cells()[1].Result).To(Equal(results[4]))
	g.Expect(merged.Cells()[1].Slug).To(HavePrefix(merged.Cells()[0].Slug + "_"))
	slices.Reverse(results)
	g.Expect(data(t, merge(t, m, results, nil))).To(Equal(data(t, merged)))
}

func TestRegressions(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	for want, change := range map[string]func(before, now *result.Result){
		"canary went from pass to fail. Changed since 2026-03-01: beta 2.0.0 → 2.1.0.": func(before, now *result.Result) {
			before.Components[0].Version, fixtures.Fail(now).Components[0].Version = "2.0.0", "2.1.0"
		},
		"plugin the community plugin v0.15.0 (SHA-256 dddddddddddd) → Trueweight's gatewayapi-plugin (SHA-256 aaaaaaaaaaaa).": func(before, now *result.Result) {
			fixtures.OfCommunity(before)
			fixtures.Fail(now)
		},
		"canary went from pass to fail. Changed since 2026-03-01: gateway-api v1.5.1 → v1.6.3.": func(before, now *result.Result) {
			before.Cell.GatewayAPI = "v1.5.1"
			fixtures.Fail(now)
		},
		"mirror went from pass to unsupported. No component changed since 2026-03-01.":    func(_, now *result.Result) { now.Specs[1].Outcome = outcome.Unsupported },
		"canary fails, and did not run last time. No component changed since 2026-03-01.": func(before, now *result.Result) { before.Specs = before.Specs[1:]; fixtures.Fail(now) },
		"now cannot: the chart did not install. No component changed since 2026-03-01.": func(_, now *result.Result) {
			now.NotRun, now.Specs, now.Components = "the chart did not install", nil, nil
		},
		"": func(before, now *result.Result) { fixtures.Fail(before); fixtures.Fail(now) },
	} {
		t.Run(want, func(t *testing.T) {
			g := NewWithT(t)
			before, now := fixtures.Passing(cells[3]), fixtures.Passing(cells[3])
			change(before, now)
			// The first cell ran only before, which is no regression.
			other := fixtures.Passing(cells[0])
			other.Plugin = before.Plugin
			merged := merge(t, m, []*result.Result{now}, []*result.Result{before, other})
			if want == "" {
				g.Expect(merged.Regressions).To(BeEmpty())
				return
			}
			g.Expect(merged.Regressions).To(ConsistOf(HaveField("String()", HaveSuffix(want+" This does not block a release."))))
			g.Expect(markdown(t, merged)).To(ContainSubstring(merged.Regressions[0].Cause()))
			g.Expect(merged.JSON()).To(ContainSubstring(merged.Regressions[0].Losses[0].Text))
		})
	}
}

func TestChart(t *testing.T) {
	g := NewWithT(t)
	_, cells := fixtures.Matrix(t)
	r := withText(cells[0], hostile)
	spec := &r.Specs[0]
	spec.ID, spec.Transitions[1].MovedSeconds = "canary", nil
	spec.Timeline[2] = outcome.Tick{At: 2, Failed: 50}
	spec.Timeline[3].NeighbourFailed, spec.Probes[1].Failed = 7, 7
	for i := range spec.Timeline {
		spec.Timeline[i].At += 30
	}
	spec.Transitions[0].At, spec.Transitions[1].At = 31, 33
	spec.Transitions = append(spec.Transitions, outcome.Transition{Name: "promote (testers)", Probe: "testers", At: 32, Requested: 1, Measured: 1, Answers: 7777})
	svg, err := report.Chart(r, "canary")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(svg)).To(And(
		ContainSubstring(`class="requested" d="M0 100H25V80H75V100H100"`),
		ContainSubstring(`class="measured" d="M12.5 100h0L37.5 90h0M87.5 100h0"`),
		ContainSubstring(`class="abort" x1="75%"`), ContainSubstring(`x="25%" y="202" text-anchor="middle">31 s`),
		ContainSubstring(`class="failed" x="62.5%" y="232"`), ContainSubstring(`class="failed" x="87.5%" y="268"`),
		ContainSubstring("Neighbours: 7 of 100 requests failed"), ContainSubstring("3000 answers</title></circle>"),
		ContainSubstring(`class="requested other" d="M50 0H50V0H50"`), ContainSubstring(`class="sample other" cx="50%" cy="34"`)))

	decoder := xml.NewDecoder(bytes.NewReader(svg))
	for token, err := decoder.Token(); !errors.Is(err, io.EOF); token, err = decoder.Token() {
		g.Expect(err).NotTo(HaveOccurred())
		if element, ok := token.(xml.StartElement); ok {
			g.Expect(element.Name.Local).To(BeElementOf(strings.Fields("svg title style rect text line path circle")))
		}
	}
	g.Expect(report.Chart(r, "canery")).Error().To(MatchError(HaveSuffix(`did you mean "canary"?`)))
}

func TestAFailureStandsInTheTableUntilItIsSetAside(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	failed, passed := fixtures.Fail(fixtures.Passing(cells[0])), fixtures.Passing(cells[0])
	failed.Focus, passed.Started = "core", passed.Started.Add(time.Hour)
	results := []*result.Result{failed, passed}
	g.Expect(markdown(t, merge(t, m, results, nil))).To(ContainSubstring("✗\u00a0fails (1 of 2 specs failed)"))

	m.SetAside = []matrix.SetAside{{Attempt: failed.Attempt(), Reason: "a full <disk>"}}
	merged, site := merge(t, m, results, nil), t.TempDir()
	g.Expect(markdown(t, merged)).To(And(ContainSubstring("✓\u00a0works (2 specs)"), ContainSubstring(failed.Attempt())))
	g.Expect(merged.WriteSite(site)).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(site, "index.html"))).To(ContainSubstring("a full &lt;disk&gt;"))
	g.Expect(merged.JSON()).To(ContainSubstring(`"attempt": "` + failed.Attempt()))
	g.Expect(merge(t, m, results[:1], nil).Entries[0].Summary()).To(Equal("its attempts are set aside"))

	m.SetAside, passed.PluginSHA256 = nil, "mended"
	g.Expect(merge(t, m, results, nil).Entries[0].Result).To(Equal(passed))
}

func TestABadgeShowsAFailureOnEitherClusterType(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	for _, gap := range []time.Duration{-time.Hour, time.Hour} {
		onKind, site := fixtures.Fail(fixtures.Passing(cells[0])), t.TempDir()
		onKind.Cluster, onKind.Started = "kind", onKind.Started.Add(gap)
		g.Expect(merge(t, m, []*result.Result{fixtures.Passing(cells[0]), onKind}, nil).WriteSite(site)).To(Succeed())
		g.Expect(os.ReadFile(filepath.Join(site, "badges/alpha.svg"))).To(ContainSubstring("✗\u00a0fails"))
	}
}

func TestAnInconclusiveRunIsNoRegressionAndNoPass(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	stalled := fixtures.Passing(cells[0])
	stalled.Inconclusive, stalled.Specs[0].Outcome = "the machine stalled", outcome.Inconclusive
	merged := merge(t, m, []*result.Result{stalled}, []*result.Result{fixtures.Passing(cells[0])})
	g.Expect(merged.Regressions).To(BeEmpty())
	g.Expect(markdown(t, merged)).To(ContainSubstring("?\u00a0inconclusive (1 spec)"))
}

func TestMarkdownListsEveryVersionThatAGatewayRanOn(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	var results []*result.Result
	for _, version := range []string{"v1.10.1", "v1.10.2", "v1.10.3"} {
		cell := cells[0]
		cell.Rollouts.Version = version
		results = append(results, fixtures.Passing(cell))
	}
	NewWithT(t).Expect(markdown(t, merge(t, m, results, nil))).To(ContainSubstring("; Rollouts v1.10.1, v1.10.2 and v1.10.3; "))
}
