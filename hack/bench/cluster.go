package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"golang.org/x/sync/errgroup"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
)

const (
	namespace = "default"
	// abortedName has a GRPCRoute, so that its requests are counted apart from those of the idle Rollouts.
	abortedName = "aborted"
)

const routeManifest = `
apiVersion: gateway.networking.k8s.io/v1
kind: %s
metadata: {name: %[2]s, namespace: default}
spec:
  parentRefs: [{name: gateway}]
  hostnames: [%[2]s.example.com]
  rules:
    - backendRefs: [{name: %[2]s-stable, port: 80, weight: 100}, {name: %[2]s-canary, port: 80, weight: 0}]
`

const gatewayManifest = `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: gateway, namespace: default}
spec: {gatewayClassName: none, listeners: [{name: web, port: 80, protocol: HTTP}]}
`

// apiServer is an API server with a route for each Rollout, and the controller's credentials.
type apiServer struct {
	*apitest.Server
	kubeconfig string
}

func idleName(i int) string { return "app-" + strconv.Itoa(i) }

func newCluster(ctx context.Context, routes int) (*apiServer, error) {
	server, err := apitest.New(ctx)
	if err != nil {
		return nil, err
	}
	c := &apiServer{Server: server}
	if err := c.fill(ctx, routes); err != nil {
		server.Stop()
		return nil, err
	}
	return c, nil
}

func (c *apiServer) fill(ctx context.Context, routes int) error {
	cell, err := matrix.DefaultCell("")
	if err != nil {
		return err
	}
	if err := errors.Join(
		c.InstallGatewayAPI(ctx, cell.GatewayAPI, providers.Standard), c.InstallRollouts(ctx), c.Client.ApplyYAML(ctx, trueweight.PluginRBAC()),
		c.Client.ApplyYAML(ctx, gatewayManifest), c.Client.ApplyYAML(ctx, fmt.Sprintf(routeManifest, "GRPCRoute", abortedName)),
	); err != nil {
		return err
	}
	if c.kubeconfig, err = c.KubeconfigFor(ctx, kube.RolloutsNamespace, kube.RolloutsAccount); err != nil {
		return err
	}
	return each(ctx, routes, func(ctx context.Context, i int) error {
		return c.Client.ApplyYAML(ctx, fmt.Sprintf(routeManifest, "HTTPRoute", idleName(i)))
	})
}

// each does something for the numbers below n, with as many at once as the controller has workers.
func each(ctx context.Context, n int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// beginCanary stores a Rollout as paused in a canary, since a plugin may look for it, and has the plugin shift its route.
func (c *apiServer) beginCanary(ctx context.Context, plugin *apitest.Plugin, ro *v1alpha1.Rollout) error {
	ro.Status.CurrentPodHash, ro.Status.Phase = "next", v1alpha1.RolloutPhasePaused
	stored := ro.DeepCopy()
	stored.ObjectMeta, stored.Status = named(ro.Name).ObjectMeta, v1alpha1.RolloutStatus{}
	err := errors.Join(c.Client.ApplyAll(ctx, stored), c.Client.Get(ctx, client.ObjectKeyFromObject(ro), stored))
	stored.Status = ro.Status
	if err := errors.Join(err, c.Client.Status().Update(ctx, stored)); err != nil {
		return err
	}
	ro.ObjectMeta = stored.ObjectMeta
	if answer := plugin.SetWeight(ro, lastWeight, nil); answer.HasError() {
		return answer
	}
	return nil
}

var requestCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="httproutes".*verb="(\w+)".*\} (\S+)$`)

// requests returns the API server's own count of requests for HTTPRoutes. It includes writes that changed nothing.
func (c *apiServer) requests(ctx context.Context) (reads, writes float64, err error) {
	core, err := corev1client.NewForConfig(c.Client.Config)
	if err != nil {
		return 0, 0, err
	}
	metrics, err := core.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, 0, fmt.Errorf("read the API server's metrics: %w", err)
	}
	for _, found := range requestCounter.FindAllStringSubmatch(string(metrics), -1) {
		count, err := strconv.ParseFloat(found[2], 64)
		switch verb := found[1]; {
		case err != nil:
			return 0, 0, fmt.Errorf("read %q: %w", found[0], err)
		case verb == "GET" || verb == "LIST" || verb == "WATCH":
			reads += count
		default:
			writes += count
		}
	}
	if writes == 0 {
		return 0, 0, errors.New("the API server's metrics do not show even the routes' creation")
	}
	return reads, writes, nil
}
