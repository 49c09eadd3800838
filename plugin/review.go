package plugin

import (
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trueweight/trueweight/plugin/internal/decide"
)

// Pods are a Rollout's pods, as far as the plugin looks at them.
type Pods struct {
	ReplicaSets []ReplicaSet
	// Annotations are those of the current revision's ReplicaSet.
	Annotations map[string]string
	// Endpoints are by Service. The plugin does not wait for one that has no entry.
	Endpoints map[string]Endpoints
}

// ReplicaSet is one revision of a Rollout.
type ReplicaSet struct {
	// Revision is the pod template hash.
	Name, Revision string
	Created        time.Time
	// Available leaves out pods that are about to be scaled away.
	Available int64
}

// Endpoints are the pods behind a Service.
type Endpoints struct {
	// Ready gives the revision of each ready pod, by its name.
	Ready map[string]string
	// Written is when they last changed, or zero.
	Written time.Time
}

// Standing is what the plugin makes of a Rollout as it is now.
type Standing struct {
	// Changes are the routes whose spec is not as the Rollout wants it, as they should be.
	Changes []*unstructured.Unstructured
	// Waits say what keeps a canary from going on, or a promotion from ending. The brief waits of every step are left out.
	Waits []string
}

// briefly is how long the controller takes to ask again.
const briefly = 10 * time.Second

// Review plans the weight that the controller last asked for, and judges the routes as the plugin would. It makes no request.
// The error is that of an invalid config.
func Review(ro *v1alpha1.Rollout, cluster Cluster, pods Pods, now time.Time) (Standing, error) {
	d, err := newDryRun(ro, cluster, pods, now)
	if err != nil {
		return Standing{}, err
	}
	req := decide.Request{Method: decide.SetWeight}
	// With a stable pod unready, the status keeps the weight from before an abort, although the plugin has gone back.
	back := ro.Status.Abort || ro.Status.StableRS == ro.Status.CurrentPodHash
	if last := ro.Status.Canary.Weights; last != nil && (!back || ro.Spec.Strategy.Canary.DynamicStableScale) {
		req.Weight, req.Experiments = last.Canary.Weight, last.Additional
	}
	call, outcomes := d.plan(req)
	var s Standing
	for _, o := range outcomes {
		if o.SpecChanged && o.Refused == nil && !o.Skipped {
			s.Changes = append(s.Changes, &o.Route.Unstructured)
		}
	}
	for _, wait := range call.Judge(call.Complete(outcomes)).Waits {
		lasts := wait.Until.IsZero() || wait.Until.Sub(now) > briefly
		if lasts && (call.Phase.Forward() || len(wait.Services) > 0) {
			s.Waits = append(s.Waits, wait.Message)
		}
	}
	return s, nil
}
