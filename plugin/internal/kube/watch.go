package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/trueweight/trueweight/plugin/internal/decide"
)

// The resources that can be watched besides routes. An EndpointSlice goes by the name of its Service.
var (
	Rollouts       = rollouts.plural
	ReplicaSets    = replicaSets.plural
	Experiments    = experiments.plural
	EndpointSlices = endpointSlices.plural
)

// Object identifies something to watch.
type Object struct{ Resource, Namespace, Name string }

// Change is what a watch reports.
type Change struct {
	Object
	// Version is a RolloutVersion, a ReplicaSetVersion, or else the resource version.
	Version, ResourceVersion string
}

// RolloutVersion changes when a Rollout is aborted, edited, replaced, deleted or given a new revision, and not with
// the rest of its status.
func RolloutVersion(ro *v1alpha1.Rollout) string {
	return fmt.Sprintln(ro.UID, ro.Generation, ro.Status.Abort, ro.Status.CurrentPodHash, ro.DeletionTimestamp != nil)
}

// ReplicaSetVersion changes with the pods that can serve.
func ReplicaSetVersion(rs decide.ReplicaSet) string { return fmt.Sprintln(rs.Ready, rs.Available) }

// watchEvent has the little that is needed of any object, or of the Status that ends a watch.
type watchEvent struct {
	Type   watch.EventType `json:"type"`
	Object struct {
		Metadata struct {
			Namespace, Name, ResourceVersion string
			UID                              types.UID
			Generation                       int64
			DeletionTimestamp                *metav1.Time
			Labels                           map[string]string
		}
		Spec    struct{ Replicas int64 }
		Status  json.RawMessage
		Message string
	} `json:"object"`
}

// watchLifetime has the server end a watch now and then, which also ends one whose connection has silently died.
const watchLifetime = 10 * time.Minute

// Watch reports each change to a resource in a namespace, or in all if that is empty, until it fails or the context
// ends. It calls began once it is sure to miss no further change. It reads no existing object, so it costs no list.
func (c *Client) Watch(ctx context.Context, plural, namespace string, began func(), changed func(Change)) error {
	follow := func(r resource) error {
		var first metav1.PartialObjectMetadataList
		if err := decode(r.request(c.rest.Get(), namespace, "").Param("limit", "1").SetHeader("Accept", metadataOnly).Do(ctx), &first); err != nil {
			return err
		}
		for from := first.ResourceVersion; ; began = func() {} {
			if err := c.stream(ctx, r, namespace, &from, began, changed); err != nil {
				return err
			}
		}
	}
	for _, r := range []resource{rollouts, replicaSets, experiments, endpointSlices} {
		if r.plural == plural {
			return follow(r)
		}
	}
	return c.served(plural, follow)
}

// stream reads one watch request to its end, and moves from along.
func (c *Client) stream(ctx context.Context, r resource, namespace string, from *string, began func(), changed func(Change)) error {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime+time.Minute)
	defer cancel()
	req := r.request(c.rest.Get(), namespace, "").Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", *from).Param("timeoutSeconds", fmt.Sprint(watchLifetime.Seconds()))
	if r == replicaSets {
		req.Param("labelSelector", hashLabel)
	} else if r != rollouts {
		req.SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
	}
	opened := time.Now()
	body, err := req.Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	began()
	for events := json.NewDecoder(body); ; {
		var event watchEvent
		switch err := events.Decode(&event); {
		case errors.Is(err, io.EOF) && time.Since(opened) > time.Second:
			return nil
		case err != nil:
			return fmt.Errorf("watch %s: %w", r.plural, err)
		case event.Type == watch.Error:
			return apierrors.NewResourceExpired(event.Object.Message)
		}
		*from = event.Object.Metadata.ResourceVersion
		if event.Type != watch.Bookmark {
			changed(event.change(r))
		}
	}
}

func (e watchEvent) change(r resource) Change {
	meta := e.Object.Metadata
	c := Change{Object: Object{r.plural, meta.Namespace, meta.Name}, Version: meta.ResourceVersion, ResourceVersion: meta.ResourceVersion}
	switch r {
	case endpointSlices:
		c.Name = meta.Labels[serviceLabel]
	case replicaSets:
		var rs replicaSet
		if e.Type != watch.Deleted && json.Unmarshal(e.Object.Status, &rs.Status) == nil {
			rs.Spec.Replicas = e.Object.Spec.Replicas
		}
		c.Version = ReplicaSetVersion(rs.facts())
	case rollouts:
		var status struct {
			Abort          bool
			CurrentPodHash string
		}
		_ = json.Unmarshal(e.Object.Status, &status) // A new Rollout has no status.
		ro := v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{Abort: status.Abort, CurrentPodHash: status.CurrentPodHash}}
		if ro.UID, ro.Generation, ro.DeletionTimestamp = meta.UID, meta.Generation, meta.DeletionTimestamp; e.Type == watch.Deleted {
			ro.DeletionTimestamp = &metav1.Time{}
		}
		c.Version = RolloutVersion(&ro)
	}
	return c
}
