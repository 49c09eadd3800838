package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	waveSize  = 100
	waveBound = 5 * time.Minute
	// calm lets one phase's work drain before the next is timed.
	calm = 5 * time.Second
	// lastWeight is where a canary pauses.
	lastWeight = 50
)

// appManifest has no traffic routing until its first canary, which spares the set-up a plugin's rate limit.
const appManifest = `
apiVersion: v1
kind: Service
metadata: {name: %[1]s-stable, namespace: default}
spec: {selector: {app: %[1]s}, ports: [{port: 80, targetPort: %[2]d}]}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s-canary, namespace: default}
spec: {selector: {app: %[1]s}, ports: [{port: 80, targetPort: %[2]d}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %[1]s, namespace: default}
spec:
  parentRefs: [{namespace: %[5]s, name: %[6]s}]
  hostnames: [%[1]s.example.com]
  rules: [{backendRefs: [{name: %[1]s-stable, port: 80, weight: 100}, {name: %[1]s-canary, port: 80, weight: 0}]}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: %[1]s, namespace: default}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: app
          image: %[3]s
          args: [backend, --revision=v1, --app=bench]
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: GOMAXPROCS, value: "1"}]
          readinessProbe: {httpGet: {path: %[4]s, port: %[2]d}, timeoutSeconds: 10}
  strategy:
    canary:
      stableService: %[1]s-stable
      canaryService: %[1]s-canary
      steps: [{setWeight: 10}, {setWeight: 50}, {pause: {}}]
`

// fleet is many Rollouts on a running cluster, as watches show them.
type fleet struct {
	cluster target.Faults
	cell    target.Target
	client  *kube.Client
	// abortDelay is the Rollouts' abortScaleDownDelaySeconds, in JSON.
	abortDelay string

	mu       sync.Mutex
	measured figures
	statuses map[string]v1alpha1.RolloutStatus
	weights  map[string]int32
	// written is when each route's weight last changed.
	written map[string]time.Time
	// changed is closed, and replaced, at each change.
	changed chan struct{}
}

func names(prefix string, n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprint(prefix, "-", i)
	}
	return list
}

// onFleet measures something on a new cluster.
func onFleet(ctx context.Context, running cluster.Running, measure func(context.Context, *fleet) error) (figures, error) {
	f := &fleet{
		cluster: &embedded.Control{Sandbox: running.Sandbox}, cell: running.Target, abortDelay: "null", changed: make(chan struct{}),
		measured: figures{}, statuses: map[string]v1alpha1.RolloutStatus{}, weights: map[string]int32{}, written: map[string]time.Time{},
	}
	var err error
	if f.client, err = f.cell.Connect(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(f.watch(ctx)) }()
	return f.measured, measure(ctx, f)
}

func (f *fleet) record(row string, took time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.measured[row] = append(f.measured[row], took.Seconds())
}

// inOrder stops at the first step that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// create returns once the gateway serves every Rollout.
func (f *fleet) create(ctx context.Context, rollouts []string) error {
	return inOrder(
		func() error {
			return each(ctx, len(rollouts), func(ctx context.Context, i int) error {
				return f.client.ApplyYAML(ctx, fmt.Sprintf(appManifest,
					rollouts[i], backend.PodPorts().HTTP, f.cell.BackendImage, backend.ReadyPath, f.cell.GatewayNamespace, f.cell.GatewayName))
			})
		},
		func() error { return f.await(ctx, "to be healthy", rollouts, len(rollouts), f.atRest) },
		func() error { _, err := f.awaitServed(ctx, rollouts, 0); return err },
	)
}

// pause returns once the gateway serves every Rollout's canary at its pause.
func (f *fleet) pause(ctx context.Context, rollouts []string) error {
	return inOrder(
		func() error { return f.deploy(ctx, rollouts, canaryRevision) },
		func() error { return f.await(ctx, "to pause", rollouts, len(rollouts), f.paused) },
		func() error { _, err := f.awaitServed(ctx, rollouts, lastWeight); return err },
	)
}

func (f *fleet) rollBack(ctx context.Context, rollouts []string) error {
	return errors.Join(f.deploy(ctx, rollouts, "v1"), f.await(ctx, "to be rolled back", rollouts, len(rollouts), f.atRest))
}

func (f *fleet) patchStatus(ctx context.Context, name, status string) error {
	return f.client.Status().Patch(ctx, named(name), client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))
}

func (f *fleet) abort(ctx context.Context, name string) error {
	return f.patchStatus(ctx, name, `{"abort":true}`)
}

func named(name string) *v1alpha1.Rollout {
	ro := &v1alpha1.Rollout{}
	ro.Namespace, ro.Name = namespace, name
	return ro
}

func (f *fleet) deploy(ctx context.Context, rollouts []string, revision string) error {
	const patch = `[
		{"op": "replace", "path": "/spec/template/spec/containers/0/args/1", "value": "--revision=%s"},
		{"op": "add", "path": "/spec/strategy/canary/abortScaleDownDelaySeconds", "value": %s},
		{"op": "add", "path": "/spec/strategy/canary/trafficRouting", "value": {"plugins": {"argoproj-labs/gatewayAPI": {"httpRoute": %q}}}}]`
	return each(ctx, len(rollouts), func(ctx context.Context, i int) error {
		return f.client.Patch(ctx, named(rollouts[i]), client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, patch, revision, f.abortDelay, rollouts[i])))
	})
}

func (f *fleet) atRest(name string) bool {
	status := f.statuses[name]
	return status.Phase == v1alpha1.RolloutPhaseHealthy && status.StableRS == status.CurrentPodHash && status.Replicas == 1 && f.weights[name] == 0
}

func (f *fleet) paused(name string) bool {
	return len(f.statuses[name].PauseConditions) > 0 && f.weights[name] == lastWeight
}

func (f *fleet) back(name string) bool { return f.weights[name] == 0 }

func (f *fleet) weighted(name string) bool {
	weights := f.statuses[name].Canary.Weights
	return weights != nil && weights.Canary.Weight > 0
}

// await returns as soon as so many of the Rollouts are in a state.
func (f *fleet) await(ctx context.Context, what string, rollouts []string, count int, in func(name string) bool) error {
	for bound := time.After(waveBound); ; {
		f.mu.Lock()
		lacking, changed := slices.DeleteFunc(slices.Clone(rollouts), in), f.changed
		f.mu.Unlock()
		if len(rollouts)-len(lacking) >= count {
			return nil
		}
		select {
		case <-changed:
		case <-bound:
			return fmt.Errorf("waited %s for %d Rollouts %s; %d are not, such as %s", waveBound, count, what, len(lacking), lacking[0])
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (f *fleet) watch(ctx context.Context) error {
	watcher, err := client.NewWithWatch(f.client.Config, client.Options{})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, list := range []client.ObjectList{&v1alpha1.RolloutList{}, &gatewayv1.HTTPRouteList{}} {
		group.Go(func() error {
			if err := watcher.List(ctx, list); err != nil {
				return err
			}
			// The API server ends a watch that falls behind, as one can in a wave.
			events, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
				WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
					return watcher.Watch(ctx, list, &client.ListOptions{Raw: &opts})
				},
			})
			if err != nil {
				return err
			}
			for event := range events.ResultChan() {
				f.note(event)
			}
			return fmt.Errorf("the watch of %T has ended", list)
		})
	}
	return group.Wait()
}

func (f *fleet) note(event watch.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch object := event.Object.(type) {
	case *v1alpha1.Rollout:
		f.statuses[object.Name] = object.Status
	case *gatewayv1.HTTPRoute:
		if weight := *object.Spec.Rules[0].BackendRefs[1].Weight; weight != f.weights[object.Name] {
			f.weights[object.Name], f.written[object.Name] = weight, time.Now()
		}
	}
	close(f.changed)
	f.changed = make(chan struct{})
}
