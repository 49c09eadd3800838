package plugin_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// confined returns the kubeconfig of an account that has the stock rights and some verbs on HTTPRoutes, in the
// rig's namespace only. So a follower that uses it sees no other test's routes.
func (r *rig) confined(verbs string, moreRules ...string) string {
	r.t.Helper()
	rules := fmt.Sprintf(`{apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [%s]}`, verbs)
	for _, rule := range moreRules {
		rules += ", " + rule
	}
	r.apply(`
apiVersion: v1
kind: ServiceAccount
metadata: {name: confined, namespace: %[1]s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: stock, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: argo-rollouts}
subjects: [{kind: ServiceAccount, name: confined, namespace: %[1]s}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: routes, namespace: %[1]s}
rules: [%[2]s]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: routes, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: routes}
subjects: [{kind: ServiceAccount, name: confined, namespace: %[1]s}]`, r.ns, rules)
	r.Expect(r.cluster.awaitRight(r.t.Context(), r.ns, "confined")).To(Succeed())
	kubeconfig, err := r.cluster.KubeconfigFor(r.t.Context(), r.ns, "confined")
	r.Expect(err).NotTo(HaveOccurred())
	return kubeconfig
}

// proxy returns a kubeconfig through which each request is shown to see.
func (r *rig) proxy(see func(*http.Request)) string {
	r.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", r.cluster.kubeconfig)
	r.Expect(err).NotTo(HaveOccurred())
	upstream, err := url.Parse(config.Host)
	r.Expect(err).NotTo(HaveOccurred())
	proxy := &httputil.ReverseProxy{Rewrite: func(req *httputil.ProxyRequest) { see(req.In); req.SetURL(upstream) }}
	proxy.Transport, err = rest.TransportFor(config)
	r.Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(proxy)
	r.t.Cleanup(server.Close)

	path := filepath.Join(r.t.TempDir(), "kubeconfig")
	r.Expect(os.WriteFile(path, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c,
  clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}]}`, server.URL), 0o600)).To(Succeed())
	return path
}

// stripAnnotations has a webhook remove every annotation from the routes in the rig's namespace.
func (r *rig) stripAnnotations() {
	r.t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(req.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: []byte(`[{"op": "add", "path": "/metadata/annotations", "value": {}}]`),
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	r.t.Cleanup(server.Close)
	r.Expect(r.cluster.Client.Create(r.t.Context(), &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: r.ns},
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name: "strip.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionregistrationv1.SideEffectClassNone),
			ClientConfig: admissionregistrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.ns}},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{gatewayGroup}, APIVersions: []string{"*"}, Resources: []string{"httproutes"}},
			}},
		}},
	})).To(Succeed())
	probe := r.httpRoute("probe", paired)
	r.Eventually(func(g Gomega) {
		stored, err := probe.api().Patch(r.t.Context(), probe.name, types.MergePatchType, []byte(`{"metadata": {"annotations": {"a": "b"}}}`),
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(stored.GetAnnotations()).To(BeEmpty())
	}, "1m", "100ms").Should(Succeed())
}
