package report_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

// writeSite returns the directory of a site with every outcome and with hostile text, and its pages.
func writeSite(t *testing.T) (dir string, pages []string) {
	t.Helper()
	m, cells := fixtures.Matrix(t)
	results := []*result.Result{fixtures.Passing(cells[0]), fixtures.Fail(fixtures.Passing(cells[2])), withText(cells[1], hostile)}
	merged := merge(t, m, results, []*result.Result{fixtures.Passing(cells[2])})
	dir, merged.Docs = t.TempDir(), "index.html"
	NewWithT(t).Expect(merged.WriteSite(dir)).To(Succeed())
	pages = []string{"index.html"}
	for _, entry := range merged.Entries {
		pages = append(pages, "cells/"+entry.Slug+".html", "features/"+entry.Square.Slug+".html")
	}
	return dir, pages
}

func TestSiteIsSelfContainedAndItsLinksLead(t *testing.T) {
	g := NewWithT(t)
	dir, pages := writeSite(t)
	for _, page := range pages {
		path := filepath.Join(dir, page)
		html, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(html)).NotTo(MatchRegexp(`<script|<img|url\(|@import|ZgotmplZ`))
		for _, link := range regexp.MustCompile(`href="([^"#]*)#?([^"]*)"`).FindAllStringSubmatch(string(html), -1) {
			target := filepath.Join(filepath.Dir(path), link[1])
			switch link[1] {
			case "data:,":
				continue
			case "":
				target = path
			}
			g.Expect(target).To(BeARegularFile())
			if link[2] != "" {
				g.Expect(os.ReadFile(target)).To(ContainSubstring(`id="%s"`, link[2]))
			}
		}
	}
	g.Expect(os.ReadFile(filepath.Join(dir, "index.html"))).To(ContainSubstring("These runs failed"))
	g.Expect(os.ReadFile(filepath.Join(dir, "badges/alpha.svg"))).To(ContainSubstring("alpha 1.0.0: ✓ pass"))
	g.Expect(os.ReadFile(filepath.Join(dir, "badges/beta.svg"))).To(ContainSubstring("beta 2.0.0: ○ not run"))
}

func TestBannerFoldsLongLists(t *testing.T) {
	g := NewWithT(t)
	m, cells := fixtures.Matrix(t)
	before, now := fixtures.Passing(cells[0]), fixtures.Passing(cells[0])
	for _, id := range strings.Fields("a b c d e") {
		before.Specs = append(before.Specs, outcome.Spec{ID: id, Outcome: outcome.Pass})
		now.Specs = append(now.Specs, outcome.Spec{ID: id, Outcome: outcome.Fail})
	}
	dir := t.TempDir()
	g.Expect(merge(t, m, []*result.Result{now}, []*result.Result{before}).WriteSite(dir)).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(dir, "index.html"))).To(And(
		ContainSubstring("a; b; c\n<details><summary>and 2 more</summary>d; e</details>"),
		ContainSubstring("<summary>and 2 more</summary>d went from pass to fail; e went from pass to fail</details>")))
}

// inspector shows each page at two widths in both colour schemes, and writes down what the browser made of it.
const inspector = `<!doctype html><meta charset="utf-8"><pre></pre><script>
const luminance = colour => colour.match(/\d+/g).slice(0, 3).map(v => ((v / 255 + .055) / 1.055) ** 2.4)
  .reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
const frames = [];
for (const page of %s) for (const width of [360, 1200]) for (const scheme of ["light", "dark"]) {
  const frame = Object.assign(document.createElement("iframe"), {src: page, width, height: 800});
  frame.style.colorScheme = scheme;
  frames.push({frame: document.body.appendChild(frame), page, width, scheme});
}
onload = () => document.querySelector("pre").textContent = JSON.stringify(frames.map(({frame, ...view}) => {
  const doc = frame.contentDocument, style = e => frame.contentWindow.getComputedStyle(e);
  const all = selector => [...doc.querySelectorAll(selector)];
  const paper = luminance(style(doc.body).backgroundColor);
  return {...view, dark: paper < .5, hacked: doc.title == "hacked",
    overflow: doc.documentElement.scrollWidth - doc.documentElement.clientWidth,
    contrast: Math.min(...all("p, a, small, .outcome").map(e => luminance(style(e).color)).map(ink => Math.max(ink / paper, paper / ink))),
    charts: all(".chart path.measured").map(e => e.getBoundingClientRect().width / view.width),
    smallestText: Math.min(99, ...all(".chart text").map(e => e.getBoundingClientRect().height))};
}));
</script>`

func TestSiteInABrowser(t *testing.T) {
	g := NewWithT(t)
	browser := findBrowser(t)
	dir, pages := writeSite(t)
	names, err := json.Marshal(pages)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(filepath.Join(dir, "inspect.html"), fmt.Appendf(nil, inspector, names), 0o600)).To(Succeed())
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
		"--user-data-dir="+t.TempDir(), "--dump-dom", server.URL+"/inspect.html").Output()
	g.Expect(err).NotTo(HaveOccurred())
	_, findings, _ := strings.Cut(string(dom), "<pre>")
	var views []struct {
		Page, Scheme                            string
		Dark, Hacked                            bool
		Width, Overflow, Contrast, SmallestText float64
		Charts                                  []float64
	}
	g.Expect(json.NewDecoder(strings.NewReader(findings)).Decode(&views)).To(Succeed())
	g.Expect(views).To(HaveLen(4 * len(pages)))
	g.Expect(views).To(ContainElement(HaveField("Charts", HaveLen(1))))
	for _, view := range views {
		g.Expect(view).To(And(
			HaveField("Hacked", false), HaveField("Dark", view.Scheme == "dark"), HaveField("Overflow", BeZero()),
			HaveField("Contrast", BeNumerically(">=", 4.5)), HaveField("SmallestText", BeNumerically(">=", 11)),
			HaveField("Charts", Or(BeEmpty(), HaveEach(BeNumerically(">", 0.4))))), "%+v", view)
	}
}

func findBrowser(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"google-chrome", "chromium", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("CI must test the site in a browser: install chromium")
	}
	t.Skip("install chromium to test the site in a browser")
	return ""
}
