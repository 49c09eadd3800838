package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
	"github.com/trueweight/trueweight/suites/traffic"
)

const (
	trialName = "trial"
	// A cluster may first have to add a node, and a cloud load balancer takes minutes to learn a route.
	trialTimeout = 5 * time.Minute
)

// try sends one request through a new route to a new Pod. Whatever would fail every spec then fails once, by name.
func (c *Cluster) try(ctx context.Context) error {
	namespace := "tw-trial-" + c.run
	named := metav1.ObjectMeta{Namespace: namespace, Name: trialName}
	err := c.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: c.target.NamespaceLabels}})
	if err != nil {
		return fmt.Errorf("create a namespace: %w", err)
	}
	template := framework.PodTemplate(c.target.BackendImage, trialName, "v1")
	pod := &corev1.Pod{ObjectMeta: named, Spec: template.Spec}
	pod.Labels = template.Labels
	if err := c.runPod(ctx, pod); err != nil {
		return err
	}

	port := backend.PodPorts().HTTP
	host := trialName + "." + namespace + "." + c.target.Domain
	listener := c.target.Listeners[target.HTTP]
	route := &gatewayv1.HTTPRoute{TypeMeta: metav1.TypeMeta{APIVersion: c.apiVersion, Kind: "HTTPRoute"}, ObjectMeta: named}
	route.Spec.Hostnames = []gatewayv1.Hostname{gatewayv1.Hostname(host)}
	route.Spec.ParentRefs = []gatewayv1.ParentReference{{
		Namespace: new(gatewayv1.Namespace(c.target.GatewayNamespace)), Name: gatewayv1.ObjectName(c.target.GatewayName),
		SectionName: new(gatewayv1.SectionName(listener.Name)),
	}}
	route.Spec.Rules = []gatewayv1.HTTPRouteRule{{BackendRefs: []gatewayv1.HTTPBackendRef{{
		BackendRef: gatewayv1.BackendRef{BackendObjectReference: gatewayv1.BackendObjectReference{Name: trialName, Port: &port}},
	}}}}
	service := &corev1.Service{ObjectMeta: named, Spec: corev1.ServiceSpec{Selector: pod.Labels, Ports: []corev1.ServicePort{{Name: "http", Port: port}}}}
	if err := c.client.ApplyAll(ctx, service, route); err != nil {
		return err
	}
	return c.awaitRoute(ctx, route, traffic.Request{Protocol: traffic.HTTP, Address: listener.Address, Host: host})
}

func (c *Cluster) runPod(ctx context.Context, pod *corev1.Pod) error {
	// A Pod is refused until the namespace has its ServiceAccount.
	err := kube.Await(ctx, "the new namespace's ServiceAccount", trialTimeout, func(ctx context.Context) error {
		return c.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: "default"}, &corev1.ServiceAccount{})
	})
	if err != nil {
		return err
	}
	if err := c.client.Create(ctx, pod); err != nil {
		return fmt.Errorf("create a backend Pod: %w", err)
	}
	var hopeless error
	err = kube.Await(ctx, "a backend Pod to be ready", trialTimeout, func(ctx context.Context) error {
		err := c.client.PodReady(pod)(ctx)
		if failure := kube.FailedPull(*pod); failure != nil {
			err = fmt.Errorf("%w\npush it with `trueweight image NAME --push` to a registry that the nodes can read, "+
				"or load the archive from `trueweight image NAME --output FILE` into them", failure)
			if !failure.Final {
				return err
			}
			hopeless = err
		}
		if hopeless = cmp.Or(hopeless, crash(*pod)); hopeless != nil {
			return nil //nolint:nilerr // It ends the wait, and is returned below.
		}
		return err
	})
	return cmp.Or(err, hopeless)
}

func crash(pod corev1.Pod) error {
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.LastTerminationState.Terminated; ended != nil && status.Name == pod.Spec.Containers[0].Name {
			return fmt.Errorf("the image %s exits with status %d: make it with this release's `trueweight image`, and give the nodes' --arch", status.Image, ended.ExitCode)
		}
	}
	return nil
}

// awaitRoute also learns whether the gateway writes route status, unless the user has named the features.
func (c *Cluster) awaitRoute(ctx context.Context, route *gatewayv1.HTTPRoute, request traffic.Request) error {
	conditions := func(ctx context.Context) (all []metav1.Condition) {
		var live gatewayv1.HTTPRoute
		if c.get(ctx, route.Kind, client.ObjectKeyFromObject(route), &live) == nil {
			for _, parent := range live.Status.Parents {
				all = append(all, parent.Conditions...)
			}
		}
		return all
	}
	var refused error
	err := kube.Await(ctx, "an answer through the Gateway at "+request.Address, trialTimeout, func(ctx context.Context) error {
		accepted := meta.FindStatusCondition(conditions(ctx), string(gatewayv1.RouteConditionAccepted))
		if accepted != nil && accepted.Status == metav1.ConditionFalse && accepted.Reason != string(gatewayv1.RouteReasonPending) {
			refused = fmt.Errorf("the Gateway refuses a route for %s from a new namespace: %s: %s", request.Host, accepted.Reason, accepted.Message)
			return nil
		}
		_, err := traffic.Ask(ctx, request)
		if errors.Is(err, syscall.ECONNREFUSED) {
			refused = fmt.Errorf("nothing listens at %s: check --address, and that the Gateway is ready", request.Address)
			return nil
		}
		return err
	})
	if err = cmp.Or(err, refused); err != nil || len(c.options.Features) > 0 {
		return err
	}
	// Status may lag behind traffic.
	const lag = 10 * time.Second
	err = kube.Await(ctx, "the route's status", lag, func(ctx context.Context) error {
		if !slices.ContainsFunc(conditions(ctx), func(c metav1.Condition) bool { return c.ObservedGeneration > 0 }) {
			return errors.New("no condition has an observedGeneration")
		}
		return nil
	})
	c.target.Features[feature.RouteStatus] = err == nil
	return context.Cause(ctx)
}
