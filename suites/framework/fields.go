package framework

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const futureField, futureValue = "futureField", "kept"

// AddFutureField gives the route's first rule a field that no program knows, as a later Gateway API release would.
// It extends the cluster's CRD for that, until remove is called.
func (r *Route) AddFutureField() (remove func()) {
	e := r.env
	crds := e.dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	mapping, err := e.Client.RESTMapper().RESTMapping(r.Manifest().GroupVersionKind().GroupKind())
	e.Must(err)
	name := mapping.Resource.GroupResource().String()
	crd, err := crds.Get(e.Ctx, name, metav1.GetOptions{})
	e.Must(err)
	versions, _, err := unstructured.NestedSlice(crd.Object, "spec", "versions")
	e.Must(err)
	edit := func(operation string) {
		for i := range versions {
			patch := fmt.Appendf(nil, `[{"op":%q,"path":"/spec/versions/%d/schema/openAPIV3Schema/properties/spec/properties/rules/items/properties/%s","value":{"type":"string"}}]`,
				operation, i, futureField)
			_, err := crds.Patch(e.Ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{})
			e.Must(err)
		}
	}

	edit("add")
	e.Await(Setup, "the API server to take a new field", ClusterBound, func() error {
		r.Patch("add", "/spec/rules/0/"+futureField, asJSON(futureValue))
		return r.HasFutureField()
	})
	return func() { edit("remove") }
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
