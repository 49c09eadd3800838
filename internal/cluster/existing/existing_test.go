package existing

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

func TestTheContextIsNeverAssumed(t *testing.T) {
	t.Setenv("KUBECONFIG", "testdata/kubeconfig")
	g := NewWithT(t)
	for context, want := range map[string]string{"": "--context, since", "stage": `no context "stage"; it has ["production" "staging"]`} {
		err := New(Options{Context: context, Gateway: "infra/main", Addresses: []string{"localhost"}, BackendImage: "backend"}, nil).Prepare(t.Context())
		g.Expect(err).To(MatchError(ContainSubstring(want)))
		g.Expect(exit.Of(err)).To(Equal(exit.Usage))
	}
	g.Expect(findContext("", "staging")).To(MatchRegexp("^/.*/testdata/kubeconfig$"))
}

func TestOnARealAPIServer(t *testing.T) {
	server := apitest.Start(t)
	g, ctx, api := NewWithT(t), t.Context(), server.Client
	config, err := clientcmd.LoadFromFile(server.Kubeconfig)
	g.Expect(err).NotTo(HaveOccurred())
	options := Options{
		Kubeconfig: server.Kubeconfig, Context: config.CurrentContext,
		Gateway: "default/main", Addresses: []string{"localhost"}, BackendImage: "backend", Features: []string{"grpc-route"},
	}
	lacks := func(want string) {
		t.Helper()
		err := New(options, nil).Prepare(ctx)
		g.Expect(err).To(MatchError(ContainSubstring(want)))
		g.Expect(exit.Of(err)).To(Equal(exit.CannotRun))
	}

	lacks("the cluster needs the Gateway API")
	g.Expect(server.InstallGatewayAPI(ctx, "v1.6.3", providers.Standard)).To(Succeed())
	lacks("install Argo Rollouts")
	const rolloutsConfig = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: argo-rollouts-config}, data: {trafficRouterPlugins: '[{name: argoproj-labs/"
	g.Expect(api.ApplyYAML(ctx, "---\n"+rolloutsConfig+"gatewayapi}]'}}")).To(Succeed())
	lacks("lists no plugin named argoproj-labs/gatewayAPI")
	g.Expect(api.ApplyYAML(ctx, "---\n"+rolloutsConfig+"gatewayAPI, location: x}]'}}")).To(Succeed())
	labels := map[string]string{"app": "rollouts"}
	controller := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "rollouts"}}
	controller.Spec.Selector, controller.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	controller.Spec.Template.Spec.Containers = []corev1.Container{{Name: "argo-rollouts", Image: "mirror.example.com:5000/argo-rollouts:v1.9.2"}}
	g.Expect(api.Create(ctx, controller)).To(Succeed())
	lacks("has a ready pod")
	controller.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1}
	g.Expect(api.Status().Update(ctx, controller)).To(Succeed())
	lacks("read --gateway default/main")
	g.Expect(api.ApplyYAML(ctx, `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: default, name: main}
spec: {gatewayClassName: kgateway, listeners: [{name: web, protocol: HTTP, port: 80, `+open+`}]}`)).To(Succeed())

	ours, other := New(options, nil), New(options, nil)
	g.Expect(ours.Prepare(ctx)).To(Succeed())
	g.Expect(ours.Cell().String()).To(HavePrefix("kgateway unknown, Gateway API v1.6.3 standard, Rollouts v1.9.2, Kubernetes v1."))
	g.Expect(ours.target.Shared).To(BeTrue())
	g.Expect(ours.target.Features).To(And(HaveKeyWithValue(feature.GRPCRoute, true), HaveKeyWithValue(feature.PingPong, false)))

	controller.Spec.Template.Spec.Containers[0].Image = "argo-rollouts:latest"
	g.Expect(api.Update(ctx, controller)).To(Succeed())
	lacks(`does not tell the version of rollouts-controller (it has "latest"), which decides the specs that can run: state it with --rollouts`)
	options.Rollouts = "1.10"
	stated := New(options, nil)
	g.Expect(stated.Prepare(ctx)).To(Succeed())
	g.Expect(stated.target.Features).To(HaveKeyWithValue(feature.PingPong, true))
	g.Expect(stated.components).To(ContainElement(And(HaveField("Version", "v1.10"), HaveField("Caveat", ContainSubstring("not observed")))))
	options.GatewayAPI = "1.5"
	g.Expect(New(options, nil).Prepare(ctx)).To(MatchError(ContainSubstring("the cluster runs gateway-api v1.6.3, not 1.5")))

	for name, run := range map[string]*Cluster{"ours": ours, "another-run": other} {
		g.Expect(api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: run.namespaceLabels()}})).To(Succeed())
	}
	// No namespace controller runs here, so a deleted namespace stays.
	g.Expect(ours.removeNamespaces(ctx)).To(MatchError("ours is still there"))
	var terminating corev1.NamespaceList
	g.Expect(api.List(ctx, &terminating, client.MatchingFields{"status.phase": string(corev1.NamespaceTerminating)})).To(Succeed())
	g.Expect(terminating.Items).To(ConsistOf(HaveField("Name", "ours")))
}
