// Package pods stands in for the kubelet, and for nothing else: it runs each Pod as a local process with its own address.
package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
)

// Range holds the Pods' addresses. The API server refuses loopback addresses in EndpointSlices.
const Range = "10.244.0.0/16"

const nodeName = "embedded"

// Runner runs the Pods of one cluster.
type Runner struct {
	// Images maps each image that can run to its executable. A Pod of any other image stays pending, with an Event.
	Images map[string]string
	// LogFile receives the output of every Pod, and the runner's own errors.
	LogFile string

	core    corev1client.CoreV1Interface
	events  record.EventRecorder
	running sync.WaitGroup
	// Only the informer's goroutine touches these.
	pods    map[types.UID]*pod
	refused sets.Set[types.UID]
	lastIP  netip.Addr
}

// Start registers the node and runs Pods until the context ends.
func (r *Runner) Start(ctx context.Context, config *rest.Config) error {
	var err error
	if r.core, err = corev1client.NewForConfig(config); err != nil {
		return err
	}
	// The EndpointSlice controller ignores Pods on a node that it does not know.
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		},
	}
	if _, err := r.core.Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create the node: %w", err)
	}

	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: r.core.Events(metav1.NamespaceAll)})
	r.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "trueweight", Host: nodeName})
	r.pods, r.refused = map[types.UID]*pod{}, sets.New[types.UID]()
	r.lastIP = netip.MustParsePrefix(Range).Addr()
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(r.core.RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { r.seen(ctx, object.(*corev1.Pod)) },
			UpdateFunc: func(_, object any) { r.seen(ctx, object.(*corev1.Pod)) },
			DeleteFunc: r.deleted,
		},
	})
	r.running.Go(func() { informer.RunWithContext(ctx) })
	return nil
}

// Wait returns when every process has ended, after the context of Start has.
func (r *Runner) Wait() { r.running.Wait() }

func (r *Runner) seen(ctx context.Context, object *corev1.Pod) {
	p := r.pods[object.UID]
	if r.refused.Has(object.UID) {
		return
	}
	if p == nil {
		if err := r.check(object); err != nil {
			r.refused.Insert(object.UID)
			r.events.Event(object, corev1.EventTypeWarning, "CannotRun", err.Error())
			return
		}
		executable := r.Images[object.Spec.Containers[0].Image]
		// Addresses are not reused, so a gateway with a stale endpoint cannot reach another Pod by luck.
		r.lastIP = r.lastIP.Next()
		p = newPod(object, r.lastIP.String(), executable, r.LogFile, r.core.Pods(object.Namespace))
		r.pods[object.UID] = p
		r.running.Go(func() { p.run(ctx) })
	}
	if object.DeletionTimestamp != nil {
		p.terminate(object.DeletionGracePeriodSeconds)
	}
}

// check says why a Pod cannot run as a plain process.
func (r *Runner) check(object *corev1.Pod) error {
	container := object.Spec.Containers[0]
	const remedy = "use CLUSTER=kind for such a Pod"
	switch {
	case r.Images[container.Image] == "":
		return fmt.Errorf("the embedded cluster has no container engine and cannot run the image %s: use the image %s, or %s",
			container.Image, strings.Join(slices.Sorted(maps.Keys(r.Images)), " or "), remedy)
	case len(object.Spec.Containers)+len(object.Spec.InitContainers) > 1:
		return errors.New("the embedded cluster runs only Pods with one container: " + remedy)
	case len(container.VolumeMounts) > 0:
		return errors.New("the embedded cluster mounts no volumes: " + remedy)
	}
	_, envErr := environment(object, "")
	_, probeErr := newProbe(container, "")
	return cmp.Or(envErr, probeErr)
}

func (r *Runner) deleted(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	uid := object.(*corev1.Pod).UID
	r.refused.Delete(uid)
	if p := r.pods[uid]; p != nil {
		p.terminate(nil)
		delete(r.pods, uid)
	}
}
