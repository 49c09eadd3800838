package result

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/outcome"
)

// kindCluster is the Cluster of a result whose components came from charts.
const kindCluster = "kind"

// tested reports whether an ordinary attempt ran this plugin, or another build of its source. Neither the harness nor a
// rehearsal's manifests matter, so that no edit to those lifts a failure by the way.
func (s Subject) tested(r *Result) bool {
	return r.Ordinary() && (r.PluginSHA256 != "" && r.PluginSHA256 == s.PluginSHA256 || r.PluginSource != "" && r.PluginSource == s.PluginSource)
}

// fault says what an attempt shows to be wrong. It takes no result's word for a known issue.
func fault(cell matrix.Cell, r *Result) string {
	if failed := r.SpecsWith(outcome.Fail); len(failed) > 0 {
		return List(failed)
	}
	if core := r.specsWhere(func(spec outcome.Spec) bool {
		return slices.Contains(spec.Labels, outcome.CoreLabel) && (spec.Outcome == outcome.KnownIssue || spec.Outcome == outcome.Unsupported)
	}); len(core) > 0 && cell.Required {
		return "a core spec can be neither a known issue nor unsupported: " + List(core)
	}
	if undeclared := r.specsWhere(func(spec outcome.Spec) bool {
		return spec.Outcome == outcome.KnownIssue && !spec.Declared(cell.KnownIssues)
	}); len(undeclared) > 0 {
		return "no known issue of the matrix covers what failed in " + List(undeclared)
	}
	return ""
}

// repinned reports whether the matrix now pins another version of a component that ran in the attempt.
// A pin that is only spelt otherwise, or that the attempt's cluster type does not use, changes nothing that ran.
func repinned(cell matrix.Cell, r *Result) bool {
	if r.Cluster == kindCluster && imageName(cell.Kubernetes.NodeImage) != imageName(r.Cell.Kubernetes.NodeImage) {
		return true
	}
	if systemChange(cell, r) != "" {
		return true
	}
	before, now := versionsOn(r.Cluster, r.Cell), versionsOn(r.Cluster, cell)
	return slices.ContainsFunc(r.Components, func(ran Component) bool {
		pin, old := now[ran.Name], before[ran.Name]
		// An image can have a version of its own, and then the pin is only that of the fallback.
		unused := strings.HasPrefix(ran.Source, "image ") && !providers.Matches(old, ran.Version)
		return pin != "" && pin != old && !unused && !providers.Matches(pin, ran.Version)
	})
}

// versionsOn returns the cell's pins that a cluster type uses, by the name of their component.
func versionsOn(clusterType string, cell matrix.Cell) map[string]string {
	if clusterType == kindCluster {
		return Pins(providers.GatewayRelease{Charts: append([]providers.Chart{cell.Rollouts.Chart}, cell.Release.Charts...)})
	}
	versions := Pins(providers.GatewayRelease{Programs: cell.Release.Programs})
	versions["etcd"] = cell.Etcd
	return versions
}

// Pins returns the versions of a release's programs and charts, by the names that they have as components.
func Pins(release providers.GatewayRelease) map[string]string {
	pins := map[string]string{}
	maps.Copy(pins, release.Programs)
	for _, chart := range release.Charts {
		pins["chart "+chart.Name] = chart.Version
	}
	return pins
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
func (s Subject) replaced(cell matrix.Cell, r *Result, attempts []*Result) string {
	for _, newest := range slices.Backward(attempts) {
		if newest.Cluster != r.Cluster || !s.tested(newest) || !newest.Judged() || repinned(cell, newest) {
			continue
		}
		now := map[string]Component{}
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
func differ(a, b Component) bool {
	if a.SHA256 != "" && b.SHA256 != "" {
		return a.SHA256 != b.SHA256
	}
	return !providers.Matches(a.Version, b.Version) && !providers.Matches(b.Version, a.Version)
}
