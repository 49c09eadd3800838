package main

import (
	"context"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// routes edits HTTPRoutes behind the real plugin's back.
type routes struct {
	dynamic.NamespaceableResourceInterface
	rollouts dynamic.NamespaceableResourceInterface
}

func connect() (routes, error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
	if err != nil {
		return routes{}, err
	}
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return routes{}, err
	}
	// Every Gateway API release serves this version.
	httpRoutes := schema.GroupVersionResource{Group: gatewayv1.GroupName, Version: "v1beta1", Resource: "httproutes"}
	return routes{client.Resource(httpRoutes), client.Resource(v1alpha1.RolloutGVR)}, nil
}

// edit shows change every route in the Rollout's namespace, and writes those that it changed.
func (r routes) edit(ctx context.Context, ro *v1alpha1.Rollout, change func(*gatewayv1.HTTPRoute)) error {
	client := r.Namespace(ro.Namespace)
	return retry.RetryOnConflict(wait.Backoff{Steps: 200, Duration: time.Millisecond}, func() error {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, object := range list.Items {
			var route gatewayv1.HTTPRoute
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &route); err != nil {
				return err
			}
			changed := route.DeepCopy()
			if change(changed); reflect.DeepEqual(changed, &route) {
				continue
			}
			if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(changed); err != nil {
				return err
			}
			if _, err := client.Update(ctx, &object, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

// editOwnRoute shows change each route that has a rule of the Rollout's, and the first such rule. Its references are
// stable and the canary, in that order.
func (r routes) editOwnRoute(ctx context.Context, ro *v1alpha1.Rollout, change func(*gatewayv1.HTTPRoute, *gatewayv1.HTTPRouteRule)) error {
	return r.edit(ctx, ro, func(route *gatewayv1.HTTPRoute) {
		if i := slices.IndexFunc(route.Spec.Rules, ownedBy(ro)); i >= 0 {
			change(route, &route.Spec.Rules[i])
		}
	})
}

// ownedBy recognises a Rollout's rule as the fixture writes it.
func ownedBy(ro *v1alpha1.Rollout) func(gatewayv1.HTTPRouteRule) bool {
	return func(rule gatewayv1.HTTPRouteRule) bool {
		return len(rule.BackendRefs) == 2 && string(rule.BackendRefs[0].Name) == ro.Spec.Strategy.Canary.StableService
	}
}
