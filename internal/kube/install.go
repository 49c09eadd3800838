package kube

import (
	"context"
	"fmt"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Where the stock manifests put the Rollouts controller.
const (
	RolloutsNamespace = "argo-rollouts"
	RolloutsAccount   = "argo-rollouts"
	RolloutsConfigMap = "argo-rollouts-config"
)

// ApplyCRDs applies the CRDs in the files of a folder that match a pattern, and nothing else in them.
func (c *Client) ApplyCRDs(ctx context.Context, folder, pattern string) error {
	objects, err := DecodeFiles(ctx, os.DirFS(folder), pattern)
	if err != nil {
		return fmt.Errorf("read %s: %w", folder, err)
	}
	return c.ApplyAll(ctx, slices.DeleteFunc(objects, func(o client.Object) bool { return KindOf(o) != "CustomResourceDefinition" })...)
}

// Namespace returns a namespace to apply.
func Namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// KindOf returns the kind that an object names.
func KindOf(object client.Object) string { return object.GetObjectKind().GroupVersionKind().Kind }

// GetAs reads an object in the given version, which an old CRD may serve in place of that of the Go type.
func (c *Client) GetAs(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey, into client.Object) error {
	var served unstructured.Unstructured
	served.SetGroupVersionKind(kind)
	if err := c.Get(ctx, key, &served); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(served.Object, into)
}
