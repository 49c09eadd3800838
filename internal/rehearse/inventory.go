package rehearse

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/suites/framework"
)

type key = types.NamespacedName

// Inventory is a user's manifests, sorted by what a rehearsal does with them.
type Inventory struct {
	// Rollouts are those that are meant to use the plugin.
	Rollouts []Rollout

	objects    manifest.Objects
	services   map[key]*corev1.Service
	templates  map[key]corev1.PodTemplateSpec
	gateways   map[key]*gatewayv1.Gateway
	namespaces manifest.Namespaces
	routes     []*sourceRoute
	policies   manifest.Objects
}

// Rollout is a Rollout as its user wrote it.
type Rollout struct {
	*rolloutsv1.Rollout
	// Source is where it was written.
	Source string

	config    config.Config
	configErr error
}

// sourceRoute is a route as its user wrote it.
type sourceRoute struct {
	*gatewayv1.HTTPRoute
	kind framework.Kind
	// lost has the paths of the fields that this release does not know.
	lost []string
	// claimed is set if the config of any Rollout selects the route.
	claimed bool
}

var deployment = schema.GroupKind{Group: "apps", Kind: "Deployment"}

// NewInventory sorts the objects. It is an error if one that a rehearsal needs is malformed.
func NewInventory(objects manifest.Objects) (*Inventory, error) {
	inv := &Inventory{
		objects: objects, services: map[key]*corev1.Service{}, templates: map[key]corev1.PodTemplateSpec{},
		gateways: map[key]*gatewayv1.Gateway{}, namespaces: manifest.Namespaces{},
	}
	var errs []error
	for _, object := range objects {
		errs = append(errs, inv.add(object))
	}
	for _, route := range inv.routes {
		route.claimed = slices.ContainsFunc(inv.Rollouts, func(r Rollout) bool { _, selected := r.selects(route); return selected })
	}
	return inv, errors.Join(errs...)
}

func (inv *Inventory) add(object manifest.Object) (err error) {
	id := key{Namespace: object.GetNamespace(), Name: object.GetName()}
	switch kind := object.GroupKind(); {
	case kind == manifest.Rollout:
		rollout, err := manifest.Decode[rolloutsv1.Rollout](object)
		if err == nil && object.MeansThePlugin() {
			cfg, err := config.FromRollout(rollout)
			if !usesPlugin(rollout) {
				err = fmt.Errorf("its settings are not under strategy.canary.trafficRouting.plugins as %q: correct the key", config.PluginName)
			}
			inv.Rollouts = append(inv.Rollouts, Rollout{rollout, object.Source, cfg, err})
		}
		return err
	case kind == manifest.Service:
		inv.services[id], err = manifest.Decode[corev1.Service](object)
	case kind == manifest.GatewayAPI("Gateway"):
		inv.gateways[id], err = manifest.Decode[gatewayv1.Gateway](object)
	case kind == schema.GroupKind{Kind: "Namespace"}:
		inv.namespaces[id.Name] = object.GetLabels()
	case kind == deployment:
		// One that is malformed matters only to a Rollout that refers to it, which then does without.
		if workload, err := manifest.Decode[appsv1.Deployment](object); err == nil {
			inv.templates[id] = workload.Spec.Template
		}
	case isRoute(kind):
		route, lost, err := framework.DecodeRoute(object.Unstructured)
		if err != nil {
			return fmt.Errorf("%s: %w", object.Source, err)
		}
		inv.routes = append(inv.routes, &sourceRoute{HTTPRoute: route, kind: framework.Kind(kind.Kind), lost: lost})
	case isPolicy(kind):
		inv.policies = append(inv.policies, object)
	}
	return err
}

func isRoute(kind schema.GroupKind) bool {
	return kind.Group == gatewayv1.GroupName && slices.Contains(config.Kinds(), config.Kind(kind.Kind))
}

func usesPlugin(rollout *rolloutsv1.Rollout) bool {
	canary := rollout.Spec.Strategy.Canary
	if canary == nil || canary.TrafficRouting == nil {
		return false
	}
	_, uses := canary.TrafficRouting.Plugins[config.PluginName]
	return uses
}

// selects returns the Rollout's settings for a route, if its config names or selects the route.
func (r Rollout) selects(route *sourceRoute) (config.Route, bool) {
	settings, chosen := r.config.Chooses(config.Kind(route.kind), route.Name, route.Labels)
	return settings, chosen && route.Namespace == r.config.Namespace
}

// LeftOut has a line for each kind of which some objects are in none of the plans.
func (inv *Inventory) LeftOut(plans []*Plan) []string {
	used := map[string]bool{}
	for _, plan := range plans {
		maps.Copy(used, plan.used)
	}
	byKind := map[string][]string{}
	for _, object := range inv.objects {
		if kind, name := object.GetKind(), object.String(); !used[name] && kind != "Namespace" {
			byKind[kind] = append(byKind[kind], strings.TrimPrefix(name, kind+" "))
		}
	}
	var lines []string
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		lines = append(lines, kind+" "+strings.Join(byKind[kind], ", "))
	}
	return lines
}
