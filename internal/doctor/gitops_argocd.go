package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// application is Argo CD's.
type application struct {
	Spec struct {
		Destination struct {
			Namespace string `json:"namespace"`
		} `json:"destination"`
		SyncPolicy struct {
			Automated struct {
				Enabled  *bool `json:"enabled"`
				SelfHeal bool  `json:"selfHeal"`
			} `json:"automated"`
		} `json:"syncPolicy"`
		IgnoreDifferences []struct {
			objectName
			Expressions []string `json:"jqPathExpressions"`
			Pointers    []string `json:"jsonPointers"`
			Managers    []string `json:"managedFieldsManagers"`
		} `json:"ignoreDifferences"`
	} `json:"spec"`
	Status struct {
		Resources []objectName `json:"resources"`
	} `json:"status"`
}

// objectName names an object, or in a tool's settings is a pattern of names.
type objectName struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (a application) applies() (routes []routeTag, namespace string) {
	for _, o := range a.Status.Resources {
		routes = append(routes, routeTagOf(o.Group, o.Kind, o.Namespace, o.Name)...)
	}
	return routes, a.Spec.Destination.Namespace
}

func (a application) heals(*route) bool {
	return a.Spec.SyncPolicy.Automated.SelfHeal && ptr.Deref(a.Spec.SyncPolicy.Automated.Enabled, true)
}

func (a application) compared(r *route, version []byte) []byte {
	glob := func(pattern, value string) bool { matches, _ := path.Match(pattern, value); return matches }
	fits := func(wanted, value string) bool { return wanted == "" || wanted == value }
	for _, ignored := range a.Spec.IgnoreDifferences {
		if !glob(ignored.Group, r.whole.GroupVersionKind().Group) || !glob(ignored.Kind, string(r.kind)) ||
			!fits(ignored.Namespace, r.Metadata.Namespace) || !fits(ignored.Name, r.name()) {
			continue
		}
		version = withoutPointers(version, ignored.Pointers...)
		for _, expression := range ignored.Expressions {
			version = withoutExpression(version, expression)
		}
		// The rules are one field, and the plugin's field manager has all of it.
		if slices.Contains(ignored.Managers, "gatewayAPI") {
			version = withoutPointers(version, "/spec/rules")
		}
	}
	return version
}

// withoutExpression does as Argo CD does, which drops an expression that fails or that takes more than a second.
func withoutExpression(version []byte, expression string) []byte {
	var object any
	query, err := gojq.Parse("del(" + expression + ")")
	if err != nil || json.Unmarshal(version, &object) != nil {
		return version
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	left, _ := query.RunWithContext(ctx, object).Next()
	if fields, ok := left.(map[string]any); ok {
		version, _ = json.Marshal(fields) // They came from JSON.
	}
	return version
}

func (application) recipe(c *canary, r *driven) string {
	const backend = ".spec.rules[].backendRefs[]? | select(.name == %q)"
	expressions := []string{fmt.Sprintf(backend+" | .weight", c.stable), fmt.Sprintf(backend, c.next)}
	added := func(name string) {
		expressions = append(expressions, fmt.Sprintf(`.spec.rules[] | select(.name // "" | test(%q))`, "^"+regexp.QuoteMeta(name)+"(-[0-9]+)?$"))
	}
	for _, managed := range c.strategy.TrafficRouting.ManagedRoutes {
		added(managed.Name)
	}
	if r.takesPins(c) {
		added(config.StickyRuleName)
		if c.config.Sticky.Cookie != nil {
			expressions = append(expressions, fmt.Sprintf(backend+" | .filters", c.stable))
		}
	}
	if slices.ContainsFunc(c.steps, func(step plugin.Step) bool { return len(step.Experiments) > 0 }) {
		expressions = append(expressions, fmt.Sprintf(".spec.rules[] | select(any(.backendRefs[]?; .name == %q)) | .backendRefs[] | select(.name != %[1]q)", c.stable))
	}
	lines := fmt.Sprintf("syncPolicy:\n  syncOptions: [ApplyOutOfSyncOnly=true]\nignoreDifferences:\n  - group: %s\n    kind: %s\n    name: %q\n    jqPathExpressions:\n",
		r.whole.GroupVersionKind().Group, r.kind, r.name())
	for _, expression := range expressions {
		lines += "      - '" + strings.ReplaceAll(expression, "'", "''") + "'\n"
	}
	return lines
}
