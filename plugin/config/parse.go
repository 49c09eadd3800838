package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	declared = "declared"
	onDemand = "onDemand"

	maxConfigBytes = 256 << 10
	maxWeightScale = 65535
	maxDuration    = time.Hour
	// A rule at rest has a weight of 100, and the Gateway API allows a million.
	lowestMaxWeight, highestMaxWeight = 100, 1_000_000
)

//nolint:staticcheck,revive // Users search for this capitalised phrase.
var errNoRoutes = errors.New("No routes configured. Set httpRoute, httpRoutes or httpRouteSelector, " +
	"or the same keys for grpcRoute, tcpRoute, tlsRoute or udpRoute")

// Parse reads the plugin's JSON settings for a Rollout in the given namespace.
// With an error it still returns every setting that was valid, so that an abort can reach the routes.
func Parse(raw []byte, namespace string) (Config, error) {
	if len(raw) > maxConfigBytes {
		return Config{}, fmt.Errorf("the plugin config has %d bytes, and the limit is %d: choose routes with a selector", len(raw), maxConfigBytes)
	}
	var (
		d            decoder
		cfg          = Config{VerifyWeight: true, PromotionTimeout: defaultPromotionTimeout}
		disableLabel bool
		backend      string
		byKind       = map[Kind]*routeKeys{}
	)
	keys := fields{
		"namespace":              text(&cfg.Namespace, validation.IsDNS1123Label),
		"ruleName":               names(&cfg.RuleNames),
		"disableInProgressLabel": boolean(&disableLabel),
		"inProgressLabelKey":     text(&cfg.LabelKey, validation.IsQualifiedName),
		"inProgressLabelValue":   text(&cfg.LabelValue, validation.IsValidLabelValue),
		"canaryBackend":          choice(&backend, map[string]string{declared: declared, onDemand: onDemand}),
		"sticky":                 d.sticky(&cfg.Sticky),
		"weightScale":            integer(&cfg.WeightScale, 1, maxWeightScale),
		"maxWeight":              integer(&cfg.MaxWeight, lowestMaxWeight, highestMaxWeight),
		"allowMirror":            boolean(&cfg.AllowMirror),
		"allowNamedRuleCopies":   boolean(&cfg.AllowNamedRuleCopies),
		"verifyWeight":           boolean(&cfg.VerifyWeight),
		"propagationDelay":       optional(&cfg.PropagationDelay, func(into *time.Duration) field { return duration(into, maxDuration) }),
		"promotionTimeout":       duration(&cfg.PromotionTimeout, maxDuration),
		"configMap":              func(json.RawMessage) error { return nil }, // Retired, but still in users' manifests.
	}
	for _, kind := range Kinds() {
		byKind[kind] = d.addRouteKeys(keys, kind)
	}
	if len(raw) > 0 {
		if err := d.object("", raw, keys); err != nil {
			return Config{}, fmt.Errorf("the plugin config %w", err)
		}
	}

	cfg.OnDemand, cfg.Declared = backend == onDemand, backend == declared
	cfg.Namespace = cmp.Or(cfg.Namespace, namespace)
	cfg.LabelKey, cfg.LabelValue = cmp.Or(cfg.LabelKey, DefaultLabelKey), cmp.Or(cfg.LabelValue, DefaultLabelValue)
	if disableLabel {
		cfg.LabelKey, cfg.LabelValue = "", ""
	}
	for _, kind := range Kinds() {
		byKind[kind].addTo(&cfg, kind)
	}
	cfg.Warnings = d.warnings
	if len(cfg.Routes)+len(cfg.Selectors) == 0 && len(d.errs) == 0 {
		// A misspelt key is the likeliest cause.
		return cfg, fmt.Errorf("%w%s", errNoRoutes, strings.Join(append([]string{""}, d.warnings...), "; "))
	}
	if slices.Contains(d.failed, "namespace") {
		// Routes of the same name in the default namespace are someone else's.
		cfg.Routes, cfg.Selectors = nil, nil
	}
	return cfg, utilerrors.Reduce(utilerrors.NewAggregate(d.errs))
}

// routeKeys collects the three keys that choose routes of one kind.
type routeKeys struct {
	list     []Route
	single   string
	selector *Selector
}

func (d *decoder) addRouteKeys(keys fields, kind Kind) *routeKeys {
	k := &routeKeys{}
	keys[kind.Key()] = text(&k.single, validation.IsDNS1123Subdomain)
	keys[kind.Key()+"s"] = func(raw json.RawMessage) error {
		var entries []json.RawMessage
		if json.Unmarshal(raw, &entries) != nil {
			return errors.New("must be a list, such as [{name: my-route}]")
		}
		for i, entry := range entries {
			if route, ok := d.listEntry(fmt.Sprintf("%ss[%d]", kind.Key(), i), entry); ok {
				k.list = append(k.list, route)
			}
		}
		return nil
	}
	keys[kind.Key()+"Selector"] = func(raw json.RawMessage) error {
		var spec metav1.LabelSelector
		known := len(d.errs)
		err := d.object(kind.Key()+"Selector.", raw, fields{
			"matchLabels":      value(&spec.MatchLabels, "a map of strings (quote values such as true)"),
			"matchExpressions": value(&spec.MatchExpressions, "a list of key, operator and values"),
		})
		if err != nil || len(d.errs) > known {
			return err // Half a selector would choose too many routes.
		}
		selector, err := metav1.LabelSelectorAsSelector(&spec)
		if err != nil {
			return fmt.Errorf("is not a valid label selector: %w", err)
		}
		k.selector = &Selector{Kind: kind, Labels: selector}
		return nil
	}
	return k
}

func (d *decoder) listEntry(path string, raw json.RawMessage) (route Route, ok bool) {
	known := len(d.errs)
	err := d.object(path+".", raw, fields{
		"name":            text(&route.Name, validation.IsDNS1123Subdomain),
		"useHeaderRoutes": boolean(&route.HeaderRoutes),
		"ruleName":        names(&route.RuleNames),
	})
	if err == nil && route.Name == "" && len(d.errs) == known {
		err = errors.New("needs a name")
	}
	if err != nil {
		d.fail(path, err)
	}
	return route, route.Name != ""
}

func (k *routeKeys) addTo(cfg *Config, kind Kind) {
	if k.single != "" {
		k.list = append(k.list, Route{Name: k.single, HeaderRoutes: true})
	}
	position := map[string]int{}
	for _, route := range k.list {
		route.Kind, route.HeaderRoutes = kind, route.HeaderRoutes && kind.HasHeaders()
		if len(route.RuleNames) == 0 {
			route.RuleNames = cfg.RuleNames
		}
		i, seen := position[route.Name]
		if !seen {
			position[route.Name] = len(cfg.Routes)
			cfg.Routes = append(cfg.Routes, route)
			continue
		}
		first := &cfg.Routes[i]
		first.HeaderRoutes = first.HeaderRoutes || route.HeaderRoutes
		// An entry that confines the plugin is never widened to every rule by a second one.
		first.RuleNames = slices.Compact(slices.Sorted(slices.Values(slices.Concat(first.RuleNames, route.RuleNames))))
	}
	if k.selector != nil {
		cfg.Selectors = append(cfg.Selectors, *k.selector)
	}
}
