package manifest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trueweight/trueweight/plugin/config"
)

// MeansThePlugin reports whether a Rollout is meant to use the plugin, even if its name is misspelt or in the wrong place.
func (o Object) MeansThePlugin() bool {
	strategy, _, _ := unstructured.NestedMap(o.Object, "spec", "strategy")
	plugins, _, _ := unstructured.NestedMap(strategy, "canary", "trafficRouting", "plugins")
	text, _ := json.Marshal(strategy) // It was decoded from JSON.
	return slices.ContainsFunc(slices.Collect(maps.Keys(plugins)), ResemblesThePlugin) || strings.Contains(string(text), config.PluginName)
}

// ResemblesThePlugin reports whether a name or an address is probably the plugin's.
func ResemblesThePlugin(text string) bool {
	const typos = 3
	text = strings.ToLower(text)
	return strings.Contains(text, "gateway") || strings.Contains(text, "trueweight") ||
		len(text) <= len(config.PluginName)+typos && levenshtein.ComputeDistance(text, strings.ToLower(config.PluginName)) <= typos
}
