package doctor

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/manifest"
)

const argoConfigMap = "argocd-cm"

// argoNamespaces returns where the Argo CDs run that heal a route.
func (e *exam) argoNamespaces() []string {
	namespaces := sets.New[string]()
	for _, o := range e.byKind[applicationKind] {
		if a, err := manifest.Decode[application](o); err == nil && a.heals(nil) && slices.ContainsFunc(a.claims(), func(c claim) bool { return c.evidence == listed }) {
			namespaces.Insert(a.home())
		}
	}
	return sets.List(namespaces)
}

// ignoredForAll returns what a namespace's argocd-cm ignores for all Applications. In manifests one elsewhere will do, since
// Applications may be in any namespace.
func (e *exam) ignoredForAll(namespace string) []ignored {
	if !e.live && !e.has(address{configMapKind, namespace, argoConfigMap}) {
		namespace = e.someNamespace[address{kind: configMapKind, name: argoConfigMap}]
	}
	if _, read := e.argoConfigs[namespace]; !read {
		configMap, _ := find[corev1.ConfigMap](e, configMapKind, namespace, argoConfigMap)
		e.argoConfigs[namespace] = readIgnored(ptr.Deref(configMap, corev1.ConfigMap{}).Data)
	}
	return e.argoConfigs[namespace]
}

// readIgnored takes both forms: a key for each kind, and the older one that holds all kinds. What is not valid ignores nothing.
func readIgnored(data map[string]string) (all []ignored) {
	add := func(kind, separator, text string) {
		var entry ignored
		if yaml.Unmarshal([]byte(text), &entry) != nil {
			return
		}
		if entry.Group, entry.Kind, _ = strings.Cut(kind, separator); kind == "all" {
			entry.Group, entry.Kind = "*", "*"
		}
		all = append(all, entry)
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if kind, ok := strings.CutPrefix(key, "resource.customizations.ignoreDifferences."); ok {
			add(kind, "_", data[key])
		}
	}
	var byKind map[string]struct {
		Ignored string `json:"ignoreDifferences"`
	}
	if yaml.Unmarshal([]byte(data["resource.customizations"]), &byKind) == nil {
		for _, kind := range slices.Sorted(maps.Keys(byKind)) {
			add(kind, "/", byKind[kind].Ignored)
		}
	}
	return all
}
