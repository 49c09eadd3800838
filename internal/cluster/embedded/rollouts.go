package embedded

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded/process"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/install"
)

// The controller's default ports are also Envoy Gateway's.
const (
	rolloutsHealthPort  = "18080"
	rolloutsMetricsPort = "18090"
)

// startRollouts runs the controller as its ServiceAccount, with the stock RBAC and only what our docs add to it.
func (c *Cluster) startRollouts(ctx context.Context) error {
	client := c.plane.Client
	if err := install.Rollouts(ctx, client, c.Programs[programs.RolloutsManifestsName]); err != nil {
		return err
	}
	if err := client.ApplyYAML(ctx, cmp.Or(c.PluginRBAC, trueweight.PluginRBAC())); err != nil {
		return err
	}

	// The controller reads the file at each start, and must get the same one even if a build replaces the original.
	binary, err := os.ReadFile(c.Plugin)
	if err != nil {
		return fmt.Errorf("read the plugin: %w", err)
	}
	if c.PluginSHA256 != "" && c.PluginSHA256 != fmt.Sprintf("%x", sha256.Sum256(binary)) {
		return fmt.Errorf("%s was replaced while the cluster started: run again once its build has finished", c.Plugin)
	}
	location := filepath.Join(root, "plugin")
	if err := os.WriteFile(location, binary, 0o755); err != nil {
		return err
	}
	plugins, err := json.Marshal([]types.PluginItem{{Name: cluster.PluginName, Location: "file://" + location, Args: c.PluginArgs}})
	if err != nil {
		return err
	}
	err = client.ApplyAll(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: install.RolloutsNamespace, Name: "argo-rollouts-config"},
		Data:       map[string]string{"trafficRouterPlugins": string(plugins)},
	})
	if err != nil {
		return err
	}

	kubeconfig, err := c.plane.KubeconfigFor(ctx, install.RolloutsNamespace, install.RolloutsAccount)
	if err != nil {
		return err
	}
	err = c.processes.Start(process.Spec{
		Name: programs.RolloutsName, Path: c.Programs[programs.RolloutsName].Path, Dir: rolloutsDir,
		Args: append([]string{"--leader-elect=false", "--healthzPort=" + rolloutsHealthPort, "--metricsport=" + rolloutsMetricsPort}, c.ControllerArgs...),
		// The plugin inherits the variable; it would not see a flag.
		Env: []string{"KUBECONFIG=" + kubeconfig, "POD_NAMESPACE=" + install.RolloutsNamespace},
	})
	if err != nil {
		return err
	}
	if err := awaitRollouts(ctx); err != nil {
		return err
	}
	c.Log.Printf("Argo Rollouts ready")
	return nil
}

func awaitRollouts(ctx context.Context) error {
	return cluster.AwaitHTTP(ctx, "the Rollouts controller", "http://127.0.0.1:"+rolloutsHealthPort+"/healthz", http.StatusOK)
}
