package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/dynamic"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/providers"
)

// These tests call the built binary over the real RPC protocol, against a real API server. They play the
// Rollouts controller and the gateway themselves, so that they can stop either at any point.

// The long timeout keeps a loaded machine from running a call out of time.
var defaultArgs = []string{"-callTimeout=2m"}

var (
	workDir string
	atExit  []func()
)

func TestMain(m *testing.M) {
	var err error
	if workDir, err = os.MkdirTemp("", "plugin-test-"); err != nil {
		panic(err)
	}
	defer func() {
		for _, stop := range atExit {
			stop()
		}
		_ = os.RemoveAll(workDir)
	}()
	m.Run()
}

var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(workDir, "gatewayAPI")
	build := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", path, "../cmd/gatewayapi-plugin")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// cluster is an API server, and a plugin that has the stock rights and those in deploy/.
type cluster struct {
	*apitest.Server
	dynamic    dynamic.Interface
	kubeconfig string
	plugin     *apitest.Plugin
	// versions gives the API version of each route kind that is not served as v1.
	versions map[string]string
}

func newCluster(ctx context.Context, gatewayAPI string, channel providers.Channel) (*cluster, error) {
	server, err := apitest.New(ctx)
	if err != nil {
		return nil, err
	}
	c := &cluster{Server: server, dynamic: dynamic.NewForConfigOrDie(server.Client.Config)}
	if err := c.setUp(ctx, gatewayAPI, channel); err != nil {
		server.Stop()
		return nil, err
	}
	return c, nil
}

func (c *cluster) setUp(ctx context.Context, gatewayAPI string, channel providers.Channel) error {
	if err := errors.Join(c.InstallGatewayAPI(ctx, gatewayAPI, channel), c.InstallRollouts(ctx), c.Client.ApplyYAML(ctx, trueweight.PluginRBAC())); err != nil {
		return err
	}
	if err := c.awaitRight(ctx, kube.RolloutsNamespace, kube.RolloutsAccount); err != nil {
		return err
	}
	var err error
	if c.kubeconfig, err = c.KubeconfigFor(ctx, kube.RolloutsNamespace, kube.RolloutsAccount); err != nil {
		return err
	}
	path, err := binary()
	if err != nil {
		return err
	}
	c.plugin, err = apitest.StartPlugin(path, c.kubeconfig, io.Discard, defaultArgs...)
	return err
}

// awaitRight waits for the authorizer's cache to hold the grant on routes.
func (c *cluster) awaitRight(ctx context.Context, namespace, account string) error {
	return kube.Await(ctx, "the right to update routes", time.Minute, func(ctx context.Context) error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + namespace + ":" + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "update", Group: gatewayGroup, Resource: "httproutes"},
		}}
		if err := c.Client.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return errors.New("not allowed")
	})
}

func (c *cluster) stop() {
	c.plugin.Stop()
	c.Stop()
}

// current is shared by most tests. Its CRDs serve every kind of route as v1 only.
var current = sync.OnceValues(func() (*cluster, error) {
	c, err := newCluster(context.Background(), "v1.7.1", providers.Standard)
	if err == nil {
		atExit = append(atExit, c.stop)
	}
	return c, err
})
