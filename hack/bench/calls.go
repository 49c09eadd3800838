package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/plugin/config"
)

// workers is the controller's default for --rollout-threads.
const workers = 10

// measure starts a fresh process and resyncs the case's Rollouts. Halfway through, another Rollout is aborted.
// The controller's queue is first in, first out, so the abort waits behind the rest of the resync.
func (c *apiServer) measure(ctx context.Context, bc *benchCase) error {
	plugin, err := apitest.StartPlugin(bc.binary, c.kubeconfig, io.Discard, bc.args...)
	if err != nil {
		return err
	}
	defer plugin.Stop()
	canary := rollout(abortedName, config.GRPCRoute)
	if err := c.beginCanary(ctx, plugin, canary); err != nil {
		return err
	}
	if err := c.expectCanaryWeight(ctx, lastWeight); err != nil {
		return err
	}
	canary.Status.Abort = true
	readsBefore, writesBefore, err := c.requests(ctx)
	if err != nil {
		return err
	}

	queue, queueCtx := errgroup.WithContext(ctx)
	queue.SetLimit(workers)
	var abortedAt time.Time
	start := time.Now()
	for i := 0; i < bc.rollouts && queueCtx.Err() == nil; i++ {
		if i == bc.rollouts/2 {
			abortedAt = time.Now()
		}
		queue.Go(func() error { return reconcile(plugin, rollout(idleName(i), config.HTTPRoute)) })
	}
	queue.Go(func() error {
		defer func() { bc.abortSeconds = append(bc.abortSeconds, time.Since(abortedAt).Seconds()) }()
		return reconcile(plugin, canary)
	})
	if err := queue.Wait(); err != nil {
		return err
	}
	bc.seconds = append(bc.seconds, time.Since(start).Seconds())

	if err := c.expectCanaryWeight(ctx, 0); err != nil {
		return err
	}
	reads, writes, err := c.requests(ctx)
	if err != nil {
		return err
	}
	peak, err := memory(plugin.Process().Pid, "VmHWM")
	bc.reads, bc.writes, bc.peakMiB = append(bc.reads, reads-readsBefore), append(bc.writes, writes-writesBefore), append(bc.peakMiB, peak)
	return err
}

// reconcile makes the controller's calls for a Rollout that is healthy or aborted.
func reconcile(plugin *apitest.Plugin, ro *v1alpha1.Rollout) error {
	if err := plugin.Ping(); err != nil {
		return err
	}
	plugin.Type()
	for _, answer := range []types.RpcError{
		plugin.RemoveManagedRoutes(ro), plugin.UpdateHash(ro, ro.Status.CurrentPodHash, ro.Status.StableRS, nil), plugin.SetWeight(ro, 0, nil),
	} {
		if answer.HasError() {
			return answer
		}
	}
	if verified, answer := plugin.VerifyWeight(ro, 0, nil); verified == types.NotVerified || answer.HasError() {
		return fmt.Errorf("weight 0 of %s is not verified: %w", ro.Name, answer)
	}
	return nil
}

func rollout(name string, kind config.Kind) *v1alpha1.Rollout {
	labels := map[string]string{"app": name}
	return &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels, ResourceVersion: "1"},
		Spec: v1alpha1.RolloutSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", Ports: []corev1.ContainerPort{{ContainerPort: 8080}}}}},
			},
			Strategy: v1alpha1.RolloutStrategy{Canary: &v1alpha1.CanaryStrategy{
				StableService: name + "-stable", CanaryService: name + "-canary",
				Steps: []v1alpha1.CanaryStep{{SetWeight: new(int32(50))}, {Pause: &v1alpha1.RolloutPause{}}},
				TrafficRouting: &v1alpha1.RolloutTrafficRouting{
					Plugins: map[string]json.RawMessage{config.PluginName: fmt.Appendf(nil, `{%q: %q}`, kind.Key(), name)},
				},
			}},
		},
		Status: v1alpha1.RolloutStatus{StableRS: "current", CurrentPodHash: "current", Phase: v1alpha1.RolloutPhaseHealthy},
	}
}

// expectCanaryWeight keeps a plugin that does nothing from winning.
func (c *apiServer) expectCanaryWeight(ctx context.Context, want int32) error {
	var route gatewayv1.GRPCRoute
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: abortedName}, &route); err != nil {
		return err
	}
	if got := *route.Spec.Rules[0].BackendRefs[1].Weight; got != want {
		return fmt.Errorf("the canary's weight is %d, want %d", got, want)
	}
	return nil
}

// memory returns a process's resident set in MiB: RssAnon is the present one without the binary's pages, which the
// kernel may take back at any time, and VmHWM the highest so far with them.
func memory(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, fmt.Errorf("read the plugin's memory: %w", err)
	}
	return kib / 1024, nil
}
