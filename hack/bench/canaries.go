package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/plugin/config"
)

const canaries, canaryRounds = 500, 20

// benchCanaries measures the plugin's memory with many canaries in progress. Each round has Rollouts of its own and
// ends by deleting them mid-canary, so whatever the plugin failed to let go of would add up.
func benchCanaries(ctx context.Context, o options) error {
	c, err := newCluster(ctx, canaries)
	if err != nil {
		return err
	}
	defer c.Stop()
	plugin, err := apitest.StartPlugin(o.plugin, c.kubeconfig, io.Discard)
	if err != nil {
		return err
	}
	defer plugin.Stop()

	t := newTable()
	t.line("%d canaries in progress\tMemory", canaries)
	for round := range canaryRounds {
		fmt.Fprintf(os.Stderr, "canaries: round %d of %d\n", round+1, canaryRounds)
		rollouts := make([]*v1alpha1.Rollout, canaries)
		err := each(ctx, canaries, func(ctx context.Context, i int) error {
			rollouts[i] = rollout(idleName(i), config.HTTPRoute)
			rollouts[i].Name += fmt.Sprint("-round-", round)
			if err := c.beginCanary(ctx, plugin, rollouts[i]); err != nil {
				return err
			}
			if _, answer := plugin.VerifyWeight(rollouts[i], lastWeight, nil); answer.HasError() {
				return answer
			}
			return nil
		})
		if err != nil {
			return err
		}
		resident, err := memory(plugin.Process().Pid, "RssAnon")
		if err != nil {
			return err
		}
		t.line("round %d\t%.1f MiB", round+1, resident)
		if err := c.endCanaries(ctx, rollouts); err != nil {
			return err
		}
	}
	peak, err := memory(plugin.Process().Pid, "VmHWM")
	if err != nil {
		return err
	}
	t.line("peak, with the binary's pages\t%.1f MiB", peak)
	return t.Flush()
}

// endCanaries makes no call, so it also shows that the plugin was following every canary.
func (c *apiServer) endCanaries(ctx context.Context, rollouts []*v1alpha1.Rollout) error {
	if err := c.awaitShifted(ctx, len(rollouts)); err != nil {
		return err
	}
	if err := each(ctx, len(rollouts), func(ctx context.Context, i int) error { return c.Client.Delete(ctx, rollouts[i]) }); err != nil {
		return err
	}
	return c.awaitShifted(ctx, 0)
}

func (c *apiServer) awaitShifted(ctx context.Context, want int) error {
	return kube.Await(ctx, fmt.Sprint(want, " routes to be in a canary"), 2*time.Minute, func(ctx context.Context) error {
		var routes gatewayv1.HTTPRouteList
		if err := c.Client.List(ctx, &routes, client.HasLabels{config.DefaultLabelKey}); err != nil || len(routes.Items) == want {
			return err
		}
		return fmt.Errorf("%d are", len(routes.Items))
	})
}
