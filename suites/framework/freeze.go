package framework

import (
	"errors"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FreezeEndpoints stops all changes to a Service's EndpointSlices, which gateways read, until thaw is called. Its
// Endpoints object goes on changing. The same happens whenever the EndpointSlice controller backs off.
func (e *Env) FreezeEndpoints(service string) (thaw func()) {
	trial := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: service + "-trial"}, AddressType: discoveryv1.AddressTypeIPv4,
	}
	// A slice is named after its Service, with a suffix.
	allow := e.refuseWrites("endpointslices", fmt.Sprintf("object.metadata.name.startsWith(%q)", service), func() error {
		return e.Client.Create(e.Ctx, trial.DeepCopy(), client.DryRunAll)
	})
	return func() {
		allow()
		e.wake(serviceFor(e.Namespace, service, ""))
	}
}

// Freeze has the API server refuse every change to the route but to its status, until thaw is called.
func (r *Route) Freeze() (thaw func()) {
	e, trial := r.env, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"trial":"yes"}}}`))
	return e.refuseWrites(strings.ToLower(string(r.Kind))+"s", fmt.Sprintf("object.metadata.name == %q", r.Name), func() error {
		return e.Client.Patch(e.Ctx, r.Manifest(), trial, client.DryRunAll)
	})
}

// FreezePods keeps any further pod from being created in the spec's namespace, until thaw is called. If revisions are
// given, it stops only their pods.
func (e *Env) FreezePods(revisions ...string) (thaw func()) {
	condition, tried := "oldObject == null", FirstRevision
	if len(revisions) > 0 {
		condition, tried = fmt.Sprintf("%s && object.metadata.labels.%s in %s", condition, revisionLabel, asJSON(revisions)), revisions[0]
	}
	template := PodTemplate(e.Target.BackendImage, "trial", tried)
	trial := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "trial", Labels: template.Labels}, Spec: template.Spec}
	allow := e.refuseWrites("pods", condition, func() error {
		return e.Client.Create(e.Ctx, trial.DeepCopy(), client.DryRunAll)
	})
	return func() {
		allow()
		var sets appsv1.ReplicaSetList
		e.Must(e.Client.List(e.Ctx, &sets, client.InNamespace(e.Namespace)))
		for _, set := range sets.Items {
			e.wake(&set)
		}
	}
}

// wake changes an object, which brings back at once a controller that has backed off from it.
func (e *Env) wake(object client.Object) {
	e.Must(e.Client.Patch(e.Ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"trueweight.test/thawed":"true"}}}`))))
}

// refuseWrites refuses writes to the objects in the spec's namespace for which a CEL condition holds. write tries one.
//
// The policy is cluster-wide, though it matches nothing else and goes with the spec's namespace.
func (e *Env) refuseWrites(resource, condition string, write func() error) (allow func()) {
	var namespace corev1.Namespace
	e.Must(e.Client.Get(e.Ctx, client.ObjectKey{Name: e.Namespace}, &namespace))
	meta := metav1.ObjectMeta{
		Name:            e.Namespace + "-" + resource,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID}},
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: e.Namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{resource}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "!(" + condition + ")"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}

	e.Must(write())
	e.Must(e.Client.ApplyAll(e.Ctx, policy, binding))
	e.Await(Setup, resource+" to be frozen", ClusterBound, func() error {
		if err := write(); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("a trial write was not refused"), err)
		}
		return nil
	})
	return func() {
		e.Must(errors.Join(e.Client.Delete(e.Ctx, binding), e.Client.Delete(e.Ctx, policy)))
		e.Await(Setup, resource+" to thaw", ClusterBound, write)
	}
}
