// Package gitops drives Argo CD and Flux for the specs, from the recipes that the docs give to users.
package gitops

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Tool is Argo CD or Flux.
type Tool struct {
	Name         string
	System       target.System
	FieldManager string
	// Follow returns the objects that have the tool sync a source, for the caller to apply.
	Follow func(ctx context.Context, c client.Client, source Source) ([]client.Object, Syncer, error)
}

// Source is a repository and the namespace that it is applied to.
type Source struct {
	URL, Namespace string
	// Recipe is false to leave out what the recipe has the tool ignore.
	Recipe bool
}

// Syncer is a tool at work on one source.
type Syncer interface {
	// Refresh asks the tool to read Git and the cluster again.
	Refresh(ctx context.Context) error
	// InSync returns nil once the tool has done so, and has found the cluster to be as the commit says.
	InSync(ctx context.Context, revision string) error
}

// object is one of a tool's own, whose Go types are too costly to import.
type object struct {
	*unstructured.Unstructured
	client client.Client
}

// recipe returns the objects of a tool's file, named after the source's namespace.
func recipe(ctx context.Context, c client.Client, tool target.System, source Source) ([]object, error) {
	decoded, err := kube.Decode(ctx, strings.NewReader(trueweight.DeployFile("gitops/"+string(tool)+".yaml")))
	if err != nil {
		return nil, fmt.Errorf("read the recipe for %s: %w", tool, err)
	}
	objects := make([]object, len(decoded))
	for i, o := range decoded {
		o.SetName(source.Namespace)
		objects[i] = object{o.(*unstructured.Unstructured), c}
	}
	return objects, nil
}

// set replaces a text in the spec, by a path such as source.repoURL.
func (o object) set(path, value string) error {
	return unstructured.SetNestedField(o.Object, value, strings.Split("spec."+path, ".")...)
}

func (o object) remove(path string) {
	unstructured.RemoveNestedField(o.Object, strings.Split("spec."+path, ".")...)
}

func (o object) annotate(ctx context.Context, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	return o.client.Patch(ctx, o.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

// read returns the live object as a T.
func read[T any](ctx context.Context, o object) (live T, err error) {
	fields := o.DeepCopy()
	if err := o.client.Get(ctx, client.ObjectKeyFromObject(o), fields); err != nil {
		return live, err
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields.Object, &live)
	return live, err
}
