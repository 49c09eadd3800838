package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/cluster/kube"
)

const requestTimeout = 20 * time.Second

func (e *exam) connect(connect func() (*rest.Config, error)) error {
	restConfig, err := connect()
	if err != nil {
		return err
	}
	restConfig = rest.CopyConfig(restConfig)
	restConfig.Timeout = requestTimeout
	if e.client, err = kube.New(restConfig); err != nil {
		return err
	}
	api, err := discovery.NewDiscoveryClientForConfig(e.client.Config)
	if err != nil {
		return err
	}
	// A broken add-on, such as a metrics server, fails only its own group.
	groups, err := api.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	e.served = map[schema.GroupKind]schema.GroupVersionKind{}
	for _, group := range groups {
		for _, resource := range group.APIResources {
			kind := schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind)
			e.served[kind.GroupKind()] = kind
		}
	}
	return nil
}

// gatewayKind returns a Gateway API kind in a version that the cluster serves.
func (e *exam) gatewayKind(kind string) (schema.GroupVersionKind, bool) {
	served, ok := e.served[schema.GroupKind{Group: gatewayv1.GroupName, Kind: kind}]
	return served, ok
}

// get reads a Gateway API object, in whichever version is served, into a type that has only the fields of interest.
func get[T any](ctx context.Context, e *exam, kind string, key client.ObjectKey, into *T) (*unstructured.Unstructured, error) {
	served, ok := e.gatewayKind(kind)
	if !ok {
		return nil, fmt.Errorf("the cluster does not serve %s", kind)
	}
	var object unstructured.Unstructured
	object.SetGroupVersionKind(served)
	if err := e.client.Get(ctx, key, &object); err != nil {
		return nil, err
	}
	return &object, convert(&object, into)
}

func (e *exam) list(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := e.client.List(ctx, &list, options...)
	return list.Items, err
}

func convert[T any](object *unstructured.Unstructured, into *T) error {
	data, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

var releaseTag = regexp.MustCompile(`^v?\d+\.\d+(\.\d+)?`)

// running reports whether a Deployment runs an image whose name ends so, and in which version if the tag tells.
func running(deployment appsv1.Deployment, repository string) (version string, found bool) {
	for _, container := range deployment.Spec.Template.Spec.Containers {
		tagged, _, _ := strings.Cut(container.Image, "@")
		if tag, err := name.NewTag(tagged); err == nil && strings.HasSuffix("/"+tag.RepositoryStr(), "/"+repository) {
			return releaseTag.FindString(tag.TagStr()), true
		}
	}
	return "", false
}
