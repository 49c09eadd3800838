package kind

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/itchyny/gojq"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/plugin/config"
)

// chartChecks is a provider's testdata/chart-checks.yaml. docs/providers/README.md describes it.
type chartChecks []struct{ Says, JQ string }

// checkProvider holds the charts to what the harness relies on in this provider's, beyond what it does in all.
func checkProvider(t *testing.T, api *kube.Client, c *Cluster, rendered []client.Object) {
	g, helm := NewWithT(t), c.Provider.Helm()
	text, err := os.ReadFile(filepath.Join("../../../providers", c.Provider.Name(), "testdata/chart-checks.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	var checks chartChecks
	g.Expect(yaml.UnmarshalStrict(text, &checks)).To(Succeed())
	g.Expect(checks).NotTo(BeEmpty())

	// A proxy that its controller deploys is not in the charts.
	deployment, proxy, _ := findDeployment(t.Context(), api, helm.Proxy)
	_, controller, _ := findDeployment(t.Context(), api, helm.Controller)
	data, err := json.Marshal(map[string]any{
		"objects": rendered, "cell": c.Cell, "ports": c.components[0].Ports, "controller": controller, "proxy": proxy, "proxyDeployment": deployment,
	})
	var input any
	g.Expect(errors.Join(err, json.Unmarshal(data, &input))).To(Succeed())
	fromYAML := gojq.WithFunction("fromyaml", 0, 0, func(text any, _ []any) (value any) {
		if err := yaml.Unmarshal(fmt.Append(nil, text), &value); err != nil {
			return err
		}
		return value
	})
	const helpers = `def object($kind; $name): first(.objects[] | select(.kind == $kind and .metadata.name == $name)); def variables: .env | map({(.name): .value}) | add;`
	for _, check := range checks {
		query, err := gojq.Parse(helpers + check.JQ)
		g.Expect(err).NotTo(HaveOccurred(), check.Says)
		code, err := gojq.Compile(query, fromYAML)
		g.Expect(err).NotTo(HaveOccurred(), check.Says)
		if holds, _ := code.RunWithContext(t.Context(), input).Next(); holds != true {
			t.Errorf("%s: got %v", check.Says, holds)
		}
	}
}

func configMap(t *testing.T, api *kube.Client, namespace, name string) corev1.ConfigMap {
	t.Helper()
	var config corev1.ConfigMap
	NewWithT(t).Expect(api.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &config)).To(Succeed())
	return config
}

func checkPluginMount(t *testing.T, api *kube.Client, deployment *appsv1.Deployment, container *corev1.Container) {
	t.Helper()
	g := NewWithT(t)
	plugins := configMap(t, api, deployment.Namespace, "argo-rollouts-config").Data["trafficRouterPlugins"]
	g.Expect(plugins).To(MatchYAML(fmt.Sprintf("[{name: %q, location: %q}]", config.PluginName, "file://"+cluster.PluginOnNode)))
	volumes := deployment.Spec.Template.Spec.Volumes
	i := slices.IndexFunc(volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && v.HostPath.Path == path.Dir(cluster.PluginOnNode)
	})
	g.Expect(i).NotTo(Equal(-1), "no volume holds the plugin")
	g.Expect(container.VolumeMounts).To(ContainElement(And(HaveField("Name", volumes[i].Name), HaveField("MountPath", path.Dir(cluster.PluginOnNode)))))
}

// stockRules returns what a Rollouts version's own manifests grant its controller, less the rules for other traffic routers.
func stockRules(t *testing.T, version string) []rbacv1.PolicyRule {
	t.Helper()
	g := NewWithT(t)
	store, err := cluster.UserStore(progress.New(io.Discard, time.Now()))
	g.Expect(err).NotTo(HaveOccurred())
	bundles, err := store.Get(t.Context(), cluster.RolloutsManifests(version).Program)
	g.Expect(err).NotTo(HaveOccurred())
	objects, err := kube.DecodeFiles(t.Context(), os.DirFS(bundles[cluster.RolloutsManifestsName].Path), "install.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	used := regexp.MustCompile(`^([a-z]*|argoproj\.io|.*\.k8s\.io)$`)
	for _, object := range objects {
		if role, ok := object.(*rbacv1.ClusterRole); ok && role.Name == "argo-rollouts" {
			return slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return !slices.ContainsFunc(rule.APIGroups, used.MatchString) })
		}
	}
	t.Fatalf("Rollouts %s has no ClusterRole argo-rollouts", version)
	return nil
}
