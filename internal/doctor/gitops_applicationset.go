package doctor

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// applicationSet makes Applications from a template.
type applicationSet struct {
	Spec struct {
		Generators []generator `json:"generators"`
		Template   application `json:"template"`
		Patch      string      `json:"templatePatch"`
	} `json:"spec"`
}

// generator has the two kinds whose output manifests can show.
type generator struct {
	List struct {
		Elements []map[string]json.RawMessage `json:"elements"`
		Template json.RawMessage              `json:"template"`
	} `json:"list"`
	Git struct {
		Directories []directory     `json:"directories"`
		Template    json.RawMessage `json:"template"`
	} `json:"git"`
}

type directory struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

// parameters are a template's variables.
type parameters map[string]string

var variable = regexp.MustCompile(`\{\{-?\s*\.?([\w.]+)\s*-?\}\}`)

// fill leaves what it does not know as it is.
func (p parameters) fill(text string) string {
	return variable.ReplaceAllStringFunc(text, func(whole string) string {
		if value, known := p[variable.FindStringSubmatch(whole)[1]]; known {
			return value
		}
		return whole
	})
}

func isTemplate(text string) bool { return strings.Contains(text, "{{") }

// generate returns the parameters of each Application. For a generator that it cannot follow there is one, with none.
func (g generator) generate(folders []string) (all []parameters) {
	for _, element := range g.List.Elements {
		p := parameters{}
		for key, value := range element {
			p[key] = strings.Trim(string(value), `"`)
		}
		all = append(all, p)
	}
	excluded := false
	for _, folder := range folders {
		matches := func(exclude bool) bool {
			return slices.ContainsFunc(g.Git.Directories, func(d directory) bool { return d.Exclude == exclude && glob(d.Path, folder) })
		}
		if matches(true) {
			excluded = true
		} else if matches(false) {
			base := path.Base(folder)
			all = append(all, parameters{"path": folder, "path.path": folder, "path.basename": base, "path.basenameNormalized": base})
		}
	}
	if all == nil && !excluded {
		return []parameters{{}}
	}
	return all
}

// generated returns the Applications that manifests' ApplicationSets will make. A cluster has those themselves.
func (e *exam) generated() (all []*namedSyncer) {
	if len(e.byKind[applicationSetKind]) == 0 {
		return nil
	}
	folders := sets.New[string]()
	for _, r := range e.routes[routeTag{}] {
		folders.Insert(e.folders(r.object())...)
	}
	sorted := sets.List(folders)
	for _, o := range e.byKind[applicationSetKind] {
		set := decode[applicationSet](e, o)
		if set == nil {
			continue
		}
		for _, g := range set.Spec.Generators {
			for _, p := range g.generate(sorted) {
				app := set.Spec.Template
				app.parameters, app.global = p, e.ignoredForAll(o.GetNamespace())
				app.patched = set.Spec.Patch != "" || g.List.Template != nil || g.Git.Template != nil
				all = append(all, &namedSyncer{app, o.String(), "its template's spec"})
			}
		}
	}
	return all
}
