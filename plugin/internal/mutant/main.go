// Command mutant is the plugin with deliberate faults, to show that the suite catches them. It is never shipped.
// hack/mutants builds and runs it.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"

	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/router"
)

// assignments is set by the linker to a list such as "canary:weight-off,abort:abort-ignored". Each mutation acts
// only in the namespace of its spec, so one cluster can try many. With none, this is the real plugin.
var assignments string

const callTimeout, slowCall = 20 * time.Second, 25 * time.Second

func main() {
	log := hclog.New(&hclog.LoggerOptions{Output: os.Stderr, DisableTime: true})
	// The follower is off, since it would repair the faults.
	m, err := newMutant(router.New(context.Background(), router.Options{
		Log: log, Config: kube.DefaultConfig, Limit: kube.Limit{QPS: -1}, CallTimeout: callTimeout,
	}))
	if err != nil {
		log.Error(err.Error())
		os.Exit(2)
	}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: goplugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "ARGO_ROLLOUTS_RPC_PLUGIN", MagicCookieValue: "trafficrouter"},
		Plugins:         goplugin.PluginSet{"RpcTrafficRouterPlugin": &rpc.RpcTrafficRouterPlugin{Impl: m}},
		Logger:          log,
	})
}

// mutant passes each call to the real plugin, as far as the Rollout's mutation lets it.
type mutant struct {
	rpc.TrafficRouterPlugin
	routes routes
	bySpec map[string]mutation
	// heldUp has the namespaces in which a call has been slow.
	heldUp sync.Map
}

func newMutant(sound rpc.TrafficRouterPlugin) (*mutant, error) {
	routes, err := connect()
	if err != nil {
		return nil, err
	}
	m := &mutant{TrafficRouterPlugin: sound, routes: routes, bySpec: map[string]mutation{}}
	for _, assignment := range strings.FieldsFunc(assignments, func(r rune) bool { return r == ',' }) {
		spec, name, _ := strings.Cut(assignment, ":")
		var known bool
		if m.bySpec[spec], known = mutations[name]; !known {
			return nil, fmt.Errorf("no mutation is named %q", name)
		}
	}
	return m, nil
}

// of finds a Rollout's mutation by its namespace, which the fixture names tw-SPEC-SUFFIX. It is here that a slow one waits.
func (m *mutant) of(ro *v1alpha1.Rollout) mutation {
	name := strings.TrimPrefix(ro.Namespace, "tw-")
	mutation := m.bySpec[name[:max(0, strings.LastIndex(name, "-"))]]
	if mutation.slow != nil && mutation.slow(ro) {
		if _, again := m.heldUp.LoadOrStore(ro.Namespace, true); !again {
			time.Sleep(slowCall)
		}
	}
	return mutation
}

func (m *mutant) meddle(meddle meddling, ro *v1alpha1.Rollout, weight int32) types.RpcError {
	if meddle == nil {
		return types.RpcError{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	if err := meddle(ctx, m.routes, ro, weight); err != nil {
		return types.RpcError{ErrorString: err.Error()}
	}
	return types.RpcError{}
}

func (m *mutant) SetWeight(ro *v1alpha1.Rollout, weight int32, others []v1alpha1.WeightDestination) types.RpcError {
	mutation := m.of(ro)
	if err := m.meddle(mutation.before, ro, weight); err.HasError() || mutation.feigns(ro) {
		return err
	}
	if err := m.TrafficRouterPlugin.SetWeight(mutation.shown(ro), mutation.skewed(weight), others); err.HasError() {
		return err
	}
	return m.meddle(mutation.after, ro, weight)
}

func (m *mutant) VerifyWeight(ro *v1alpha1.Rollout, weight int32, others []v1alpha1.WeightDestination) (types.RpcVerified, types.RpcError) {
	mutation := m.of(ro)
	if mutation.feigns(ro) || mutation.unverified {
		return types.Verified, types.RpcError{}
	}
	return m.TrafficRouterPlugin.VerifyWeight(mutation.shown(ro), mutation.skewed(weight), others)
}

func (m *mutant) SetHeaderRoute(ro *v1alpha1.Rollout, step *v1alpha1.SetHeaderRoute) types.RpcError {
	mutation := m.of(ro)
	if mutation.feigns(ro) {
		return types.RpcError{}
	}
	if err := m.TrafficRouterPlugin.SetHeaderRoute(mutation.shown(ro), step); err.HasError() {
		return err
	}
	return m.meddle(mutation.after, ro, recorded(ro))
}

func (m *mutant) RemoveManagedRoutes(ro *v1alpha1.Rollout) types.RpcError {
	if m.of(ro).feigns(ro) {
		return types.RpcError{}
	}
	return m.TrafficRouterPlugin.RemoveManagedRoutes(m.of(ro).shown(ro))
}
