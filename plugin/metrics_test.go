package plugin_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

func TestMetricsDescribeACanaryOnlyWhileItLasts(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	log := gbytes.NewBuffer()
	r.ownPlugin(r.cluster.kubeconfig, log, "-metricsAddress=127.0.0.1:0")
	r.Eventually(log, "1m").Should(gbytes.Say(`serving metrics.*:\d+`))
	address := regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`).Find(log.Contents())
	scrape := func() string {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+string(address)+"/metrics", nil)
		r.Expect(err).NotTo(HaveOccurred())
		response, err := http.DefaultClient.Do(req)
		r.Expect(err).NotTo(HaveOccurred())
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		r.Expect(err).NotTo(HaveOccurred())
		return string(body)
	}

	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(20))
	web.sync()
	r.ok(r.setWeight(20))
	unlock := web.lock()
	r.ok(r.setWeight(50))
	rollout := `rollout="app",rollout_namespace="` + r.ns + `"`
	during := scrape()
	r.Expect(during).To(says(
		`gatewayapi_plugin_step_held{reason="RouteUpdateFailed",`+rollout+"} 1\n",
		`gatewayapi_plugin_wanted_weight_ratio{`+rollout+"} 0.5\n",
		`gatewayapi_plugin_live_weight_ratio{`+rollout+`,route="HTTPRoute `+r.ns+"/web\"} 0.2\n",
		"gatewayapi_plugin_drift_repairs_total 1\n", "gatewayapi_plugin_failed_writes_total 1\n",
		"gatewayapi_plugin_call_duration_seconds_count{method=\"SetWeight\"} 3\n",
	))

	alerts, err := os.ReadFile("../deploy/alerts.yaml")
	r.Expect(err).NotTo(HaveOccurred())
	used := regexp.MustCompile(`gatewayapi_plugin_\w+`).FindAllString(string(alerts), -1)
	r.Expect(used).NotTo(BeEmpty())
	r.Expect(during).To(says(used...), "every metric that the sample alerts use")

	unlock()
	r.aborted().settle()
	r.Expect(scrape()).NotTo(ContainSubstring(rollout))
}

func TestAMetricsPortThatIsTakenStopsNoRollout(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	r.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = taken.Close() }()
	var log bytes.Buffer
	r.ownPlugin(r.cluster.kubeconfig, &log, "-metricsAddress="+taken.Addr().String())
	web := r.httpRoute("web", paired)
	r.ok(r.setWeight(20))
	web.expect("stable=80 canary=20")
	r.plugin.Stop()
	r.Expect(log.String()).To(MatchRegexp(`\[ERROR\].*choose a free port`))
}
