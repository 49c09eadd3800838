package framework

import (
	"bytes"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/discovery"
)

// Updates returns the API server's count of updates to all routes of a kind, other than to their status, and of those
// that it refused because the route had changed since it was read.
func (e *Env) Updates(kind Kind) (all, conflicts int) {
	c, err := discovery.NewDiscoveryClientForConfig(e.Client.Config)
	e.Must(err)
	text, err := c.RESTClient().Get().AbsPath("/metrics").DoRaw(e.Ctx)
	e.Must(err)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	e.Must(err)
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if labels["verb"] == "PUT" && labels["resource"] == strings.ToLower(string(kind))+"s" && labels["subresource"] == "" {
			count := int(metric.GetCounter().GetValue())
			if all += count; labels["code"] == "409" {
				conflicts += count
			}
		}
	}
	return all, conflicts
}
