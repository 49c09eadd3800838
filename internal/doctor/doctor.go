// Package doctor says why a canary will not work, from a cluster or from manifests. It changes nothing.
//
// Either source fills a snapshot, and the same checks then read only that. What a step does to a route is never worked
// out here: the plugin's own planner is asked.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/trueweight/trueweight/internal/manifest"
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
	// Migrate adds how each Rollout will behave differently from under the community plugin.
	Migrate bool
	// Complete says that the manifests are all there is, so that an object that they refer to and lack is an error.
	Complete bool
	// Progress is told of each list that is read from a cluster.
	Progress func(format string, args ...any)
}

type exam struct {
	Options
	Diagnosis
	*snapshot
	seen map[Finding]bool
	// names are those of the Rollout in hand and of its objects, in which otherwise equal findings may differ.
	names sets.Set[string]

	canaries   []*canary
	controller controller
	// images has the versions in which Deployments run each image, by the last part of its name.
	images      map[string][]string
	routes      map[routeTag][]*route
	gateways    map[types.NamespacedName]*gateway
	crowds      map[site]*crowd
	grants      sets.Set[grant]
	policies    map[routeTag][]policy
	syncers     map[claim][]*namedSyncer
	argoConfigs map[string][]ignored
	// needs are the rights that the plugin needs, in the order in which they came up.
	needs []right
}

func newExam(options Options, s *snapshot) *exam {
	return &exam{
		Options: options, snapshot: s, seen: map[Finding]bool{}, gateways: map[types.NamespacedName]*gateway{}, argoConfigs: map[string][]ignored{},
		Diagnosis: Diagnosis{Format: "trueweight-diagnosis", Version: 1, Rollouts: []string{}, Findings: []Finding{}},
	}
}

// Examine returns the findings in a cluster, gravest first. It checks Options.Plugin even if there is no cluster to connect to.
func Examine(ctx context.Context, connect func() (*rest.Config, error), options Options) Diagnosis {
	e := newExam(options, newSnapshot(true))
	api, err := dial(e, connect)
	if err != nil {
		e.add(Unchecked, "no-cluster", "cluster", err.Error(), "name a cluster that answers with --kubeconfig and --context, or manifests with -f")
		e.checkBinary(strings.Fields(e.Arch))
		return e.sorted()
	}
	api.fill(ctx)
	if e.Diagnosis.Complete = e.covers(manifest.Rollout, e.Namespace); e.serves(manifest.Rollout) {
		e.check()
	} else {
		e.checkController()
		e.add(Error, "kind-not-served", "cluster", "it does not serve Rollouts", "install Argo Rollouts with its CRDs")
	}
	api.checkRights(ctx)
	e.Diagnosis.Complete = e.Diagnosis.Complete && ctx.Err() == nil
	return e.sorted()
}

// ExamineFiles returns the findings in manifests, gravest first.
func ExamineFiles(objects manifest.Objects, options Options) Diagnosis {
	e := newExam(options, newSnapshot(false))
	e.whole = options.Complete
	for _, o := range objects {
		e.put(e.respelt(o))
	}
	e.findCanaries()
	e.findController()
	e.Diagnosis.Complete = true
	e.check()
	if !e.whole {
		e.add(Unchecked, "needs-cluster", "cluster", "manifests do not show whether the controller has loaded the plugin and may update routes, "+
			"whether gateways accept the routes, or which Services have endpoints", "run doctor without -f as well")
	}
	return e.sorted()
}

func (d Diagnosis) sorted() Diagnosis {
	slices.SortStableFunc(d.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity.rank(), b.Severity.rank()) })
	return d
}

func (e *exam) check() {
	e.checkController()
	if !e.Diagnosis.Complete {
		return
	}
	e.indexRoutes()
	for _, c := range e.canaries {
		e.checkCanary(c)
		c.forgetPlans()
	}
	if e.live && e.Rollout == "" {
		e.checkAbandonedRoutes()
	}
	place, elsewhere := cmp.Or(e.Namespace, "cluster"), "--namespace and --context"
	if !e.live {
		place, elsewhere = "manifests", "--namespace and -f"
	}
	switch {
	case len(e.Rollouts) > 0:
	case e.Rollout != "":
		e.add(Error, "no-rollouts", place, fmt.Sprintf("there is no Rollout named %q", e.Rollout), "check the name, "+elsewhere)
	default:
		e.add(Warning, "no-rollouts", place, "no Rollout uses the plugin",
			fmt.Sprintf("add %s under a Rollout's strategy.canary.trafficRouting.plugins, or check %s", config.PluginName, elsewhere))
	}
}

func (e *exam) checkCanary(c *canary) {
	e.names = sets.New(c.Name, c.Namespace, c.stable, c.next, c.config.Namespace)
	defer func() { e.names = nil }()
	if c.invalid != nil && c.stray != "" {
		e.add(Error, "config-invalid", c.object(), c.stray+" is no field of a Rollout, so the plugin never gets those settings",
			fmt.Sprintf("put them under the key %s in %s", config.PluginName, pluginsPath))
		return
	}
	e.checkSpec(c)
	if c.invalid != nil {
		e.add(Error, "config-invalid", c.object(), c.invalid.Error(), "correct strategy.canary as that says")
		return
	}
	for _, warning := range c.config.Warnings {
		e.add(Warning, "config-ignored", c.object(), warning, "correct or remove that key of the plugin's settings")
	}
	e.checkStepsOnRollouts(c)
	e.checkAbort(c)
	e.checkEmptyCanary(c)
	e.checkReferences(c)
	e.checkServicesAlike(c)
	e.findRoutes(c)
	e.checkOtherRoutes(c)
	for _, r := range c.routes {
		e.needs = append(e.needs, right{r.kind.Resource(), c.config.Namespace, r.name(), "get update"})
		if e.checkReferenceKinds(r.route) {
			r.gateways = e.checkParents(r.route)
			e.checkRules(c, r)
		}
	}
	e.checkSteps(c)
	for _, r := range c.usable() {
		e.checkChain(c, r)
		e.checkHopsAlike(c, r)
		e.checkDeclaredWeights(c, r)
		e.checkLargeWeights(c, r)
		e.checkIdleBackend(c, r)
		e.checkPolicies(c, r)
		e.checkPersistence(c, r)
		e.checkSyncers(c, r)
		for _, g := range r.gateways {
			e.checkStepsOnGateway(c, r, g)
			e.checkKong(c, r, g)
		}
	}
	var held []string
	if e.live && !c.partial {
		held = e.checkStanding(c)
	}
	if e.shown(c) {
		e.describe(c, held)
	}
	if e.Migrate {
		e.compare(c)
	}
}
