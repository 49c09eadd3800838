package report

import (
	"bytes"
	"cmp"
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
	"mark": mark, "join": strings.Join, "split": strings.Split, "chart": newChart, "percent": percent, "oneLine": oneLine, "slug": slug, "list": result.List,
	"class":   func(o outcome.Outcome) string { return slug(string(o)) },
	"seconds": seconds,
	"row":     func(first, i int) int { return first + 18*i },
}).ParseFS(templates, "templates/*.html", "templates/*.svg", "templates/*.css"))

// shapes keep an outcome from resting on colour.
var shapes = map[outcome.Outcome]string{
	outcome.Pass: "✓", outcome.Fail: "✗", outcome.KnownIssue: "△", outcome.Unsupported: "∅", outcome.NotRun: "○", outcome.Inconclusive: "?",
}

func mark(o outcome.Outcome) string { return shapes[o] + " " + string(o) }

func seconds(value float64) string { return fmt.Sprintf("%.1f\u00a0s", value) }

func render(name string, data any) ([]byte, error) {
	var out bytes.Buffer
	if err := siteTemplates.ExecuteTemplate(&out, name, data); err != nil {
		return nil, fmt.Errorf("render %s: %w", name, err)
	}
	return out.Bytes(), nil
}

// WriteSite writes the pages, the badges and the JSON into a directory. It writes nothing unless all of them render.
func (report *Report) WriteSite(dir string) error {
	table, err := report.JSON()
	site := map[string][]byte{"compatibility.json": table}
	add := func(file, template string, data any) {
		if err == nil && site[file] == nil {
			site[file], err = render(template, data)
		}
	}
	add("index.html", "index.html", report)
	for _, entry := range report.Entries {
		add("cells/"+entry.Slug+".html", "cell.html", entry)
		add("features/"+entry.Square.Slug+".html", "square.html", entry.Square)
	}
	for _, gateway := range report.Gateways {
		add("badges/"+slug(gateway.Provider)+".svg", "badge.svg", newBadge(gateway.Main))
	}
	if err != nil {
		return err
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

func newBadge(square *Square) badge {
	width := func(text string) int { return 7*utf8.RuneCountInString(text) + 12 }
	verdict := square.Tested().Verdict()
	b := badge{Name: oneLine(square.Name), Outcome: verdict.Marked()}
	b.Colour = cmp.Or(map[outcome.Outcome]string{outcome.Pass: "#17753a", outcome.Fail: "#c2222b"}[verdict.Outcome], "#666d76")
	b.Split = width(b.Name)
	b.Width, b.NameX, b.MarkX = b.Split+width(b.Outcome), b.Split/2, b.Split+width(b.Outcome)/2
	return b
}
