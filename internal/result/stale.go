package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Subject is what a result must be about in order to count.
type Subject struct {
	PluginSHA256, PluginSource string
	// Harness returns the digest of the code that judges a cell on a type of cluster.
	Harness func(cell matrix.Cell, clusterType string) string
	// Specs are the IDs of the whole suite.
	Specs []string
	// Optional returns the IDs of the specs that need something which the cell lacks. Nil means that none does.
	Optional func(cell matrix.Cell) []string
	// Subsets says, by a cell's ID, what a cell with a focus or a rehearsal runs.
	Subsets map[string]Subset
}

// Subject returns what the result is about.
func (r *Result) Subject() Subject {
	return Subject{
		PluginSHA256: r.PluginSHA256, PluginSource: r.PluginSource, Harness: func(matrix.Cell, string) string { return r.HarnessDigest },
		Subsets: map[string]Subset{r.Cell.ID(): {ManifestsSHA256: r.ManifestsSHA256}},
	}
}

// Subset is what a cell runs in place of the whole suite.
type Subset struct {
	Specs []string
	// ManifestsSHA256 identifies a rehearsal's manifests as they are now.
	ManifestsSHA256 string
}

// stale says why an attempt cannot show that the cell passes. It is empty if it can. Any edit to the cell's pins or
// known issues is enough for that, whereas it takes a change to what really ran to lift a failure.
func (s Subject) stale(cell matrix.Cell, r *Result, attempts []*Result) string {
	return cmp.Or(s.other(r), CellChange(r.Cell, cell), systemChange(cell, r), s.replaced(cell, r, attempts))
}

// systemChange names a program of an add-on that ran in the attempt, and that the matrix now pins otherwise.
func systemChange(cell matrix.Cell, r *Result) string {
	for _, system := range cell.Systems {
		for _, ran := range r.Components {
			if pin, ok := system.Programs[ran.Name]; ok && !providers.Matches(pin, ran.Version) && ran.Source != "local file" {
				return fmt.Sprintf("%s was %s and is now %s", ran.Name, ran.Version, pin)
			}
		}
	}
	return ""
}

// other says why an attempt is about another plugin, harness or manifests. It is empty if it is about these.
func (s Subject) other(r *Result) string {
	switch manifests := s.Subsets[r.Cell.ID()].ManifestsSHA256; {
	case r.PluginSHA256 == "":
		return "it does not record which plugin ran"
	case r.PluginSHA256 != s.PluginSHA256:
		return fmt.Sprintf("it tested plugin %.12s, not %.12s", r.PluginSHA256, s.PluginSHA256)
	case len(r.PluginArgs) > 0 || r.PluginRBAC != "":
		return "it ran the plugin with flags or permissions of its own"
	case len(r.ExtraValues()) > 0:
		return "it ran with Helm values of its own"
	case r.HarnessDigest != s.Harness(r.Cell, r.Cluster):
		return fmt.Sprintf("it came from harness %.12s, not %.12s", r.HarnessDigest, s.Harness(r.Cell, r.Cluster))
	case manifests != "" && r.ManifestsSHA256 != manifests:
		return fmt.Sprintf("it rehearsed manifests %.12s, not %.12s", r.ManifestsSHA256, manifests)
	default:
		return ""
	}
}

// incomplete says why a result does not cover all that its cell runs. It is empty if it does.
func (s Subject) incomplete(cell matrix.Cell, r *Result) (Gap, string) {
	switch {
	case r.Inconclusive != "" || r.Count(outcome.Inconclusive) > 0:
		return Unjudged, cmp.Or(r.Inconclusive, "it could not judge "+List(r.SpecsWith(outcome.Inconclusive)))
	case r.NotRun != "":
		return Unstarted, r.NotRun
	case r.Interrupted:
		return Interrupted, "the run did not finish"
	case r.Focus != cell.Focus && r.Focus == "":
		return Focused, fmt.Sprintf("it ran everything, not the cell's focus %q", cell.Focus)
	case r.Focus != cell.Focus:
		return Focused, fmt.Sprintf("it ran only %q", r.Focus)
	case !r.Judged():
		return Empty, "it judged no spec"
	}
	lacking := r.SpecsWith(outcome.NotRun)
	wanted := s.Specs
	if cell.Focus != "" || cell.Rehearsal != nil {
		wanted = s.Subsets[cell.ID()].Specs
	}
	for _, id := range wanted {
		if !slices.ContainsFunc(r.Specs, func(spec outcome.Spec) bool { return spec.ID == id }) {
			lacking = append(lacking, id)
		}
	}
	if len(lacking) > 0 {
		return Partial, "it did not run " + List(lacking)
	}
	if unsupported := r.SpecsWith(outcome.Unsupported); cell.Rehearsal != nil && len(unsupported) > 0 {
		return Partial, "the cell lacks what these Rollouts need: " + List(unsupported)
	}
	var optional []string
	if s.Optional != nil {
		optional = s.Optional(cell)
	}
	if skipped := slices.DeleteFunc(r.SpecsWith(outcome.Unsupported), func(id string) bool { return slices.Contains(optional, id) }); len(skipped) > 0 {
		return Partial, "it calls specs unsupported that this cell can run: " + List(skipped)
	}
	return "", ""
}

// CellChange says what the matrix now pins or declares otherwise than when the cell ran. It is empty if nothing.
func CellChange(ran, now matrix.Cell) string {
	before, after := pins(ran), pins(now)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	var changes []string
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] {
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", name, cmp.Or(before[name], "absent"), cmp.Or(after[name], "absent")))
		}
	}
	return strings.Join(changes, "; ")
}

// pins leaves out what cannot change a verdict, such as the wording of a reason.
func pins(cell matrix.Cell) map[string]string {
	pins := map[string]string{"the cell": cell.ID(), "etcd": cell.Etcd, "the node image": cell.Kubernetes.NodeImage}
	maps.Copy(pins, cell.Release.Programs)
	for _, chart := range append([]providers.Chart{cell.Rollouts.Chart}, cell.Release.Charts...) {
		pins["chart "+chart.Repo+"/"+chart.Name] = cmp.Or(chart.Version, providers.Latest)
	}
	if cell.Counterpart != nil {
		for name, version := range Pins(cell.Counterpart.Release) {
			pins[name+Earlier] = version
		}
	}
	for i, values := range cell.Values {
		pins[fmt.Sprintf("values file %d", i+1)] = fmt.Sprintf("%.12s for %s", values.SHA256, values.Chart)
	}
	for _, issue := range cell.KnownIssues {
		name := "known issue " + issue.Name()
		pins[name] = strings.TrimPrefix(pins[name]+", "+issue.Terms(), ", ")
	}
	return pins
}

// List names the first few.
func List(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
