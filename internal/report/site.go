package report

import (
	"bytes"
	"fmt"
	"html/template"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/outcome"
)

var siteTemplates = template.Must(template.New("").Funcs(template.FuncMap{
	"mark": mark, "join": strings.Join, "chart": newChart, "percent": percent, "oneLine": oneLine, "spans": spans,
	"slug":    slug,
	"class":   func(o outcome.Outcome) string { return slug(string(o)) },
	"seconds": func(seconds float64) string { return fmt.Sprintf("%.1f s", seconds) },
	"page":    func(root string, table Table) tableOnPage { return tableOnPage{table, root} },
	"row":     func(first, i int) int { return first + 18*i },
}).ParseFS(templates, "templates/*.html", "templates/*.svg", "templates/*.css"))

// tableOnPage is a table, with the way from its page to the site's root.
type tableOnPage struct {
	Table
	Root string
}

// squarePage answers for every feature on one square.
type squarePage struct {
	Square *Square
	Table  Table
	Issues []*Issue
}

func (report *Report) squarePage(square *Square) ([]byte, error) {
	issues := where(report.Issues, func(issue *Issue) bool {
		return slices.ContainsFunc(issue.Declared, func(e *Entry) bool { return e.Square == square })
	})
	return render("square.html", squarePage{square, report.ByRun(square), issues})
}

func render[T any](name string, data T) ([]byte, error) {
	var out bytes.Buffer
	if err := siteTemplates.ExecuteTemplate(&out, name, data); err != nil {
		return nil, fmt.Errorf("render %s: %w", name, err)
	}
	return out.Bytes(), nil
}

// WriteSite writes the pages, the badges and the JSON into a directory. It writes nothing unless all of them render.
func (report *Report) WriteSite(dir string) error {
	makers := map[string]func() ([]byte, error){
		"index.html":         func() ([]byte, error) { return render("index.html", report) },
		"compatibility.json": report.JSON,
	}
	for _, entry := range report.Entries {
		makers["cells/"+entry.Slug+".html"] = func() ([]byte, error) { return render("cell.html", entry) }
		makers["features/"+entry.Square.Slug+".html"] = func() ([]byte, error) { return report.squarePage(entry.Square) }
	}
	for _, entry := range report.Flagships() {
		makers["badges/"+slug(entry.Cell.Provider)+".svg"] = func() ([]byte, error) { return render("badge.svg", newBadge(entry)) }
	}
	site := map[string][]byte{}
	for name, content := range makers {
		var err error
		if site[name], err = content(); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(site)) {
		if err := files.Write(filepath.Join(dir, name), site[name]); err != nil {
			return err
		}
	}
	return nil
}

// Chart returns one spec's chart as an SVG file of its own.
func Chart(r *result.Result, id string) ([]byte, error) {
	var charted []string
	for _, spec := range r.Specs {
		c := newChart(spec)
		if c != nil && strings.EqualFold(spec.ID, id) {
			return render("standalone.svg", struct {
				Entry *Entry
				Chart *chart
			}{&Entry{Result: r, Name: r.Cell.Provider + " " + r.Cell.Release.Version}, c})
		}
		if c != nil {
			charted = append(charted, spec.ID)
		}
	}
	if len(charted) == 0 {
		return nil, fmt.Errorf("no spec of %s recorded traffic", r.Cell)
	}
	return nil, fmt.Errorf("no spec named %q recorded traffic: %s", id, matrix.Suggest(id, charted))
}

// badge is a provider's name beside its outcome. Sizes are pixels.
type badge struct {
	Name, Outcome, Colour      string
	Split, Width, NameX, MarkX int
}

func newBadge(entry *Entry) badge {
	width := func(text string) int { return 7*utf8.RuneCountInString(text) + 12 }
	b := badge{Name: oneLine(entry.Name), Outcome: mark(entry.Outcome())}
	if entry.Focus != "" && len(entry.Specs) > 0 {
		b.Outcome += " (some specs)"
	}
	b.Colour = map[outcome.Outcome]string{
		outcome.Pass: "#17753a", outcome.Fail: "#c2222b", outcome.KnownIssue: "#8a5c00", outcome.NotRun: "#666d76", outcome.Inconclusive: "#666d76",
	}[entry.Outcome()]
	b.Split = width(b.Name)
	b.Width, b.NameX, b.MarkX = b.Split+width(b.Outcome), b.Split/2, b.Split+width(b.Outcome)/2
	return b
}
