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
	"github.com/trueweight/trueweight/suites/outcome"
)

const hostile = "<script>document.title='hacked'</script><img src=x> **b** [l](u) `c` a|b\n# h\x1b ``` &lt; https://x.example"

var features = []report.Feature{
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
	return r
}

func TestMarkdownShowsWhatRanAndWhatDidNot(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	m.Waivers = []matrix.Waiver{{Provider: "beta", Reason: "no licence", Expires: "2026-03-01"}, {Provider: "alpha", Reason: "old", Expires: "2026-01-01"}}
	alpha, old := fixtures.Passing(cells[0]), fixtures.Fail(fixtures.Passing(cells[2]))
	alpha.Components[0].Caveat = "not its makers' package"
	alpha.Specs[1].Outcome, alpha.Specs[1].Reason = outcome.KnownIssue, "it drops copies"
	alpha.Specs = append(alpha.Specs, outcome.Spec{ID: "udp", Topic: "Canary", Outcome: outcome.Unsupported})
	old.Cell.Etcd = "v3.5.0"
	page := markdown(t, merge(t, m, []*result.Result{old, alpha}, nil))
	for _, want := range []string{
		"Cells: 1 fail, 1 known issue, 2 not run.",
		"> **These runs failed:** [alpha 1.0.0 on Gateway API v1.5.1 (standard CRDs, Rollouts v1.10.1, embedded, outdated)]",
		"| Gateway | v1.6.3 | v1.5.1 |",
		"| alpha 1.0.0 | [△ known issues](#features-0)<br><sub>✓\u00a01 · △\u00a01 · ∅\u00a01</sub> | [✗ failures](#features-0)<br><sub>✓\u00a01 · ✗\u00a01 · ○\u00a01</sub> |",
		") | ○ not tested |",
		"| Steps | ✓ yes | ✗ no, it fails<br><sub>canary</sub> |\n| Mirroring | △ known issue, partly tested [1](#issue-1) | ✓ yes, partly tested |\n| Canary | ∅ no | ○ not tested |",
		"| canary | share: wanted 20%, saw 50%", "| alpha 1.0.0 | it drops copies | mirror |",
		"| beta | 2026-03-01 | no licence |\n| alpha | 2026-01-01 (expired) | old |",
		"- alpha 1.0.0: not its makers' package. This holds for [alpha 1.0.0 on Gateway API v1.6.3", "Outdated: etcd was v3.5.0 and is now v3.6.17.",
		"**○ not run**: it has no result. Required for a release, but waived.\n\n```sh\ntrueweight run --provider beta --provider-version 2.0.0 ",
	} {
		NewWithT(t).Expect(page).To(ContainSubstring(want))
	}
}

func TestMarkdownKeepsTheRunnersFoldersToItself(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	r := fixtures.Passing(cells[0])
	r.Values = []result.Values{{Values: matrix.Values{Chart: "istiod", File: "/home/me/a.yaml"}}}
	r.Components[0].Caveat = "with the values of /home/me/a.yaml"
	r.Command = "trueweight run --charts /home/me/charts/ --images '/home/me too/my images' --values istiod=/home/me/a.yaml " +
		"--values 'base=/home/me too/b.yaml' --plugin bin/plugin --registry-mirror http://127.0.0.1:5000/mirror"
	NewWithT(t).Expect(markdown(t, merge(t, m, []*result.Result{r}, nil))).To(And(
		ContainSubstring("trueweight run --charts charts --images 'my images' --values istiod=a.yaml "+
			"--values 'base=b.yaml' --plugin bin/plugin --registry-mirror http://127.0.0.1:5000/mirror\n"),
		ContainSubstring("Helm values of its own"), Not(ContainSubstring("/home"))))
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
	g.Expect(merged.Entries).To(HaveLen(len(cells) + 1))
	g.Expect(merged.Entries[0].Result).To(Equal(results[1]))
	g.Expect(merged.Entries[1].Result).To(Equal(results[4]))
	g.Expect(merged.Entries[1].Slug).To(Equal(merged.Entries[0].Slug + "_2"))
	slices.Reverse(results)
	g.Expect(merge(t, m, results, nil)).To(Equal(merged))
}

func TestRegressions(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	for want, change := range map[string]func(before, now *result.Result){
		"canary went from pass to fail. Changed: beta 2.0.0 → 2.1.0.": func(before, now *result.Result) {
			before.Components[0].Version, fixtures.Fail(now).Components[0].Version = "2.0.0", "2.1.0"
		},
		"canary went from pass to fail. Changed: plugin aaaaaaaaaaaa → mutant.": func(_, now *result.Result) { fixtures.Fail(now).PluginSHA256 = "mutant" },
		"canary went from pass to fail. Changed: gateway-api v1.5.1 → v1.6.3.": func(before, now *result.Result) {
			before.Cell.GatewayAPI = "v1.5.1"
			fixtures.Fail(now)
		},
		"mirror went from pass to unsupported. No component changed.":    func(_, now *result.Result) { now.Specs[1].Outcome = outcome.Unsupported },
		"canary fails, and did not run last time. No component changed.": func(before, now *result.Result) { before.Specs = before.Specs[1:]; fixtures.Fail(now) },
		"now cannot: the chart did not install. No component changed.": func(_, now *result.Result) {
			now.NotRun, now.Specs, now.Components = "the chart did not install", nil, nil
		},
		"": func(before, now *result.Result) { fixtures.Fail(before); fixtures.Fail(now) },
	} {
		t.Run(want, func(t *testing.T) {
			g := NewWithT(t)
			before, now := fixtures.Passing(cells[3]), fixtures.Passing(cells[3])
			change(before, now)
			// The first cell ran only before, which is no regression.
			merged := merge(t, m, []*result.Result{now}, []*result.Result{before, fixtures.Passing(cells[0])})
			if want == "" {
				g.Expect(merged.Regressions).To(BeEmpty())
				return
			}
			g.Expect(merged.Regressions).To(ConsistOf(HaveField("String()", HaveSuffix(want))))
			g.Expect(markdown(t, merged)).To(ContainSubstring(merged.Regressions[0].Cause()))
			g.Expect(merged.JSON()).To(ContainSubstring(merged.Regressions[0].Losses[0]))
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
		ContainSubstring("Neighbours: 7 of 100 requests failed"), ContainSubstring("3000 answers</title></circle>"), Not(ContainSubstring("7777 answers</title></circle>"))))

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
	g.Expect(markdown(t, merge(t, m, results, nil))).To(And(
		ContainSubstring("Cells: 1 fail, 3 not run."), ContainSubstring(failed.Attempt()+", whose failure stands. Later attempts: 1.")))

	m.SetAside = []matrix.SetAside{{Attempt: failed.Attempt(), Reason: "a full <disk>"}}
	merged, site := merge(t, m, results, nil), t.TempDir()
	g.Expect(markdown(t, merged)).To(And(ContainSubstring("Cells: 1 pass, 3 not run."), ContainSubstring(`failed: canary | a full \<disk\> |`)))
	g.Expect(merged.WriteSite(site)).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(site, "index.html"))).To(ContainSubstring("a full &lt;disk&gt;"))
	g.Expect(merged.JSON()).To(ContainSubstring(`"attempt": "` + failed.Attempt()))
	g.Expect(markdown(t, merge(t, m, results[:1], nil))).To(ContainSubstring("its attempts are set aside"))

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
		g.Expect(os.ReadFile(filepath.Join(site, "badges/alpha.svg"))).To(ContainSubstring("✗ fail"))
	}
}

func TestAnInconclusiveRunIsNoRegressionAndNoPass(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	stalled := fixtures.Passing(cells[0])
	stalled.Inconclusive, stalled.Specs[0].Outcome = "the machine stalled", outcome.Inconclusive
	merged := merge(t, m, []*result.Result{stalled}, []*result.Result{fixtures.Passing(cells[0])})
	g.Expect(merged.Regressions).To(BeEmpty())
	g.Expect(markdown(t, merged)).To(ContainSubstring("**? inconclusive**: 1 pass, 1 inconclusive; the machine stalled."))
}
