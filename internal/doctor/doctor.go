// Package doctor reads a cluster and says why a canary will not work there. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/plugin/config"
)

// Options narrow an examination. All may be empty.
type Options struct {
	// Namespace and Rollout choose the Rollouts.
	Namespace, Rollout string
	// ControllerNamespace is where the Rollouts controller runs.
	ControllerNamespace string
	// Plugin is a local copy of the binary that the controller is given.
	Plugin string
	// Arch is the architecture that it must run on, in place of the nodes'.
	Arch string
}

type exam struct {
	Options
	Diagnosis
	client *kube.Client
	// served has the version in which the cluster prefers to serve each kind.
	served      map[schema.GroupKind]schema.GroupVersionKind
	deployments []appsv1.Deployment
	controller  controller
	// Many Rollouts share these, so each is read once.
	gateways map[client.ObjectKey]*gateway
	policies map[string][]policy
}

// Examine returns the findings, gravest first. It checks Options.Plugin even if there is no cluster to connect to.
func Examine(ctx context.Context, connect func() (*rest.Config, error), options Options) Diagnosis {
	e := &exam{
		Options:   options,
		Diagnosis: Diagnosis{Format: "trueweight-diagnosis", Version: 1, Rollouts: []string{}, Findings: []Finding{}},
		gateways:  map[client.ObjectKey]*gateway{}, policies: map[string][]policy{},
	}
	if err := e.connect(connect); err != nil {
		e.add(Unchecked, "no-cluster", "cluster", err.Error(), "name a cluster that answers with --kubeconfig and --context")
		e.checkBinary(strings.Fields(e.Arch))
	} else {
		e.checkController(ctx)
		e.checkRollouts(ctx)
	}
	slices.SortStableFunc(e.Findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
	return e.Diagnosis
}

// canary is a Rollout that uses the plugin, and its settings.
type canary struct {
	*rolloutsv1.Rollout
	strategy *rolloutsv1.CanaryStrategy
	config   config.Config
}

func (c canary) object() string { return fmt.Sprintf("Rollout %s/%s", c.Namespace, c.Name) }

func (e *exam) checkRollouts(ctx context.Context) {
	if _, ok := e.served[schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}]; !ok {
		e.Complete = true
		e.add(Error, "kind-not-served", "cluster", "it does not serve Rollouts", "install Argo Rollouts with its CRDs")
		return
	}
	var rollouts rolloutsv1.RolloutList
	if err := e.client.List(ctx, &rollouts, client.InNamespace(e.Namespace)); err != nil {
		e.add(Unchecked, "unreadable", "Rollouts", err.Error(), "name a namespace that you may read with --namespace")
		return
	}
	for i := range rollouts.Items {
		if ro := &rollouts.Items[i]; ro.Name == e.Rollout || (e.Rollout == "" && meansThePlugin(ro)) {
			e.Rollouts = append(e.Rollouts, ro.Namespace+"/"+ro.Name)
			e.checkRollout(ctx, ro)
		}
	}
	e.Complete = ctx.Err() == nil
	switch place := cmp.Or(e.Namespace, "cluster"); {
	case len(e.Rollouts) > 0:
	case e.Rollout != "":
		e.add(Error, "no-rollouts", place, fmt.Sprintf("it has no Rollout named %q", e.Rollout), "check the name, --namespace and --context")
	default:
		e.add(Warning, "no-rollouts", place, "no Rollout in it uses the plugin",
			fmt.Sprintf("add %s under a Rollout's strategy.canary.trafficRouting.plugins, or check --namespace and --context", config.PluginName))
	}
}

func meansThePlugin(ro *rolloutsv1.Rollout) bool {
	if strategy := ro.Spec.Strategy.Canary; strategy != nil && strategy.TrafficRouting != nil {
		for name := range strategy.TrafficRouting.Plugins {
			if resemblesThePlugin(name) {
				return true
			}
		}
	}
	return false
}

func resemblesThePlugin(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "gateway") || strings.Contains(text, "trueweight")
}

func (e *exam) checkRollout(ctx context.Context, ro *rolloutsv1.Rollout) {
	cfg, err := config.FromRollout(ro)
	c := canary{ro, ro.Spec.Strategy.Canary, cfg}
	if err != nil {
		e.add(Error, "config-invalid", c.object(), err.Error(), "correct strategy.canary as that says")
		return
	}
	for _, warning := range cfg.Warnings {
		e.add(Warning, "config-ignored", c.object(), warning, "correct or remove that key of the plugin's settings")
	}
	e.checkStepsOnRollouts(c)
	e.checkAbort(c)
	backends := e.readBackends(ctx, c)
	routes := e.readRoutes(ctx, c)
	for _, r := range routes {
		e.checkAccess(ctx, c.config.Namespace, r.kind.Resource(), r.Metadata.Name, "get", "update")
		gateways := e.checkParents(ctx, r)
		if !e.checkRules(c, r) {
			continue
		}
		e.checkIdleBackend(c, r, backends, gateways)
		e.checkPolicies(ctx, c, r)
		for _, g := range gateways {
			e.checkStepsOnGateway(ctx, c, r, g)
			e.checkKong(c, g)
		}
	}
	e.checkStepsHaveRoutes(c, routes)
}
