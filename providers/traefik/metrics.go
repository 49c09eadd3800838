package traefik

import (
	_ "embed"

	"github.com/trueweight/trueweight/providers"
)

// metricsAddress has the port at which the chart serves them by default.
const metricsAddress = "127.0.0.1:9100"

//go:embed analysis.yaml
var analysis string

// Metrics implements providers.Metered.
func (Provider) Metrics() providers.Metrics {
	return providers.Metrics{URL: "http://" + metricsAddress + "/metrics", PodPort: 9100, AnalysisTemplate: analysis}
}
