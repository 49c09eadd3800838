package kind

import (
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
)

// providerChecks hold what the harness relies on in each provider's charts, beyond what it does in all.
var providerChecks = map[string]func(*testing.T, *kube.Client, *Cluster){
	"traefik": checkTraefik, "envoy": checkEnvoy, "istio": checkIstio, "kong": checkKong, "contour": checkContour, "istio-mesh": checkMesh,
}

// chartedProxy returns a proxy that the chart itself deploys, having checked that it opens every listener's port.
func chartedProxy(t *testing.T, api *kube.Client, c *Cluster) (*appsv1.Deployment, *corev1.Container) {
	t.Helper()
	g := NewWithT(t)
	deployment, container, err := findDeployment(t.Context(), api, c.gateway.Proxy)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(container.Resources.Requests).To(HaveKey(corev1.ResourceCPU), "a busy node would starve it")
	for _, l := range c.gatewayListeners() {
		g.Expect(container.Ports).To(ContainElement(And(HaveField("ContainerPort", l.Port), HaveField("Protocol", l.Transport()))))
	}
	return deployment, container
}

func checkTraefik(t *testing.T, api *kube.Client, c *Cluster) {
	g := NewWithT(t)
	_, container := chartedProxy(t, api, c)
	for _, l := range c.gatewayListeners() {
		g.Expect(container.Args).To(ContainElement(fmt.Sprintf("--entryPoints.%s.address=:%d/tcp", l.Name(), l.Port)))
	}
	g.Expect(container.Args).To(ContainElement("--providers.kubernetesgateway"))
	g.Expect(container.Args).NotTo(ContainElement(MatchRegexp(`(?i)kubernetescrd|(checknewversion|sendanonymoususage)(=true)?$`)))
	g.Expect(slices.Contains(container.Args, "--providers.kubernetesgateway.experimentalchannel=true")).To(Equal(c.options.Cell.Channel == matrix.Experimental))
}

func configMap(t *testing.T, api *kube.Client, namespace, name string) corev1.ConfigMap {
	t.Helper()
	var config corev1.ConfigMap
	NewWithT(t).Expect(api.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &config)).To(Succeed())
	return config
}

func checkEnvoy(t *testing.T, api *kube.Client, c *Cluster) {
	g := NewWithT(t)
	var config struct {
		Gateway  struct{ ControllerName string }
		Provider struct {
			Kubernetes struct{ LeaderElection struct{ Disable bool } }
		}
		EnvoyProxy map[string]any
	}
	g.Expect(yaml.Unmarshal([]byte(configMap(t, api, c.gateway.Namespace, "envoy-gateway-config").Data["envoy-gateway.yaml"]), &config)).To(Succeed())
	g.Expect(config.Gateway.ControllerName).To(Equal(c.options.Provider.Class().Controller))
	g.Expect(config.Provider.Kubernetes.LeaderElection.Disable).To(BeTrue())
	serviceType, _, _ := unstructured.NestedString(config.EnvoyProxy, "provider", "kubernetes", "envoyService", "type")
	g.Expect(serviceType).To(Equal("ClusterIP"))
	// The setting has the schema of an EnvoyProxy's spec, so the API server can check it, and that the CRDs came.
	proxy := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "gateway.envoyproxy.io/v1alpha1", "kind": "EnvoyProxy", "spec": config.EnvoyProxy}}
	proxy.SetNamespace(c.gateway.Namespace)
	proxy.SetName("defaults")
	g.Expect(api.Create(t.Context(), proxy, client.FieldValidation("Strict"))).To(Succeed())
}

func checkIstio(t *testing.T, api *kube.Client, c *Cluster) {
	g := NewWithT(t)
	var defaults corev1.ConfigMapList
	g.Expect(api.List(t.Context(), &defaults, client.MatchingLabels{"gateway.istio.io/defaults-for-class": c.options.Provider.Class().Name})).To(Succeed())
	g.Expect(defaults.Items).To(ConsistOf(HaveField("Data", HaveKeyWithValue("service", MatchYAML("spec: {type: ClusterIP}")))))
	_, istiod := checkController(t, api, c.gateway)
	g.Expect(environment(istiod)).To(And(Not(HaveKey("PILOT_DEBOUNCE_MAX")), HaveKeyWithValue("ENABLE_LEADER_ELECTION", "false")))
	// istiod makes the proxy's Deployment from a template that the chart gives it.
	injector := configMap(t, api, c.gateway.Namespace, "istio-sidecar-injector")
	var config struct{ Templates map[string]string }
	g.Expect(yaml.Unmarshal([]byte(injector.Data["config"]), &config)).To(Succeed())
	g.Expect(config.Templates["kube-gateway"]).To(ContainSubstring("- name: " + c.gateway.Proxy.Container))
	for label := range c.gateway.Proxy.Labels {
		g.Expect(config.Templates["kube-gateway"]).To(ContainSubstring("%q .Name", label))
	}
	var values struct{ Global struct{ Hub, Tag string } }
	g.Expect(yaml.Unmarshal([]byte(injector.Data["values"]), &values)).To(Succeed())
	g.Expect(values.Global.Hub).To(Equal("docker.io/istio"))
	g.Expect(c.gateway.checkVersion(values.Global.Tag)).To(Succeed())
}

func checkMesh(t *testing.T, api *kube.Client, c *Cluster) {
	g := NewWithT(t)
	g.Expect(api.ApplyYAML(t.Context(), c.gateway.Manifests)).To(Succeed())
	_, _, err := findDeployment(t.Context(), api, c.gateway.Proxy)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(configMap(t, api, c.gateway.Namespace, "istio-sidecar-injector").Data["config"]).To(ContainSubstring("sidecar.istio.io/interceptionMode"))
}

func environment(container *corev1.Container) map[string]string {
	values := map[string]string{}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			values[variable.Name] = variable.Value
		}
	}
	return values
}

func checkKong(t *testing.T, api *kube.Client, c *Cluster) {
	g := NewWithT(t)
	deployment, proxy := chartedProxy(t, api, c)
	_, controller := checkController(t, api, c.gateway)
	settings := environment(proxy)
	g.Expect(settings).To(HaveKeyWithValue("KONG_ROUTER_FLAVOR", "expressions"))
	g.Expect(settings).To(HaveKeyWithValue("KONG_ANONYMOUS_REPORTS", "off"))
	g.Expect(environment(controller)).To(HaveKeyWithValue("CONTROLLER_ANONYMOUS_REPORTS", "false"))
	alpha := environment(controller)["CONTROLLER_FEATURE_GATES"] == "GatewayAlpha=true"
	g.Expect(alpha).To(Equal(c.options.Cell.Channel == matrix.Experimental))
	if c.options.Cell.Release.Version != matrix.Latest {
		expectImageOf(t, proxy, c.options.Provider.Programs(c.options.Cell)...)
	}

	var published corev1.Service
	namespace, name := path.Split(environment(controller)["CONTROLLER_PUBLISH_SERVICE"])
	g.Expect(api.Get(t.Context(), client.ObjectKey{Namespace: path.Clean(namespace), Name: name}, &published)).To(Succeed())
	g.Expect(labels.SelectorFromSet(published.Spec.Selector).Matches(labels.Set(deployment.Spec.Template.Labels))).To(BeTrue())
	for _, l := range c.gatewayListeners() {
		g.Expect(published.Spec.Ports).To(ContainElement(And(HaveField("Port", l.Port), HaveField("Protocol", l.Transport()))))
		options := map[string]string{"http": " http2", "tls": " ssl", "udp": " udp"}[l.Name()]
		g.Expect(settings["KONG_PROXY_LISTEN"] + "," + settings["KONG_STREAM_LISTEN"] + ",").To(ContainSubstring(fmt.Sprintf("0.0.0.0:%d%s,", l.Port, options)))
	}
	t.Run("kong accepts its settings", func(t *testing.T) { checkKongSettings(t, c.gateway.releases[0].Values, settings) })
	t.Run("the controller accepts its settings", func(t *testing.T) { checkKongControllerSettings(t, environment(controller)) })
}

func checkContour(t *testing.T, api *kube.Client, c *Cluster) {
	g := NewWithT(t)
	_, proxy, err := findDeployment(t.Context(), api, c.gateway.Proxy)
	g.Expect(err).NotTo(HaveOccurred())
	_, controller := checkController(t, api, c.gateway)
	for _, container := range []*corev1.Container{proxy, controller} {
		g.Expect(container.Resources).To(And(HaveField("Requests", HaveKey(corev1.ResourceCPU)), HaveField("Limits", BeEmpty())), container.Name)
	}
	g.Expect(controller.Args).To(ContainElement("--disable-leader-election"))
	var config struct {
		Gateway struct{ GatewayRef client.ObjectKey }
	}
	g.Expect(yaml.Unmarshal([]byte(configMap(t, api, c.gateway.Namespace, "contour").Data["contour.yaml"]), &config)).To(Succeed())
	g.Expect(config.Gateway.GatewayRef).To(Equal(client.ObjectKey{Namespace: providers.GatewayNamespace, Name: providers.GatewayName}))
}

func checkPluginMount(t *testing.T, api *kube.Client, deployment *appsv1.Deployment, container *corev1.Container) {
	t.Helper()
	g := NewWithT(t)
	plugins := configMap(t, api, deployment.Namespace, "argo-rollouts-config").Data["trafficRouterPlugins"]
	g.Expect(plugins).To(MatchYAML(fmt.Sprintf("[{name: %q, location: %q}]", cluster.PluginName, "file://"+pluginPath)))
	volumes := deployment.Spec.Template.Spec.Volumes
	i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.HostPath != nil && v.HostPath.Path == path.Dir(pluginPath) })
	g.Expect(i).NotTo(Equal(-1), "no volume holds the plugin")
	g.Expect(container.VolumeMounts).To(ContainElement(And(HaveField("Name", volumes[i].Name), HaveField("MountPath", path.Dir(pluginPath)))))
}

// stockRules returns what a Rollouts version's own manifests grant its controller, less the rules for other traffic routers.
func stockRules(t *testing.T, version string) []rbacv1.PolicyRule {
	t.Helper()
	g := NewWithT(t)
	store, err := programs.UserStore(progress.New(io.Discard, time.Now()))
	g.Expect(err).NotTo(HaveOccurred())
	bundles, err := store.Get(t.Context(), programs.RolloutsManifests(version))
	g.Expect(err).NotTo(HaveOccurred())
	objects, err := kube.DecodeFiles(t.Context(), os.DirFS(bundles[programs.RolloutsManifestsName].Path), "install.yaml")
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
