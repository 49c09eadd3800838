package plugin_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	rolloutstypes "github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/plugin/config"
)

// TestEveryExampleRunsToPromotion has the API server validate each example strictly, and then plays its steps.
func TestEveryExampleRunsToPromotion(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../examples/*.yaml")
	NewWithT(t).Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			r := newRig(t, "")
			r.Expect(os.ReadFile("../examples/README.md")).To(ContainSubstring("(" + filepath.Base(file) + ")"))
			routes := r.createExample(file)
			r.gateway("gateway", `{"name": "HTTPRouteRequestMirror"}, {"name": "HTTPRouteRequestPercentageMirror"}`)
			cfg, err := config.FromRollout(r.ro)
			r.Expect(err).NotTo(HaveOccurred())
			r.Expect(cfg.Warnings).To(BeEmpty())
			r.Expect(cfg.AllowMirror || cfg.AllowNamedRuleCopies).To(BeFalse(), "as shipped, an example overrides no safety check")

			r.ro.Status = v1alpha1.RolloutStatus{StableRS: "v1", CurrentPodHash: "v2"}
			r.pods("v2", int(ptr.Deref(r.ro.Spec.Replicas, 1)))
			r.pods("v1", int(ptr.Deref(r.ro.Spec.Replicas, 1)))
			r.playSteps(routes)
			r.ro.Status.Canary.StablePingPong = v1alpha1.PPPing
			// No gateway runs here, and an example's propagationDelay would only make the test wait.
			r.configure(strings.Replace(string(r.spec().TrafficRouting.Plugins[config.PluginName]), "propagationDelay", "configMap", 1))
			r.promoted().settle()
			r.Expect(routes).To(And(Not(BeEmpty()), HaveEach(WithTransform((*route).inProgress, BeFalse()))))
			var events corev1.EventList
			r.Expect(r.cluster.Client.List(t.Context(), &events, client.InNamespace(r.ns), client.MatchingFields{"involvedObject.kind": "Rollout"})).To(Succeed())
			r.Expect(events.Items).To(BeEmpty())
		})
	}
}

// createExample creates a file's objects, makes its Rollout the rig's, and returns its routes.
func (r *rig) createExample(file string) (routes []*route) {
	text, err := os.ReadFile(file)
	r.Expect(err).NotTo(HaveOccurred())
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var object unstructured.Unstructured
		r.Expect(yaml.UnmarshalStrict([]byte(document), &object)).To(Succeed())
		object.SetNamespace(cmp.Or(object.GetNamespace(), r.ns))
		r.Expect(r.cluster.Client.Create(r.t.Context(), &object, client.FieldValidation("Strict"))).To(Succeed())
		switch kind := object.GetKind(); {
		case kind == "Rollout":
			r.ro, r.ns = &v1alpha1.Rollout{}, object.GetNamespace()
			r.Expect(r.cluster.Client.Get(r.t.Context(), client.ObjectKeyFromObject(&object), r.ro)).To(Succeed())
		case strings.HasSuffix(kind, "Route"):
			r.routeNS = object.GetNamespace()
			routes = append(routes, &route{rig: r, kind: config.Kind(kind), name: object.GetName()})
		}
	}
	return routes
}

func (r *rig) playSteps(routes []*route) {
	var weight int32
	for i, step := range r.spec().Steps {
		r.ro.Status.CurrentStepIndex = new(int32(i))
		var experiments []v1alpha1.WeightDestination
		switch {
		case step.SetWeight != nil:
			weight = *step.SetWeight
		case step.SetHeaderRoute != nil || step.SetMirrorRoute != nil:
			r.ok(r.step(int32(i)))
		case step.Experiment != nil:
			r.runExperiment()
			for _, template := range step.Experiment.Templates {
				r.service("trial-"+template.Name, `{name: http, port: 8080}`)
				experiments = append(experiments, v1alpha1.WeightDestination{ServiceName: "trial-" + template.Name, Weight: *template.Weight})
			}
		}
		r.ok(r.setWeight(weight, experiments...))
		for _, rt := range routes {
			r.Expect(rt.rules()).To(HaveEach(HaveField("BackendRefs", HaveEach(HaveField("Weight", HaveValue(BeNumerically("<=", 999)))))),
				"a larger weight stops a whole Gateway on AWS")
		}
	}
	r.Expect(routes).To(HaveEach(WithTransform((*route).inProgress, BeTrue())))
}

// Every other test runs under deploy/rbac.yaml, which shows that it grants enough.
func TestTheHelmValuesLoadThePluginThatTheyCopy(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	var values struct {
		Controller struct {
			InitContainers       []corev1.Container
			Volumes              []corev1.Volume
			VolumeMounts         []corev1.VolumeMount
			TrafficRouterPlugins []rolloutstypes.PluginItem
		}
		ProviderRBAC struct {
			Providers       struct{ GatewayAPI bool }
			AdditionalRules []rbacv1.PolicyRule
		}
	}
	text, err := os.ReadFile("../deploy/helm-values.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.UnmarshalStrict(text, &values)).To(Succeed())

	const binary = "rollouts-plugin-trafficrouter-gatewayapi"
	c := values.Controller
	mount := c.VolumeMounts[0]
	g.Expect(c.Volumes).To(ConsistOf(HaveField("Name", mount.Name)))
	g.Expect(c.InitContainers).To(ConsistOf(And(
		HaveField("VolumeMounts", ConsistOf(mount)), HaveField("Args", ConsistOf("cp /bin/"+binary+" "+mount.MountPath+"/")))))
	g.Expect(c.InitContainers[0].SecurityContext).To(And(
		HaveField("RunAsNonRoot", HaveValue(BeTrue())), HaveField("AllowPrivilegeEscalation", HaveValue(BeFalse())),
		HaveField("Capabilities.Drop", ConsistOf(BeEquivalentTo("ALL"))), HaveField("SeccompProfile.Type", corev1.SeccompProfileTypeRuntimeDefault),
	), "what the restricted Pod Security level asks of a container")
	g.Expect(c.TrafficRouterPlugins).To(ConsistOf(And(
		HaveField("Name", config.PluginName), HaveField("Location", "file://"+mount.MountPath+"/"+binary))))

	g.Expect(values.ProviderRBAC.Providers.GatewayAPI).To(BeTrue())
	grants, err := kube.Decode(t.Context(), strings.NewReader(trueweight.PluginRBAC()))
	g.Expect(err).NotTo(HaveOccurred())
	var beyondRoutes []rbacv1.PolicyRule
	for _, grant := range grants {
		if role, ok := grant.(*rbacv1.ClusterRole); ok {
			beyondRoutes = append(beyondRoutes, slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, "httproutes") })...)
		}
	}
	g.Expect(values.ProviderRBAC.AdditionalRules).To(ConsistOf(beyondRoutes))
}
