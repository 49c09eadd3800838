package apitest_test

import (
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/cluster/apitest"
	"github.com/trueweight/trueweight/internal/cluster/install"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/matrix"
)

func TestStockRBACIsEnforced(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	server := apitest.Start(t)
	g.Expect(server.InstallGatewayAPI(ctx, "v1.7.1", matrix.Standard)).To(Succeed())
	g.Expect(server.InstallRollouts(ctx)).To(Succeed())

	kubeconfig, err := server.KubeconfigFor(ctx, install.RolloutsNamespace, install.RolloutsAccount)
	g.Expect(err).NotTo(HaveOccurred())
	controller, err := kube.Connect(kubeconfig, "")
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(controller.List(ctx, &rolloutsv1.RolloutList{})).To(Succeed())
	g.Expect(controller.List(ctx, &gatewayv1.HTTPRouteList{})).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	g.Expect(server.Client.List(ctx, &gatewayv1.HTTPRouteList{})).To(Succeed())
}
