package systems

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"strings"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const prometheusProgram = "prometheus"

//go:embed prometheus.yaml
var scrapePods string

func prometheus(versions pins) System {
	version := versions[prometheusProgram]
	release := "https://github.com/prometheus/prometheus/releases/download/" + version
	folder := fmt.Sprintf("prometheus-%s.linux-%s", strings.TrimPrefix(version, "v"), runtime.GOARCH)
	return System{Start: startPrometheus, Programs: []providers.Program{{
		Name: prometheusProgram, Version: version, VersionArgs: []string{"--version"}, Sources: []providers.Source{
			providers.Conda{Package: prometheusProgram, Version: version, Binary: prometheusProgram},
			providers.Download{URL: release + "/" + folder + ".tar.gz", Checksums: release + "/sha256sums.txt", Member: folder + "/prometheus"},
		},
	}}}
}

// startPrometheus scrapes either the gateway or the Pods, so that a template which reads the wrong one finds no data.
func startPrometheus(ctx context.Context, host *providers.Host, gateway providers.Provider) (target.Access, error) {
	address := loopback(17300)
	access := target.Access{URL: "http://" + address, AnalysisTemplate: trueweight.DeployFile("analysis.yaml")}
	job := fmt.Sprintf(scrapePods, host.Kubeconfig)
	if metered, ok := gateway.(providers.Metered); ok {
		metrics := metered.Metrics()
		source, err := url.Parse(metrics.URL)
		if err != nil {
			return target.Access{}, fmt.Errorf("the metrics of %s: %w", gateway.Name(), err)
		}
		access.AnalysisTemplate = metrics.AnalysisTemplate
		job = fmt.Sprintf("- {job_name: gateway, metrics_path: %q, static_configs: [{targets: [%q]}]}", source.Path, source.Host)
	}
	config, err := host.WriteFile("prometheus.yaml", []byte("global: {scrape_interval: 1s}\nscrape_configs:\n"+job))
	if err != nil {
		return target.Access{}, err
	}
	if err := host.Run(prometheusProgram, prometheusProgram, nil, "--config.file="+config, "--web.listen-address="+address, "--log.level=warn"); err != nil {
		return target.Access{}, err
	}
	return access, cluster.AwaitHTTP(ctx, "Prometheus", access.URL+"/-/ready", http.StatusOK)
}
