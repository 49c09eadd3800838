package kube

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/e2e-framework/klient/decoder"
	"sigs.k8s.io/e2e-framework/klient/k8s"
)

// Decode reads a stream of YAML documents.
func Decode(ctx context.Context, manifest io.Reader) ([]client.Object, error) {
	var objects []client.Object
	err := decoder.DecodeEach(ctx, manifest, func(_ context.Context, object k8s.Object) error {
		objects = append(objects, object)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("decode manifest: %w", err)
	}
	return objects, nil
}

// DecodeFiles reads the YAML files that match a pattern. No match is an error.
func DecodeFiles(ctx context.Context, files fs.FS, pattern string) ([]client.Object, error) {
	var objects []client.Object
	err := decoder.DecodeEachFile(ctx, files, pattern, func(_ context.Context, object k8s.Object) error {
		objects = append(objects, object)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", pattern, err)
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("no manifest matches %s", pattern)
	}
	return objects, nil
}

// ApplyYAML applies every document of a manifest, as ApplyAll does.
func (c *Client) ApplyYAML(ctx context.Context, manifest string) error {
	objects, err := Decode(ctx, strings.NewReader(manifest))
	if err != nil {
		return err
	}
	return c.ApplyAll(ctx, objects...)
}

// ApplyAll applies objects server-side, in order, and waits until the CRDs among them are established.
// An object that names its apiVersion is sent as that version, whatever its Go type.
func (c *Client) ApplyAll(ctx context.Context, objects ...client.Object) error {
	var crds []string
	for _, object := range objects {
		u, err := c.untyped(object)
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(u), client.FieldOwner(FieldOwner), client.ForceOwnership); err != nil {
			return fmt.Errorf("apply %s %s: %w", u.GetKind(), object.GetName(), err)
		}
		if KindOf(object) == "CustomResourceDefinition" {
			crds = append(crds, object.GetName())
		}
	}
	for _, name := range crds {
		if err := Await(ctx, "CRD "+name+" to be established", time.Minute, c.established(name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) untyped(object client.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return nil, fmt.Errorf("convert %s: %w", object.GetName(), err)
	}
	delete(fields, "status")
	u := &unstructured.Unstructured{Object: fields}
	if u.GetKind() == "" {
		kind, err := c.GroupVersionKindFor(object)
		if err != nil {
			return nil, fmt.Errorf("find the kind of %s: %w", object.GetName(), err)
		}
		u.SetGroupVersionKind(kind)
	}
	return u, nil
}

func (c *Client) established(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := c.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
			return err
		}
		for _, condition := range crd.Status.Conditions {
			if condition.Type == apiextensionsv1.Established && condition.Status == apiextensionsv1.ConditionTrue {
				return c.discovered(crd)
			}
		}
		return fmt.Errorf("its conditions are %s", Conditions(crd.Status.Conditions))
	}
}

// discovered reports whether clients can find a CRD's kind, which on a busy machine comes a moment after it is established.
func (c *Client) discovered(crd apiextensionsv1.CustomResourceDefinition) error {
	for _, version := range crd.Spec.Versions {
		if version.Served {
			_, err := c.RESTMapper().RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, version.Name)
			return err
		}
	}
	return nil
}
