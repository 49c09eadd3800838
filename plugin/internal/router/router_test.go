package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	"github.com/hashicorp/go-hclog"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/providers"
)

// No input is known to cause a panic, so a client that was never connected stands in for a bug.
func TestAPanicFailsOnlyItsCall(t *testing.T) {
	g := NewWithT(t)
	r := New(t.Context(), Options{Log: hclog.NewNullLogger(), CallTimeout: time.Minute})
	r.client = &kube.Client{}
	ro := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Strategy: v1alpha1.RolloutStrategy{Canary: &v1alpha1.CanaryStrategy{
		StableService: "stable", CanaryService: "canary",
		TrafficRouting: &v1alpha1.RolloutTrafficRouting{Plugins: map[string]json.RawMessage{config.PluginName: []byte(`{"httpRoute": "web"}`)}},
	}}}}

	g.Expect(r.serve("Test", ro, func(context.Context) error { panic("in the call") }).ErrorString).To(ContainSubstring("in the call"))
	p, err := r.runPass(t.Context(), decide.Request{Rollout: ro}, false)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.outcomes[0].Failed).To(MatchError(ContainSubstring("the plugin panicked")), "in a route's own goroutine")
	g.Expect(r.serve("Test", ro, func(context.Context) error { return nil }).ErrorString).To(BeEmpty())
}

const manifests = `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: gw, namespace: default}
spec: {gatewayClassName: any, listeners: [{name: web, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %[1]s, namespace: default}
spec:
  parentRefs: [{name: gw}]
  rules: [{backendRefs: [{name: stable, port: 80, weight: 100}, {name: canary, port: 80, weight: 0}]}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: %[1]s, namespace: default}
spec:
  selector: {}
  template: {spec: {containers: []}}
  strategy: {canary: {stableService: stable, canaryService: canary, trafficRouting: {plugins: {argoproj-labs/gatewayAPI: {httpRoute: %[1]s}}}}}`

const replicaSet = `
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: %[1]s-%[2]s
  namespace: default
  labels: &labels {rollouts-pod-template-hash: %[2]s}
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: %[1]s, uid: uid, controller: true}]
spec: {selector: {matchLabels: *labels}, template: {metadata: {labels: *labels}, spec: {containers: [{name: app, image: app}]}}}`

// race is a canary at weight 20, whose next write can be held on its way to the API server.
type race struct {
	*WithT
	*Router
	t   *testing.T
	api *apitest.Server
	ro  *v1alpha1.Rollout
	// hold, if set, is called by the next write of a route.
	hold atomic.Pointer[func()]
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func startAPI(t *testing.T) *apitest.Server {
	api := apitest.Start(t)
	NewWithT(t).Expect(errors.Join(api.InstallGatewayAPI(t.Context(), "v1.6.3", providers.Standard), api.InstallRollouts(t.Context()))).To(Succeed())
	return api
}

func newRace(t *testing.T, api *apitest.Server, name string) *race {
	r := &race{WithT: NewWithT(t), t: t, api: api, ro: &v1alpha1.Rollout{}}
	cfg := rest.CopyConfig(api.Client.Config)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodPut && strings.Contains(req.URL.Path, "httproutes") {
				if hold := r.hold.Swap(nil); hold != nil {
					(*hold)()
				}
			}
			return next.RoundTrip(req)
		})
	})
	r.Router = New(t.Context(), Options{
		Log: hclog.NewNullLogger(), Config: func() (*rest.Config, error) { return cfg, nil }, Limit: kube.Limit{QPS: -1}, CallTimeout: time.Minute, Follow: true,
	})
	// A survey that came late would remember the Rollout until the controller's next call, and none runs here.
	r.Expect(r.InitPlugin().ErrorString).To(BeEmpty())
	isNew(r.follower.surveyed, "")
	r.Expect(api.Client.ApplyYAML(t.Context(), fmt.Sprintf(manifests, name))).To(Succeed())
	for _, revision := range []string{"v1", "v2"} {
		r.Expect(api.Client.ApplyYAML(t.Context(), fmt.Sprintf(replicaSet, name, revision))).To(Succeed())
		rs := &appsv1.ReplicaSet{}
		rs.Namespace, rs.Name = "default", name+"-"+revision
		r.patchStatus(rs, `{"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}`)
	}
	r.ro.Namespace, r.ro.Name = "default", name
	r.patchStatus(r.ro, `{"stableRS": "v1", "currentPodHash": "v2"}`)
	r.Expect(r.SetWeight(r.ro, 20, nil).ErrorString).To(BeEmpty())
	return r
}

func (r *race) patchStatus(object client.Object, status string) {
	r.Expect(r.api.Client.Status().Patch(r.t.Context(), object, client.RawPatch(apitypes.MergePatchType, []byte(`{"status": `+status+`}`)))).To(Succeed())
}

func (r *race) weight() int32 {
	var live gatewayv1.HTTPRoute
	r.Expect(r.api.Client.Get(r.t.Context(), client.ObjectKeyFromObject(r.ro), &live)).To(Succeed())
	return *live.Spec.Rules[0].BackendRefs[1].Weight
}

// holdNextWrite returns once start has led to a write, which goes on when release is called.
func (r *race) holdNextWrite(start func()) (release func()) {
	held, released := make(chan struct{}), make(chan struct{})
	r.hold.Store(new(func() { close(held); <-released }))
	start()
	r.Eventually(held, "1m").Should(BeClosed())
	return func() { close(released) }
}

// awaitQueue returns once someone waits for the lock that the held write has.
func (r *race) awaitQueue() {
	r.Eventually(func() int {
		r.memories.mu.Lock()
		defer r.memories.mu.Unlock()
		return r.memories.all[keyOf(r.ro)].users
	}, "1m").Should(BeNumerically(">=", 2))
}

// The controller's next call, for weight 50, carries the Rollout as it was before the follower saw it go back.
func TestAStaleCallNeverUndoesWhatTheFollowerTookBack(t *testing.T) {
	api := startAPI(t)
	for name, turnBack := range map[string]func(*race){
		"aborted": func(r *race) { r.patchStatus(r.ro.DeepCopy(), `{"abort": true}`) },
		"deleted": func(r *race) { r.Expect(api.Client.Delete(t.Context(), r.ro.DeepCopy())).To(Succeed()) },
	} {
		answer := make(chan types.RpcError, 1)
		call := func(r *race) { go func() { answer <- r.SetWeight(r.ro, 50, nil) }() }
		expectBack := func(r *race) {
			r.Eventually(r.weight, "1m").Should(BeZero())
			r.Expect(r.SetWeight(r.ro, 50, nil).ErrorString).To(Equal(errOvertaken.Error()))
			verified, err := r.VerifyWeight(r.ro, 50, nil)
			r.Expect(err.ErrorString).To(BeEmpty(), "with an error the controller would promote")
			r.Expect(verified).To(Equal(types.NotVerified))
			r.Expect(r.weight()).To(BeZero())
			r.Eventually(r.memories.canaries, "1m").Should(BeEmpty())
		}

		t.Run(name+" while the call writes", func(t *testing.T) {
			r := newRace(t, api, name+"-call")
			release := r.holdNextWrite(func() { call(r) })
			turnBack(r)
			r.awaitQueue()
			release()
			r.Expect((<-answer).ErrorString).To(BeEmpty())
			expectBack(r)
		})
		t.Run(name+" before the call comes", func(t *testing.T) {
			r := newRace(t, api, name+"-follower")
			release := r.holdNextWrite(func() { turnBack(r) })
			call(r)
			r.awaitQueue()
			release()
			r.Expect((<-answer).ErrorString).To(Equal(errOvertaken.Error()))
			expectBack(r)
		})
	}
}
