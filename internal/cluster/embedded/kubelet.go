package embedded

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

// PodRange holds the Pods' addresses. The API server refuses loopback addresses in EndpointSlices.
const PodRange = "10.244.0.0/16"

const nodeName = "embedded"

// Kubelet stands in for the kubelet, and for nothing else: it runs each Pod as a local process with its own address.
type Kubelet struct {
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
func (k *Kubelet) Start(ctx context.Context, config *rest.Config) error {
	var err error
	if k.core, err = corev1client.NewForConfig(config); err != nil {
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
	if _, err := k.core.Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create the node: %w", err)
	}

	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: k.core.Events(metav1.NamespaceAll)})
	k.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "trueweight", Host: nodeName})
	k.pods, k.refused = map[types.UID]*pod{}, sets.New[types.UID]()
	k.lastIP = netip.MustParsePrefix(PodRange).Addr()
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(k.core.RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { k.seen(ctx, object.(*corev1.Pod)) },
			UpdateFunc: func(_, object any) { k.seen(ctx, object.(*corev1.Pod)) },
			DeleteFunc: k.deleted,
		},
	})
	k.running.Go(func() { informer.RunWithContext(ctx) })
	return nil
}

// Wait returns when every process has ended, after the context of Start has.
func (k *Kubelet) Wait() { k.running.Wait() }

func (k *Kubelet) seen(ctx context.Context, object *corev1.Pod) {
	p := k.pods[object.UID]
	if k.refused.Has(object.UID) {
		return
	}
	if p == nil {
		if err := k.check(object); err != nil {
			k.refused.Insert(object.UID)
			k.events.Event(object, corev1.EventTypeWarning, "CannotRun", err.Error())
			return
		}
		executable := k.Images[object.Spec.Containers[0].Image]
		// Addresses are not reused, so a gateway with a stale endpoint cannot reach another Pod by luck.
		k.lastIP = k.lastIP.Next()
		p = newPod(object, k.lastIP.String(), executable, k.LogFile, k.core.Pods(object.Namespace))
		k.pods[object.UID] = p
		k.running.Go(func() { p.run(ctx) })
	}
	if object.DeletionTimestamp != nil {
		p.terminate(object.DeletionGracePeriodSeconds)
	}
}

// check says why a Pod cannot run as a plain process.
func (k *Kubelet) check(object *corev1.Pod) error {
	container := object.Spec.Containers[0]
	const remedy = "use CLUSTER=kind for such a Pod"
	switch {
	case k.Images[container.Image] == "":
		return fmt.Errorf("the embedded cluster has no container engine and cannot run the image %s: use the image %s, or %s",
			container.Image, strings.Join(slices.Sorted(maps.Keys(k.Images)), " or "), remedy)
	case len(object.Spec.Containers)+len(object.Spec.InitContainers) > 1:
		return errors.New("the embedded cluster runs only Pods with one container: " + remedy)
	case len(container.VolumeMounts) > 0:
		return errors.New("the embedded cluster mounts no volumes: " + remedy)
	}
	_, envErr := environment(object, "")
	_, probeErr := newProbe(container, "")
	return cmp.Or(envErr, probeErr)
}

func (k *Kubelet) deleted(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	uid := object.(*corev1.Pod).UID
	k.refused.Delete(uid)
	if p := k.pods[uid]; p != nil {
		p.terminate(nil)
		delete(k.pods, uid)
	}
}
