// Package install applies the stock manifests of the Gateway API and Argo Rollouts to a cluster.
package install

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/matrix"
)

// Where the stock manifests put the Rollouts controller.
const (
	RolloutsNamespace = "argo-rollouts"
	RolloutsAccount   = "argo-rollouts"
)

// CRDs applies the CRDs in the files of a bundle that match a pattern, and nothing else in them.
func CRDs(ctx context.Context, c *kube.Client, bundle programs.Installed, pattern string) error {
	objects, err := kube.DecodeFiles(ctx, os.DirFS(bundle.Path), pattern)
	if err != nil {
		return fmt.Errorf("read %s %s: %w", bundle.Name, bundle.Version, err)
	}
	return c.ApplyAll(ctx, slices.DeleteFunc(objects, func(o client.Object) bool { return kind(o) != "CustomResourceDefinition" })...)
}

// GatewayAPI applies one channel of the bundle from programs.GatewayAPI.
// It leaves out the bundle's admission policy, whose only job is to forbid other bundles.
func GatewayAPI(ctx context.Context, c *kube.Client, bundle programs.Installed, channel matrix.Channel) error {
	return CRDs(ctx, c, bundle, path.Join(string(channel), "gateway.networking.*.yaml"))
}

// Rollouts applies the stock CRDs, RBAC and ConfigMap from programs.RolloutsManifests, without the controller itself.
func Rollouts(ctx context.Context, c *kube.Client, bundle programs.Installed) error {
	objects, err := kube.DecodeFiles(ctx, os.DirFS(bundle.Path), "install.yaml")
	if err != nil {
		return fmt.Errorf("read %s %s: %w", bundle.Name, bundle.Version, err)
	}
	wanted := []client.Object{Namespace(RolloutsNamespace)}
	for _, object := range objects {
		switch kind(object) {
		case "Deployment", "Service":
			continue
		case "ServiceAccount", "ConfigMap", "Secret":
			object.SetNamespace(RolloutsNamespace)
		}
		wanted = append(wanted, object)
	}
	return c.ApplyAll(ctx, wanted...)
}

// Namespace returns a namespace to apply.
func Namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func kind(object client.Object) string { return object.GetObjectKind().GroupVersionKind().Kind }
