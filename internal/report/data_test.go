package report_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/report"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/outcome"
)

func data(t *testing.T, merged *report.Report) string {
	t.Helper()
	text, err := merged.Data()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// kept returns the results that a report's data has.
func kept(t *testing.T, merged *report.Report) []*result.Result {
	t.Helper()
	file := filepath.Join(t.TempDir(), "data.jsonl")
	NewWithT(t).Expect(os.WriteFile(file, []byte(data(t, merged)), 0o600)).To(Succeed())
	results, err := report.ReadData(file)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return results
}

// wholeMatrix makes up a run of every cell of matrix.yaml, and one of the community plugin on each gateway.
func wholeMatrix(t *testing.T) (*matrix.Matrix, *report.Report) {
	t.Helper()
	g := NewWithT(t)
	m, err := matrix.Parse("matrix.yaml", trueweight.MatrixYAML())
	g.Expect(err).NotTo(HaveOccurred())
	cells, err := m.Cells()
	g.Expect(err).NotTo(HaveOccurred())
	made := func(cell matrix.Cell, failEvery int) *result.Result {
		r := fixtures.Passing(cell)
		traffic := r.Specs[0]
		r.Specs, r.Components[0].Caveat = nil, "stock Envoy in place of the gateway's own proxy"
		provider, err := matrix.Named(cell.Provider, nil)
		g.Expect(err).NotTo(HaveOccurred())
		selected, err := matrix.Suite(suites.All()).Select(cell.Focus)
		g.Expect(err).NotTo(HaveOccurred())
		has := providers.Features(provider, cell.Cell)
		for i, spec := range selected {
			s := traffic
			s.ID, s.Title, s.Topic, s.Labels = spec.ID, spec.Title, spec.Topic, spec.AllLabels()
			if i%failEvery == failEvery-1 {
				s.Outcome, s.Failures = outcome.Fail, []outcome.Failure{{Check: "split", Message: "wanted 20%, saw 50%"}}
			}
			for _, need := range spec.Needs {
				if !has[need] {
					s.Outcome, s.Reason, s.Failures = outcome.Unsupported, need.Absence(), nil
				}
			}
			r.Specs = append(r.Specs, s)
		}
		return r
	}
	var results []*result.Result
	for i, cell := range cells {
		results = append(results, made(cell, 1000))
		if slices.IndexFunc(cells, func(c matrix.Cell) bool { return c.Provider == cell.Provider }) == i {
			results = append(results, fixtures.OfCommunity(made(cell, 5)))
		}
	}
	merged, err := report.New(m, results, nil, suites.UserFeatures(), fixtures.Now)
	g.Expect(err).NotTo(HaveOccurred())
	return m, merged
}

func TestTheDataOfTheWholeMatrixGivesTheSameShortPage(t *testing.T) {
	g := NewWithT(t)
	m, merged := wholeMatrix(t)
	page := markdown(t, merged)
	t.Logf("%d words, from %d bytes of data", len(strings.Fields(page)), len(data(t, merged)))
	g.Expect(len(strings.Fields(page))).To(BeNumerically("<=", 3000))
	for _, link := range regexp.MustCompile(`\]\(([^#)]+)`).FindAllStringSubmatch(page, -1) {
		g.Expect("../../docs/" + link[1]).To(BeARegularFile())
	}
	again, err := report.New(m, kept(t, merged), nil, suites.UserFeatures(), fixtures.Now)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(markdown(t, again)).To(Equal(page))
	g.Expect(data(t, again)).To(Equal(data(t, merged)))

	t.Log("short runs take more words, since each answer has its count")
	short := kept(t, merged)
	for _, r := range short {
		r.Specs = slices.DeleteFunc(r.Specs, func(s outcome.Spec) bool { return !slices.Contains(s.Labels, suites.SampleLabel) })
	}
	again, err = report.New(m, short, nil, suites.UserFeatures(), fixtures.Now)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(strings.Fields(markdown(t, again)))).To(BeNumerically("<=", 3000))
}

func TestASquareAccumulatesOverDays(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	var merged *report.Report
	var stored []*result.Result
	day := fixtures.Now
	// Each day has only its own result, and the data.
	next := func(plugin string, edit func(*result.Result)) []string {
		r := fixtures.Passing(cells[0])
		day = day.Add(24 * time.Hour)
		r.Started, r.PluginSHA256 = day, plugin
		edit(r)
		merged = merge(t, m, append([]*result.Result{r}, stored...), nil)
		stored = kept(t, merged)
		g.Expect(markdown(t, merge(t, m, stored, nil))).To(Equal(markdown(t, merged)))
		return []string{tested(merged).Answers[0].Words, tested(merged).Answers[1].Words, tested(merged).Dates()}
	}
	only := func(i int) func(*result.Result) {
		return func(r *result.Result) { r.Focus, r.Specs = r.Specs[i].ID, r.Specs[i:i+1] }
	}
	g.Expect(next("first", only(0))).To(HaveExactElements("yes", "not tested", "2026-03-02"))
	g.Expect(next("second", only(1))).To(HaveExactElements("yes", "yes", "2026-03-02 to 2026-03-03"))
	g.Expect(next("", func(r *result.Result) { r.NotRun, r.Specs = "no engine", nil })).To(HaveExactElements("yes", "yes", "2026-03-02 to 2026-03-03"))
	g.Expect(tested(merged).States()).To(Equal("last attempt could not start"))

	t.Log("no pass of the same plugin hides a failure")
	g.Expect(next("second", func(r *result.Result) { only(0)(fixtures.Fail(r)) })).To(HaveExactElements("no", "yes", "2026-03-03 to 2026-03-05"))
	failed := day
	g.Expect(next("second", only(0))).To(HaveExactElements("no", "yes", "2026-03-03 to 2026-03-05"))
	m.SetAside = []matrix.SetAside{{Attempt: (&result.Result{Cell: cells[0], Started: failed}).Attempt()}}
	g.Expect(tested(merge(t, m, stored, nil)).Verdict().Words).To(Equal("works"))

	t.Log("a whole run of a new build replaces them all")
	m.SetAside = nil
	g.Expect(next("third", func(*result.Result) {})).To(HaveExactElements("yes", "yes", "2026-03-07"))
	g.Expect(stored).To(HaveLen(1))
	g.Expect(next("fourth", func(r *result.Result) { r.Plugin = "another"; only(0)(r) })).To(HaveExactElements("yes", "not tested", "2026-03-08"))
}

func TestWhatIsCommittedKeepsTheRunnersFoldersToItself(t *testing.T) {
	m, cells := fixtures.Matrix(t)
	r := fixtures.Fail(fixtures.Passing(cells[0]))
	r.Values = []result.Values{{Values: matrix.Values{Chart: "istiod", File: "/home/me/a.yaml"}, Content: "password: secret"}}
	r.Components[0].Caveat, r.Specs[0].Failures[0].Message, r.PluginArgs = "with the values of /home/me/a.yaml", "see /home/me/log", []string{"--x=/home/me/x"}
	r.Command = "trueweight run --charts /home/me/charts/ --images '/home/me too/my images' --values istiod=/home/me/a.yaml " +
		"--values 'base=/home/me too/b.yaml' --plugin bin/plugin --registry-mirror http://127.0.0.1:5000/mirror"
	merged := merge(t, m, []*result.Result{r}, nil)
	NewWithT(t).Expect(data(t, merged) + markdown(t, merged)).To(And(
		ContainSubstring("trueweight run --charts charts --images 'my images' --values istiod=a.yaml "+
			"--values 'base=b.yaml' --plugin bin/plugin --registry-mirror http://127.0.0.1:5000/mirror"),
		ContainSubstring("custom settings"), Not(ContainSubstring("/home")), Not(ContainSubstring("secret"))))
}

func TestCustomSettingsMarkOnlyAVerdictThatRestsOnThem(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	ordinary, custom := fixtures.Passing(cells[0]), fixtures.Passing(cells[0])
	custom.Cluster, custom.PluginArgs, custom.Started = "kind", []string{"--x"}, custom.Started.Add(time.Hour)
	states := func() string { return tested(merge(t, m, []*result.Result{ordinary, custom}, nil)).States() }
	g.Expect(states()).To(BeEmpty())

	whole := ordinary.Specs
	ordinary.Specs = whole[:1]
	g.Expect(states()).To(Equal("custom settings"), "only that run has the second spec")

	ordinary.Specs = whole
	fixtures.Fail(custom)
	g.Expect(states()).To(Equal("custom settings"), "only that run failed")
}
