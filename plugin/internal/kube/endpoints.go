package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	pods           = resource{"/api/v1", "pods"}
	endpoints      = resource{"/api/v1", "endpoints"}
	endpointSlices = resource{"/apis/discovery.k8s.io/v1", "endpointslices"}
)

// ReadyPods counts a Service's ready endpoints: those that are pods of the revision, and the others.
// With no revision, all of them match.
func (c *Client) ReadyPods(ctx context.Context, namespace, service, revision string) (matching, others int, err error) {
	ready, err := c.readyInSlices(ctx, namespace, service)
	if err != nil {
		return 0, 0, err
	}
	if revision == "" {
		return len(ready), 0, nil
	}
	wanted, err := list[metav1.PartialObjectMetadata](ctx, c, pods, namespace, hashLabel+"="+revision, metadataOnly, nil)
	if err != nil {
		return 0, 0, err
	}
	for _, name := range ready {
		if slices.ContainsFunc(wanted, func(pod metav1.PartialObjectMetadata) bool { return pod.Name == name }) {
			matching++
		} else {
			others++
		}
	}
	return matching, others, nil
}

// endpoint is an entry of an EndpointSlice, or an address of Endpoints.
type endpoint struct {
	Target     corev1.ObjectReference `json:"targetRef"`
	Conditions struct {
		Ready *bool `json:"ready"`
	} `json:"conditions"`
}

// readyInSlices names the ready pods as gateways see them. Slices can be seconds behind Endpoints, because their
// controller backs off whenever its cache is stale. The stock RBAC covers only Endpoints, so those may have to do.
func (c *Client) readyInSlices(ctx context.Context, namespace, service string) (names []string, err error) {
	type slice struct {
		Endpoints []endpoint `json:"endpoints"`
	}
	found, err := list[slice](ctx, c, endpointSlices, namespace, "kubernetes.io/service-name="+service, "", nil)
	if apierrors.IsForbidden(err) || err == nil && len(found) == 0 {
		return c.readyInEndpoints(ctx, namespace, service)
	}
	for _, s := range found {
		for _, e := range s.Endpoints {
			if e.Conditions.Ready == nil || *e.Conditions.Ready {
				names = append(names, e.Target.Name)
			}
		}
	}
	return names, err
}

func (c *Client) readyInEndpoints(ctx context.Context, namespace, service string) (names []string, err error) {
	var found struct {
		Subsets []struct {
			Addresses []endpoint `json:"addresses"`
		} `json:"subsets"`
	}
	err = c.get(ctx, endpoints, namespace, service, &found)
	for _, subset := range found.Subsets {
		for _, address := range subset.Addresses {
			names = append(names, address.Target.Name)
		}
	}
	return names, err
}
