package contour

import (
	_ "embed"

	"github.com/trueweight/trueweight/providers"
)

//go:embed analysis.yaml
var analysis string

// Metrics implements providers.Metered.
func (Provider) Metrics() providers.Metrics {
	return providers.Metrics{URL: "http://127.0.0.1:8002/stats/prometheus", PodPort: 8002, AnalysisTemplate: analysis}
}
