package framework

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/kube"
)

// Dump writes into dir what it takes to understand a failure: the objects, the events, every version of each
// route and the failed requests.
func (e *Env) Dump(ctx context.Context, dir string) error {
	files := map[string]*bytes.Buffer{}
	file := func(name string) *bytes.Buffer {
		if files[name] == nil {
			files[name] = new(bytes.Buffer)
		}
		return files[name]
	}
	var errs []error
	document := func(name string, object metav1.Object) {
		object.SetManagedFields(nil)
		data, err := yaml.Marshal(object)
		errs = append(errs, err)
		fmt.Fprintf(file(name+".yaml"), "---\n%s", data)
	}

	for _, namespace := range e.namespaces {
		for _, resource := range []schema.GroupVersionResource{
			{Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"},
			{Group: "argoproj.io", Version: "v1alpha1", Resource: "analysisruns"},
			{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"},
			{Version: "v1", Resource: "services"},
			{Version: "v1", Resource: "pods"},
		} {
			list, err := e.dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				errs = append(errs, err)
				continue
			}
			for i := range list.Items {
				document(resource.Resource, &list.Items[i])
			}
		}
	}
	events, err := e.events(ctx)
	errs = append(errs, err)
	for _, event := range events {
		fmt.Fprintln(file("events.txt"), describeEvent(event))
	}
	for _, route := range e.routes {
		for _, version := range route.versions {
			object, err := encode(version, version.GroupVersionKind())
			if err != nil {
				errs = append(errs, err)
				continue
			}
			document(strings.ToLower(string(route.Kind))+"-"+route.Name, object)
		}
	}
	for _, probe := range e.probes {
		for _, record := range probe.Records() {
			if record.Err != nil {
				fmt.Fprintf(file("failed-requests.txt"), "%s %s: %v\n", record.At.Format("15:04:05.000"), probe.Name, record.Err)
			}
		}
	}
	errs = append(errs, os.MkdirAll(dir, 0o755))
	for name, content := range files {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), content.Bytes(), 0o644))
	}
	return errors.Join(errs...)
}

// Remove deletes the routes and then the namespaces, so that no gateway sees a route whose Services are gone.
// On a shared cluster it waits until nothing is left.
func (e *Env) Remove(ctx context.Context) error {
	var errs []error
	for _, route := range e.routes {
		if route.exists {
			errs = append(errs, client.IgnoreNotFound(route.resource.Delete(ctx, route.Name, metav1.DeleteOptions{})))
		}
	}
	errs = append(errs, e.applyListeners(ctx, nil))
	for _, object := range e.objects {
		if !slices.Contains(e.namespaces, object.GetNamespace()) {
			errs = append(errs, client.IgnoreNotFound(e.Client.Delete(ctx, object)))
		}
	}
	for _, name := range e.created {
		errs = append(errs, client.IgnoreNotFound(e.Client.Delete(ctx, e.namespace(name))))
		// A namespace's Services would otherwise go many seconds later, in the middle of the next spec.
		if e.Target.Serial {
			errs = append(errs, e.Client.DeleteAllOf(ctx, &corev1.Service{}, client.InNamespace(name)))
		}
	}
	if !e.Target.Shared {
		return errors.Join(errs...)
	}
	for _, name := range e.created {
		errs = append(errs, kube.Await(ctx, "namespace "+name+" to be deleted", ClusterBound, e.Client.Deleted(e.namespace(name))))
	}
	return errors.Join(errs...)
}
