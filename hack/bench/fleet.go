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

	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	waveSize = 100
	// Each wave has this many further Rollouts, which are aborted from their pause in the midst of it.
	bystanders = 3
	waveBound  = 5 * time.Minute
	// calm lets one phase's work drain before the next is timed.
	calm = 5 * time.Second
)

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
          args: [backend]
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: GOMAXPROCS, value: "1"}]
          readinessProbe: {httpGet: {path: %[4]s, port: %[2]d}, timeoutSeconds: 10}
  strategy:
    canary:
      stableService: %[1]s-stable
      canaryService: %[1]s-canary
      # With a delay, the controller would spin on an aborted Rollout for 30 s.
      abortScaleDownDelaySeconds: 1
      trafficRouting: {plugins: {argoproj-labs/gatewayAPI: {httpRoute: %[1]s}}}
      steps: [{setWeight: 10}, {setWeight: 50}, {pause: {}}]
`

// fleet is the Rollouts of the waves, as watches show them.
type fleet struct {
	client *kube.Client

	mu       sync.Mutex
	statuses map[string]v1alpha1.RolloutStatus
	weights  map[string]int32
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

// measureWaves runs a wave with the gateway healthy, and after a rollback another with the gateway frozen.
func measureWaves(ctx context.Context, c *embedded.Cluster) (waveSamples, error) {
	cell, err := c.Start(ctx)
	if err != nil {
		return nil, err
	}
	f := &fleet{statuses: map[string]v1alpha1.RolloutStatus{}, weights: map[string]int32{}, changed: make(chan struct{})}
	if f.client, err = kube.Connect(cell.Kubeconfig, ""); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(f.watch(ctx)) }()

	wave, aborted := names("app", waveSize), map[string][]string{healthy: names(healthy, bystanders), frozen: names(frozen, bystanders)}
	paused := slices.Concat(aborted[healthy], aborted[frozen])
	all := slices.Concat(wave, paused)
	samples := waveSamples{}
	measure := func(state string) func() error {
		return func() (err error) {
			samples[state], err = f.measure(ctx, state, wave, aborted[state])
			return err
		}
	}
	for _, step := range []func() error{
		func() error {
			return each(ctx, len(all), func(ctx context.Context, i int) error {
				return f.client.ApplyYAML(ctx, fmt.Sprintf(appManifest, all[i], backend.PodPorts().HTTP, cell.BackendImage, backend.ReadyPath, cell.GatewayNamespace, cell.GatewayName))
			})
		},
		func() error { return f.await(ctx, "to be healthy", all, len(all), f.atRest) },
		func() error { return f.deploy(ctx, paused, "paused") },
		func() error { return f.await(ctx, "to pause", paused, len(paused), f.paused) },
		measure(healthy),
		func() error { return f.deploy(ctx, wave, "") },
		func() error { return f.await(ctx, "to be rolled back", wave, len(wave), f.atRest) },
		func() error { return c.Interrupt(ctx, target.GatewayController) },
		measure(frozen),
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return samples, nil
}

// measure aborts a bystander when a quarter, a half and three quarters of the wave have been given a weight.
func (f *fleet) measure(ctx context.Context, state string, wave, aborted []string) (sample waveSample, err error) {
	time.Sleep(calm)
	delays := make([]time.Duration, len(aborted))
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	group.Go(func() error {
		if err := f.deploy(ctx, wave, state); err != nil || state == frozen {
			return err
		}
		err := f.await(ctx, "to pause", wave, len(wave), f.paused)
		sample.Wave = time.Since(began)
		return err
	})
	for i, name := range aborted {
		group.Go(func() error {
			err := errors.Join(
				f.await(ctx, "to be given a weight", wave, len(wave)*(i+1)/(len(aborted)+1), f.weighted),
				f.await(ctx, "to be paused still", aborted[i:i+1], 1, f.paused))
			asked := time.Now()
			abort := client.RawPatch(types.MergePatchType, []byte(`{"status":{"abort":true}}`))
			if err = errors.Join(err, f.client.Status().Patch(ctx, named(name), abort)); err != nil {
				return err
			}
			err = f.await(ctx, "to be aborted", aborted[i:i+1], 1, func(name string) bool { return f.weights[name] == 0 })
			delays[i] = time.Since(asked)
			return err
		})
	}
	err = group.Wait()
	sample.Abort = slices.Max(delays)
	return sample, err
}

func named(name string) *v1alpha1.Rollout {
	ro := &v1alpha1.Rollout{}
	ro.Namespace, ro.Name = namespace, name
	return ro
}

// deploy changes the Rollouts' pod template. No revision is the first one.
func (f *fleet) deploy(ctx context.Context, rollouts []string, revision string) error {
	labels := "null"
	if revision != "" {
		labels = fmt.Sprintf("%q", revision)
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"labels":{"revision":%s}}}}}`, labels))
	return each(ctx, len(rollouts), func(ctx context.Context, i int) error { return f.client.Patch(ctx, named(rollouts[i]), patch) })
}

func (f *fleet) atRest(name string) bool {
	status := f.statuses[name]
	return status.Phase == v1alpha1.RolloutPhaseHealthy && status.StableRS == status.CurrentPodHash && status.Replicas == 1 && f.weights[name] == 0
}

func (f *fleet) paused(name string) bool {
	return len(f.statuses[name].PauseConditions) > 0 && f.weights[name] == 50
}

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
		f.weights[object.Name] = *object.Spec.Rules[0].BackendRefs[1].Weight
	}
	close(f.changed)
	f.changed = make(chan struct{})
}
