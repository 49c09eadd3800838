package framework

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const futureField, futureValue = "futureField", "kept"

// AllowFutureField lets the rules of the route's kind have a field that no program knows, as a later Gateway API release
// would. Call it before Start, since a change to a CRD ends every watch on its objects. For that reason it is not undone.
func (r *Route) AllowFutureField() {
	e, kind := r.env, r.Manifest().GroupVersionKind()
	crds := e.dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	mapping, err := e.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	e.Must(err)
	crd, err := crds.Get(e.Ctx, mapping.Resource.GroupResource().String(), metav1.GetOptions{})
	e.Must(err)
	versions, _, err := unstructured.NestedSlice(crd.Object, "spec", "versions")
	e.Must(err)
	var edits []string
	for i := range versions {
		edits = append(edits, fmt.Sprintf(
			`{"op":"add","path":"/spec/versions/%d/schema/openAPIV3Schema/properties/spec/properties/rules/items/properties/%s","value":{"type":"string"}}`, i, futureField))
	}
	_, err = crds.Patch(e.Ctx, crd.GetName(), types.JSONPatchType, []byte("["+strings.Join(edits, ",")+"]"), metav1.PatchOptions{})
	e.Must(err)

	trial := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"rules": []any{map[string]any{futureField: futureValue}}}}}
	trial.SetGroupVersionKind(kind)
	trial.SetName(e.Namespace)
	e.Await(Setup, "the API server to take a new field", ClusterBound, func() error {
		options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
		_, err := e.dynamic.Resource(mapping.Resource).Namespace(e.Target.GatewayNamespace).Create(e.Ctx, trial, options)
		return err
	})
}

// AddFutureField gives the route's first rule that field.
func (r *Route) AddFutureField() {
	r.Patch("add", "/spec/rules/0/"+futureField, asJSON(futureValue))
	r.env.Must(r.HasFutureField())
}

// HasFutureField returns an error unless the live route has what AddFutureField gave it.
func (r *Route) HasFutureField() error {
	live, err := r.resource.Get(r.env.Ctx, r.Name, metav1.GetOptions{})
	r.env.Must(err)
	rules, _, err := unstructured.NestedSlice(live.Object, "spec", "rules")
	r.env.Must(err)
	if rule, ok := rules[0].(map[string]any); !ok || rule[futureField] != futureValue {
		return fmt.Errorf("no %s in the rule %s", futureField, asJSON(rules[0]))
	}
	return nil
}
