package kind

import (
	"context"
	"fmt"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// replaceControllers stops the Rollouts controllers, and starts either two that elect a leader or a lone one.
func (n Node) replaceControllers(ctx context.Context, elect bool) error {
	w := n.Controllers[target.RolloutsController]
	api, err := n.Target.Connect()
	if err == nil {
		err = n.Interrupt(ctx, target.RolloutsController)
	}
	if err != nil {
		return err
	}
	deployment, container, err := findDeployment(ctx, api, w)
	if err != nil {
		return err
	}
	patch := client.MergeFrom(deployment.DeepCopy())
	*deployment.Spec.Replicas, container.Args = 1, slices.DeleteFunc(container.Args, func(arg string) bool { return arg == cluster.ElectFlag })
	if elect {
		*deployment.Spec.Replicas, container.Args = 2, append(container.Args, cluster.ElectFlag)
	}
	if err = api.Patch(ctx, deployment, patch); err == nil {
		_, _, err = awaitReady(ctx, api, w)
	}
	return err
}

// killLeader deletes its pod at once, as the loss of a node would. The Lease names it as POD_UUID.
func (n Node) killLeader(ctx context.Context) error {
	api, err := n.Target.Connect()
	if err != nil {
		return err
	}
	var lease coordinationv1.Lease
	if err := api.Get(ctx, client.ObjectKey{Namespace: kube.RolloutsNamespace, Name: "argo-rollouts-controller-lock"}, &lease); err != nil {
		return fmt.Errorf("find the leader: %w", err)
	}
	leader := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: lease.Namespace}}
	leader.Name, _, _ = strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
	return api.Delete(ctx, leader, client.GracePeriodSeconds(0))
}
