package plugin_test

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/plugin/config"
)

const (
	gatewayGroup = "gateway.networking.k8s.io"

	// pair is the backends of a rule at rest, and paired is such a rule.
	pair   = `backendRefs: [{name: stable, port: 80, weight: 100}, {name: canary, port: 80, weight: 0}]`
	paired = `{` + pair + `}`
)

func pairedAt(path string) string {
	return fmt.Sprintf(`{matches: [{path: {value: %s}}], %s}`, path, pair)
}

// route is a handle on a route in the cluster.
type route struct {
	*rig
	kind     config.Kind
	name     string
	manifest string
	// controller is the name that reports carry, if it is not an unknown one.
	controller string
	// applied is the route as the server stored the manifest.
	applied *unstructured.Unstructured
}

func (r *rig) httpRoute(name string, rules ...string) *route {
	r.t.Helper()
	return r.route(config.HTTPRoute, name, rules...)
}

func (r *rig) route(kind config.Kind, name string, rules ...string) *route {
	r.t.Helper()
	hostnames := "hostnames: [" + name + ".example.com], "
	if kind == config.TCPRoute || kind == config.UDPRoute {
		hostnames = ""
	}
	rt := &route{rig: r, kind: kind, name: name}
	rt.manifest = fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: %s}\nspec: {parentRefs: [{name: gw}], %srules: [%s]}",
		rt.resource().GroupVersion(), kind, name, r.routeNS, hostnames, strings.Join(rules, ", "))
	r.ensureGateway("gw")
	rt.sync()
	if r.cluster.versions != nil && kind == config.HTTPRoute {
		rt.report(entry{parent: "gw", behind: 99, conditions: []string{"Accepted=True"}}) // With no status it would pass for Traefik 2's.
	}
	rt.applied = rt.get()
	return rt
}

// ensureGateway creates a Gateway of a class that does not exist, unless there is one of that name.
func (r *rig) ensureGateway(name string) {
	r.t.Helper()
	gateway := &unstructured.Unstructured{}
	r.Expect(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s/v1beta1, kind: Gateway, metadata: {name: %s, namespace: %s}, spec: {gatewayClassName: %[3]s, %[4]s}}",
		gatewayGroup, name, r.routeNS, "listeners: [{name: web, port: 80, protocol: HTTP}]"), gateway)).To(Succeed())
	r.Expect(client.IgnoreAlreadyExists(r.cluster.Client.Create(r.t.Context(), gateway))).To(Succeed())
}

func (rt *route) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: gatewayGroup, Version: cmp.Or(rt.cluster.versions[string(rt.kind)], "v1"), Resource: rt.kind.Resource()}
}

func (rt *route) api() dynamic.ResourceInterface {
	return rt.cluster.dynamic.Resource(rt.resource()).Namespace(rt.routeNS)
}

// sync applies the manifest server-side, as a GitOps tool does.
func (rt *route) sync() {
	rt.t.Helper()
	_, err := rt.api().Patch(rt.t.Context(), rt.name, types.ApplyPatchType, []byte(rt.manifest), metav1.PatchOptions{FieldManager: "git", Force: new(true)})
	rt.Expect(err).NotTo(HaveOccurred())
}

func (rt *route) get() *unstructured.Unstructured {
	rt.t.Helper()
	live, err := rt.api().Get(rt.t.Context(), rt.name, metav1.GetOptions{})
	rt.Expect(err).NotTo(HaveOccurred())
	return live
}

// patch takes a merge patch or, as a list, a JSON patch. Both are written in YAML.
func (rt *route) patch(patch string, subresources ...string) {
	rt.t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	rt.Expect(err).NotTo(HaveOccurred())
	kind := types.MergePatchType
	if body[0] == '[' {
		kind = types.JSONPatchType
	}
	_, err = rt.api().Patch(rt.t.Context(), rt.name, kind, body, metav1.PatchOptions{}, subresources...)
	rt.Expect(err).NotTo(HaveOccurred())
}

func (rt *route) delete() {
	rt.Expect(rt.api().Delete(rt.t.Context(), rt.name, metav1.DeleteOptions{})).To(Succeed())
}

// rules reads any kind's rules as HTTP rules, which have every field that the tests look at.
func (rt *route) rules() []gatewayv1.HTTPRouteRule {
	rt.t.Helper()
	content := rt.get().Object
	if rt.kind == config.GRPCRoute {
		for _, rule := range content["spec"].(map[string]any)["rules"].([]any) {
			delete(rule.(map[string]any), "matches")
		}
	}
	var typed gatewayv1.HTTPRoute
	rt.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(content, &typed)).To(Succeed())
	return typed.Spec.Rules
}

// expect asserts every rule, each written like "name: stable=80 canary=20".
func (rt *route) expect(rules ...string) {
	rt.t.Helper()
	rt.Expect(rt.describe()).To(Equal(rules), "rules of "+rt.name)
}

func (rt *route) describe() (got []string) {
	for _, rule := range rt.rules() {
		var words []string
		if rule.Name != nil {
			words = append(words, string(*rule.Name)+":")
		}
		for _, ref := range rule.BackendRefs {
			words = append(words, fmt.Sprintf("%s=%d", ref.Name, *ref.Weight))
		}
		got = append(got, strings.Join(words, " "))
	}
	return got
}

// expectAsApplied asserts that nothing of the plugin's is left.
func (rt *route) expectAsApplied() {
	rt.t.Helper()
	live := rt.get()
	rt.Expect(live.Object["spec"]).To(Equal(rt.applied.Object["spec"]))
	rt.Expect(live.GetLabels()).To(Equal(rt.applied.GetLabels()))
	rt.Expect(live.GetAnnotations()).To(Equal(rt.applied.GetAnnotations()))
}

func (rt *route) expectNoWrite(during func()) {
	rt.t.Helper()
	before := rt.get().GetResourceVersion()
	during()
	rt.Expect(rt.get().GetResourceVersion()).To(Equal(before), "the route was written")
}

func (rt *route) inProgress() bool {
	return rt.get().GetLabels()[config.DefaultLabelKey] == config.DefaultLabelValue
}

func (rt *route) label(labels string) *route {
	rt.patch(`metadata: {labels: {` + labels + `}}`)
	rt.applied = rt.get()
	return rt
}

// pods gives a revision its ReplicaSet, with so many available pods.
func (r *rig) pods(revision string, available int) {
	r.t.Helper()
	name := r.ro.Name + "-" + revision
	r.apply(`
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: %[1]s
  namespace: %[2]s
  labels: &labels {rollouts-pod-template-hash: %[3]s}
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: %[4]s, uid: uid, controller: true}]
spec: {replicas: %[5]d, selector: {matchLabels: *labels}, template: {metadata: {labels: *labels}, spec: {containers: [{name: app, image: app}]}}}`,
		name, r.ns, revision, r.ro.Name, available)
	r.patchObject(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "replicasets"}, name,
		fmt.Sprintf(`{"status": {"replicas": %[1]d, "readyReplicas": %[1]d, "availableReplicas": %[1]d}}`, available), "status")
}

func (r *rig) patchObject(resource schema.GroupVersionResource, name, patch string, subresources ...string) {
	r.t.Helper()
	_, err := r.cluster.dynamic.Resource(resource).Namespace(r.ns).Patch(r.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	r.Expect(err).NotTo(HaveOccurred())
}

// endpoints gives a Service one ready pod of each revision.
func (r *rig) endpoints(service string, revisions ...string) {
	r.t.Helper()
	var subsets []string
	for i, revision := range revisions {
		r.apply("apiVersion: v1\nkind: Pod\nmetadata: {name: pod-%[1]s, namespace: %[2]s, labels: {rollouts-pod-template-hash: %[1]s}}\n"+
			"spec: {containers: [{name: app, image: app}]}", revision, r.ns)
		subsets = append(subsets, fmt.Sprintf(`{addresses: [{ip: 10.0.0.%d, targetRef: {kind: Pod, name: pod-%s}}], ports: [{port: 80}]}`, i+1, revision))
	}
	if len(subsets) == 0 {
		subsets = []string{`{notReadyAddresses: [{ip: 10.0.0.1}], ports: [{port: 80}]}`}
	}
	r.apply("apiVersion: v1\nkind: Endpoints\nmetadata: {name: %s, namespace: %s}\nsubsets: [%s]", service, r.ns, strings.Join(subsets, ", "))
}

// slice gives a Service an EndpointSlice with the pod of one revision, which endpoints has made.
func (r *rig) slice(service, revision string, ready bool) {
	r.t.Helper()
	r.apply("apiVersion: discovery.k8s.io/v1\nkind: EndpointSlice\nmetadata: {name: %[1]s-0, namespace: %[2]s, labels: {kubernetes.io/service-name: %[1]s}}\n"+
		"addressType: IPv4\nendpoints: [{addresses: [10.0.0.1], conditions: {ready: %[4]t}, targetRef: {kind: Pod, name: pod-%[3]s}}]", service, r.ns, revision, ready)
}

func (r *rig) service(name, ports string) {
	r.t.Helper()
	r.apply("apiVersion: v1\nkind: Service\nmetadata: {name: %s, namespace: %s}\nspec: {ports: [%s]}", name, r.ns, ports)
}

// lock has the API server refuse every change to the route, until the returned function is called.
func (rt *route) lock() (unlock func()) {
	rt.t.Helper()
	rt.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: lock}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {locked: "yes"}}
    resourceRules: [{apiGroups: [%s], apiVersions: ["*"], operations: [UPDATE], resources: [httproutes]}]
  validations: [{expression: "object.spec == oldObject.spec", message: the route is locked}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: lock}
spec: {policyName: lock, validationActions: [Deny]}`, gatewayGroup)
	rt.patch(`metadata: {labels: {locked: "yes"}}`)
	rt.Eventually(func() error {
		_, err := rt.api().Patch(rt.t.Context(), rt.name, types.MergePatchType, []byte(`{"spec": {"hostnames": ["probe.example.com"]}}`),
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}, "1m", "100ms").Should(MatchError(ContainSubstring("locked")))
	return func() { rt.patch(`metadata: {labels: {locked: null}}`) }
}

// gateway creates a Gateway whose class lists the features, which are written in JSON.
func (r *rig) gateway(name, features string) {
	r.t.Helper()
	r.apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: %[1]s}
spec: {controllerName: example.com/gateway}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %[2]s, namespace: %[1]s}
spec: {gatewayClassName: %[1]s, listeners: [{name: web, port: 80, protocol: HTTP}]}`, r.routeNS, name)
	clusterWide := *r
	clusterWide.ns = ""
	clusterWide.patchObject(schema.GroupVersionResource{Group: gatewayGroup, Version: "v1", Resource: "gatewayclasses"}, r.routeNS,
		`{"status": {"supportedFeatures": [`+features+`]}}`, "status")
}

// store creates or updates the Rollout in the cluster if the test has changed it, and gives the rig's copy the
// identity that it has there.
func (r *rig) store() {
	r.t.Helper()
	if reflect.DeepEqual(r.ro, r.stored) {
		return
	}
	ctx, stored := r.t.Context(), r.ro.DeepCopy()
	if stored.Spec.Selector == nil {
		stored.Spec.Selector, stored.Spec.Template.Spec.Containers = &metav1.LabelSelector{}, []corev1.Container{}
	}
	var live v1alpha1.Rollout
	if err := r.cluster.Client.Get(ctx, client.ObjectKeyFromObject(stored), &live); err == nil {
		stored.ObjectMeta = live.ObjectMeta
		r.Expect(r.cluster.Client.Update(ctx, stored)).To(Succeed())
	} else {
		r.Expect(r.cluster.Client.Create(ctx, stored)).To(Succeed())
	}
	stored.Status = *r.ro.Status.DeepCopy()
	r.Expect(r.cluster.Client.Status().Update(ctx, stored)).To(Succeed())
	r.ro.ObjectMeta = stored.ObjectMeta
	r.stored = r.ro.DeepCopy()
}

// experiment makes the current step one with a running experiment, and returns what the controller then asks for.
func (r *rig) experiment(weight int32, services ...string) (arms []v1alpha1.WeightDestination) {
	r.t.Helper()
	step := &v1alpha1.RolloutExperimentStep{}
	for _, name := range services {
		step.Templates = append(step.Templates, v1alpha1.RolloutExperimentTemplate{
			Name: name, SpecRef: v1alpha1.CanarySpecRef, Weight: &weight, Service: &v1alpha1.TemplateService{Name: name},
		})
		arms = append(arms, v1alpha1.WeightDestination{ServiceName: name, Weight: weight})
	}
	r.ro.Status.CurrentStepIndex = new(int32(len(r.spec().Steps)))
	r.spec().Steps = append(r.spec().Steps, v1alpha1.CanaryStep{Experiment: step})
	r.runExperiment()
	return arms
}

// runExperiment gives the current step its Experiment, in which each template has a pod.
func (r *rig) runExperiment() {
	r.t.Helper()
	r.ro.Status.Canary.CurrentExperiment = "trial"
	var statuses []string
	for _, template := range r.spec().Steps[ptr.Deref(r.ro.Status.CurrentStepIndex, 0)].Experiment.Templates {
		statuses = append(statuses, fmt.Sprintf(`{"name": %q, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}`, template.Name))
	}
	r.apply("apiVersion: argoproj.io/v1alpha1\nkind: Experiment\nmetadata: {name: trial, namespace: %s}\nspec: {templates: []}", r.ns)
	r.reportExperiment(`{"phase": "Running", "templateStatuses": [` + strings.Join(statuses, ", ") + `]}`)
}

func (r *rig) reportExperiment(status string) {
	r.t.Helper()
	r.patchObject(v1alpha1.SchemeGroupVersion.WithResource("experiments"), "trial", `{"status": `+status+`}`)
}
