package kube

import (
	"context"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/internal/decide"
)

var (
	pods           = resource{"/api/v1", "pods"}
	endpoints      = resource{"/api/v1", "endpoints"}
	endpointSlices = resource{"/apis/discovery.k8s.io/v1", "endpointslices"}
)

const serviceLabel = "kubernetes.io/service-name"

// Endpoints reads the ready pods behind one of the Rollout's Services, and counts those of a revision.
// With no revision, all of them count.
func (c *Client) Endpoints(ctx context.Context, ro *v1alpha1.Rollout, service, revision string) (decide.Endpoints, error) {
	found, err := c.readyInSlices(ctx, ro.Namespace, service)
	var sure bool
	if found.Matching, sure = countByName(ro, revision, found.Ready); err == nil && !sure {
		var matching []metav1.PartialObjectMetadata
		matching, err = list(ctx, c, pods, ro.Namespace, revisionSelector(ro, revision), metadataOnly, func(pod metav1.PartialObjectMetadata) bool {
			return slices.Contains(found.Ready, pod.Name)
		})
		found.Matching = len(matching)
	}
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return decide.Endpoints{Absent: apierrors.IsNotFound(err), Hidden: apierrors.IsForbidden(err)}, nil
	}
	return found, err
}

// countByName saves a list where every pod is named after one of the Rollout's two current ReplicaSets, as is usual.
func countByName(ro *v1alpha1.Rollout, revision string, names []string) (matching int, sure bool) {
	if revision == "" {
		return len(names), true
	}
	for _, name := range names {
		of := func(revision string) bool { return strings.HasPrefix(name, ro.Name+"-"+revision+"-") }
		if of(revision) {
			matching++
		} else if !of(ro.Status.StableRS) && !of(ro.Status.CurrentPodHash) {
			return 0, false
		}
	}
	return matching, true
}

// endpoint is an entry of an EndpointSlice, or an address of Endpoints.
type endpoint struct {
	Target     corev1.ObjectReference `json:"targetRef"`
	Conditions struct {
		Ready *bool `json:"ready"`
	} `json:"conditions"`
}

// addReady adds the endpoints of one object. A pod counts once, though it is in a slice for each address family.
func addReady(into *decide.Endpoints, meta metav1.ObjectMeta, endpoints []endpoint) {
	for _, e := range endpoints {
		if ptr.Deref(e.Conditions.Ready, true) && !slices.Contains(into.Ready, e.Target.Name) {
			into.Ready = append(into.Ready, e.Target.Name)
		}
	}
	for _, entry := range meta.ManagedFields {
		if entry.Time != nil && entry.Time.After(into.Written) {
			into.Written = entry.Time.Time
		}
	}
}

// readyInSlices names the ready pods as gateways see them. Slices can be seconds behind Endpoints, because their
// controller backs off whenever its cache is stale. The stock RBAC covers only Endpoints, so those may have to do.
func (c *Client) readyInSlices(ctx context.Context, namespace, service string) (ready decide.Endpoints, err error) {
	type slice struct {
		metav1.ObjectMeta `json:"metadata"`
		Endpoints         []endpoint `json:"endpoints"`
	}
	found, err := list[slice](ctx, c, endpointSlices, namespace, serviceLabel+"="+service, "", nil)
	if apierrors.IsForbidden(err) || err == nil && len(found) == 0 {
		return c.readyInEndpoints(ctx, namespace, service)
	}
	for _, s := range found {
		addReady(&ready, s.ObjectMeta, s.Endpoints)
	}
	return ready, err
}

func (c *Client) readyInEndpoints(ctx context.Context, namespace, service string) (ready decide.Endpoints, err error) {
	var found struct {
		metav1.ObjectMeta `json:"metadata"`
		Subsets           []struct {
			Addresses []endpoint `json:"addresses"`
		} `json:"subsets"`
	}
	err = c.get(ctx, endpoints, namespace, service, &found)
	for _, subset := range found.Subsets {
		addReady(&ready, found.ObjectMeta, subset.Addresses)
	}
	return ready, err
}
