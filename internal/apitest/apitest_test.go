package apitest_test

import (
	"net"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/providers"
)

func TestStockRBACIsEnforced(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	server := apitest.Start(t)
	g.Expect(server.InstallGatewayAPI(ctx, "v1.7.1", providers.Standard)).To(Succeed())
	g.Expect(server.InstallRollouts(ctx)).To(Succeed())

	kubeconfig, err := server.KubeconfigFor(ctx, kube.RolloutsNamespace, kube.RolloutsAccount)
	g.Expect(err).NotTo(HaveOccurred())
	controller, err := kube.Connect(net.Dialer{}, kubeconfig, "")
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(controller.List(ctx, &rolloutsv1.RolloutList{})).To(Succeed())
	g.Expect(controller.List(ctx, &gatewayv1.HTTPRouteList{})).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	g.Expect(server.Client.List(ctx, &gatewayv1.HTTPRouteList{})).To(Succeed())
}
