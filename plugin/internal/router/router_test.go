package router

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/kube"
)

// No input is known to cause a panic, so a client that was never connected stands in for a bug.
func TestAPanicFailsOnlyItsCall(t *testing.T) {
	g := NewWithT(t)
	r := New(hclog.NewNullLogger(), kube.Limit{}, time.Minute)
	r.client = &kube.Client{}
	ro := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Strategy: v1alpha1.RolloutStrategy{Canary: &v1alpha1.CanaryStrategy{
		StableService: "stable", CanaryService: "canary",
		TrafficRouting: &v1alpha1.RolloutTrafficRouting{Plugins: map[string]json.RawMessage{config.PluginName: []byte(`{"httpRoute": "web"}`)}},
	}}}}

	g.Expect(r.serve("Test", ro, func(context.Context, *call) error { panic("in the call") }).ErrorString).To(ContainSubstring("in the call"))
	g.Expect(r.serve("Test", ro, func(ctx context.Context, c *call) error {
		return collect(c.syncAll(ctx, goal{}), failure)
	}).ErrorString).To(ContainSubstring("the plugin panicked"), "in a route's own goroutine")
	g.Expect(r.serve("Test", ro, func(context.Context, *call) error { return nil }).ErrorString).To(BeEmpty())
}
