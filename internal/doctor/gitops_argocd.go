package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// application is Argo CD's.
type application struct {
	Metadata objectName `json:"metadata"`
	Spec     struct {
		Source      source   `json:"source"`
		Sources     []source `json:"sources"`
		Destination struct {
			Namespace string `json:"namespace"`
		} `json:"destination"`
		SyncPolicy struct {
			Automated struct {
				Enabled  *bool `json:"enabled"`
				SelfHeal bool  `json:"selfHeal"`
			} `json:"automated"`
		} `json:"syncPolicy"`
		IgnoreDifferences []ignored `json:"ignoreDifferences"`
	} `json:"spec"`
	Status struct {
		Resources  []objectName `json:"resources"`
		Controller string       `json:"controllerNamespace"`
	} `json:"status"`

	// global is what its Argo CD ignores for all Applications.
	global []ignored
	// parameters are those of an ApplicationSet's template, and patched is true if the set changes it in other ways too.
	parameters parameters
	patched    bool
}

type source struct {
	Path  string `json:"path"`
	Chart string `json:"chart"`
	Helm  struct {
		Release string `json:"releaseName"`
	} `json:"helm"`
}

// ignored are fields that Argo CD does not compare.
type ignored struct {
	objectName
	Expressions []string `json:"jqPathExpressions"`
	Pointers    []string `json:"jsonPointers"`
	Managers    []string `json:"managedFieldsManagers"`
}

// objectName names an object, or in a tool's settings is a pattern of names.
type objectName struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (e *exam) applications() (all []*namedSyncer) {
	for _, o := range e.byKind[applicationKind] {
		if a := decode[application](e, o); a != nil {
			a.global = e.ignoredForAll(a.home())
			place := "its spec"
			if owner := metav1.GetControllerOf(o); owner != nil && owner.Kind == applicationSetKind.Kind {
				place = "the template of ApplicationSet " + owner.Name
			}
			all = append(all, &namedSyncer{a, o.String(), place})
		}
	}
	return append(all, e.generated()...)
}

// home is the namespace of the Argo CD that runs it.
func (a application) home() string { return cmp.Or(a.Status.Controller, a.Metadata.Namespace) }

func (a application) claims() (claims []claim) {
	for _, o := range a.Status.Resources {
		claims = append(claims, routeClaim(o)...)
	}
	fill := a.parameters.fill
	namespace, weakest := fill(a.Spec.Destination.Namespace), itsNamespace
	if isTemplate(namespace) {
		namespace, weakest = "", perhaps
	}
	claims = append(claims, claim{itsName, namespace, fill(a.Metadata.Name)})
	for _, s := range append(slices.Clone(a.Spec.Sources), a.Spec.Source) {
		claims = append(claims, sourceClaims(namespace, fill(s.Path))...)
		claims = append(claims, claim{itsName, namespace, fill(s.Helm.Release)}, claim{itsSource, namespace, fill(s.Chart)})
		if s.Chart != "" {
			weakest = perhaps
		}
	}
	for _, ignored := range a.Spec.IgnoreDifferences {
		if strings.HasSuffix(ignored.Kind, "Route") {
			claims = append(claims, claim{itsName, namespace, fill(ignored.Name)})
		}
	}
	return append(claims, claim{weakest, namespace, ""})
}

func (a application) heals(*route) bool {
	return a.patched || a.Spec.SyncPolicy.Automated.SelfHeal && ptr.Deref(a.Spec.SyncPolicy.Automated.Enabled, true)
}

func (a application) vague() bool {
	return a.patched || slices.ContainsFunc(a.Spec.IgnoreDifferences, func(i ignored) bool {
		return isTemplate(a.parameters.fill(fmt.Sprint(i.Namespace, i.Name, i.Expressions)))
	})
}

func glob(pattern, value string) bool {
	matches, _ := path.Match(pattern, value)
	return matches
}

func (a application) compared(r *route, version []byte) []byte {
	// A variable that is still unknown most likely stands for the application's name, which the route has too.
	fill := func(text string) string { return variable.ReplaceAllLiteralString(a.parameters.fill(text), r.name()) }
	fits := func(wanted, value string) bool { return wanted == "" || fill(wanted) == value }
	for _, ignored := range slices.Concat(a.Spec.IgnoreDifferences, a.global) {
		if !glob(ignored.Group, r.whole.GroupVersionKind().Group) || !glob(ignored.Kind, string(r.kind)) ||
			!fits(ignored.Namespace, r.Metadata.Namespace) || !fits(ignored.Name, r.name()) {
			continue
		}
		version = withoutPointers(version, ignored.Pointers...)
		for _, expression := range ignored.Expressions {
			version = withoutExpression(version, fill(expression))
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
