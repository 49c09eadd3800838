package doctor

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/plugin/config"
)

var (
	applicationKind   = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	kustomizationKind = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
)

// syncer is an Argo CD Application or a Flux Kustomization.
type syncer interface {
	// applies returns the routes that its status lists, and the namespace that it applies manifests to.
	applies() (routes []routeTag, namespace string)
	// heals reports whether it undoes changes to the route at all.
	heals(r *route) bool
	// compared returns a version of the route, as JSON, without what it is told to ignore.
	compared(r *route, version []byte) []byte
	// recipe returns the lines that have it ignore the canary.
	recipe(c *canary, r *driven) string
}

type namedSyncer struct {
	syncer
	object string
}

// syncersOf returns the tools that apply a route. Manifests have no status to say so, and there the namespace must do.
func (e *exam) syncersOf(r *route) []namedSyncer {
	if e.syncers == nil {
		e.syncers = map[routeTag][]namedSyncer{}
		indexSyncers[application](e, applicationKind)
		indexSyncers[kustomization](e, kustomizationKind)
	}
	return slices.Concat(e.syncers[r.tag()], e.syncers[routeTag{namespace: r.Metadata.Namespace}])
}

func indexSyncers[T syncer](e *exam, kind schema.GroupKind) {
	for _, o := range e.byKind[kind] {
		s := decode[T](e, o)
		if s == nil {
			continue
		}
		tags, namespace := (*s).applies()
		if !e.live {
			tags = []routeTag{{namespace: namespace}}
		}
		for _, tag := range tags {
			e.syncers[tag] = append(e.syncers[tag], namedSyncer{*s, o.String()})
		}
	}
}

func routeTagOf(group, kind, namespace, name string) []routeTag {
	if manifest.GatewayAPI(kind).Group != group {
		return nil
	}
	return []routeTag{{kind: config.Kind(kind), namespace: namespace, name: name}}
}

// checkSyncers finds a tool that sees a difference between the route at rest and the route at one of the steps.
func (e *exam) checkSyncers(c *canary, r *driven) {
	for _, s := range e.syncersOf(r.route) {
		if len(r.versions) == 0 || !s.heals(r.route) {
			continue
		}
		seen := func(version *unstructured.Unstructured) (compared struct{ Spec any }) {
			whole, _ := version.MarshalJSON() // It came from JSON.
			_ = json.Unmarshal(s.compared(r.route, whole), &compared)
			return compared
		}
		atRest := seen(r.versions[0])
		i := slices.IndexFunc(r.versions, func(version *unstructured.Unstructured) bool { return !reflect.DeepEqual(seen(version), atRest) })
		if i < 0 {
			continue
		}
		e.record(Finding{
			Severity: Warning, Code: "sync-resets-route", Object: s.object,
			Problem: fmt.Sprintf("it heals %s, so it will undo what %s does there from %s on", r.object(), c.object(), c.stepName(c.steps[i].Index)),
			Remedy:  "add these lines to its spec, unless the tool's own settings already ignore those fields everywhere",
			Lines:   s.recipe(c, r),
		})
	}
}
