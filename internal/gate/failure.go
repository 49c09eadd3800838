package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// Failure is an attempt whose failure stands.
type Failure struct {
	*result.Result
	// Reason names the specs.
	Reason string
}

// Attempts returns the cell's results that the matrix does not set aside, oldest first.
func Attempts(m *matrix.Matrix, cell matrix.Cell, results []*result.Result) []*result.Result {
	id := cell.ID()
	attempts := slices.DeleteFunc(slices.Clone(results), func(r *result.Result) bool { return r.Cell.ID() != id || m.IsSetAside(r.Attempt()) })
	slices.SortStableFunc(attempts, func(a, b *result.Result) int { return a.Started.Compare(b.Started) })
	return attempts
}

// Failures returns those of a cell's Attempts whose failure stands: neither the plugin, nor the harness, nor a component
// that ran in them has changed. It does not matter whether they were whole, or what came after.
func (s Subject) Failures(cell matrix.Cell, attempts []*result.Result) []Failure {
	var failures []Failure
	for _, r := range attempts {
		if reason := fault(cell, r); reason != "" && s.other(r) == "" && !repinned(cell, r) && s.replaced(cell, r, attempts) == "" {
			failures = append(failures, Failure{r, reason})
		}
	}
	return failures
}

// fault says what an attempt shows to be wrong. It takes no result's word for a known issue.
func fault(cell matrix.Cell, r *result.Result) string {
	if failed := r.SpecsWith(result.Fail); len(failed) > 0 {
		return list(failed)
	}
	if core := specsWhere(r, func(spec result.Spec) bool {
		return slices.Contains(spec.Labels, result.CoreLabel) && (spec.Outcome == result.KnownIssue || spec.Outcome == result.Unsupported)
	}); len(core) > 0 && cell.Required {
		return "a core spec can be neither a known issue nor unsupported: " + list(core)
	}
	if undeclared := specsWhere(r, func(spec result.Spec) bool {
		return spec.Outcome == result.KnownIssue && !spec.Declared(cell)
	}); len(undeclared) > 0 {
		return "no known issue of the matrix covers what failed in " + list(undeclared)
	}
	return ""
}

// repinned reports whether the matrix now pins another version of a component that ran in the attempt.
// A pin that is only spelt otherwise, or that the attempt's cluster type does not use, changes nothing that ran.
func repinned(cell matrix.Cell, r *result.Result) bool {
	if r.Cluster == cluster.Kind && imageName(cell.Kubernetes.NodeImage) != imageName(r.Cell.Kubernetes.NodeImage) {
		return true
	}
	if systemChange(cell, r) != "" {
		return true
	}
	before, now := versionsOn(r.Cluster, r.Cell), versionsOn(r.Cluster, cell)
	return slices.ContainsFunc(r.Components, func(ran result.Component) bool {
		pin, old := now[ran.Name], before[ran.Name]
		// An image can have a version of its own, and then the pin is only that of the fallback.
		unused := strings.HasPrefix(ran.Source, "image ") && !matrix.Matches(old, ran.Version)
		return pin != "" && pin != old && !unused && !matrix.Matches(pin, ran.Version)
	})
}

// versionsOn returns the cell's pins that a cluster type uses, by the name of their component.
func versionsOn(clusterType string, cell matrix.Cell) map[string]string {
	versions := map[string]string{}
	if clusterType == cluster.Kind {
		for _, chart := range append([]matrix.Chart{cell.Rollouts.Chart}, cell.Release.Charts...) {
			versions["chart "+chart.Name] = chart.Version
		}
		return versions
	}
	maps.Copy(versions, cell.Release.Programs)
	versions["etcd"] = cell.Etcd
	return versions
}

// imageName gives kindest/node and docker.io/kindest/node one spelling.
func imageName(image string) string {
	if reference, err := name.ParseReference(image); err == nil {
		return reference.Name()
	}
	return image
}

// replaced says which component was another in the newest attempt that judged anything on the same cluster type.
// That finds what no pin shows, such as a local program that was built again, or a new release under latest.
func (s Subject) replaced(cell matrix.Cell, r *result.Result, attempts []*result.Result) string {
	for _, newest := range slices.Backward(attempts) {
		if newest.Cluster != r.Cluster || s.other(newest) != "" || !newest.Judged() || repinned(cell, newest) {
			continue
		}
		now := map[string]result.Component{}
		for _, component := range newest.Components {
			now[component.Name] = component
		}
		for _, ran := range r.Components {
			if other, ok := now[ran.Name]; ok && differ(ran, other) {
				return fmt.Sprintf("attempt %s ran another build of %s", newest.Attempt(), ran.Name)
			}
		}
		break
	}
	return ""
}

// differ goes by content where both have a digest, since a version can be spelt in several ways.
func differ(a, b result.Component) bool {
	if a.SHA256 != "" && b.SHA256 != "" {
		return a.SHA256 != b.SHA256
	}
	return !matrix.Matches(a.Version, b.Version) && !matrix.Matches(b.Version, a.Version)
}
