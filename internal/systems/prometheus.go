package systems

import (
	_ "embed"
	"fmt"
	"net/url"
	"runtime"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/providers"
)

var (
	//go:embed scrape-pods.yaml
	scrapePods string
	//go:embed scrape-proxy.yaml
	scrapeProxy string
)

func prometheus(versions pins) System {
	const name, port = "prometheus", 17300
	version := versions[name]
	release := "https://github.com/prometheus/prometheus/releases/download/" + version
	folder := fmt.Sprintf("prometheus-%s.linux-%s", strings.TrimPrefix(version, "v"), runtime.GOARCH)
	program := Program{PodImage: "quay.io/prometheus/prometheus:" + version, Program: providers.Program{
		Name: name, Version: version, VersionArgs: []string{"--version"}, Sources: []providers.Source{
			providers.Conda{Package: name, Version: version, Binary: name},
			providers.Download{URL: release + "/" + folder + ".tar.gz", Checksums: release + "/sha256sums.txt", Member: folder + "/prometheus"},
		},
	}}
	return System{Namespace: "monitoring", Programs: []Program{program}, Port: port, Plan: func(site Site) (Plan, error) {
		job, template, err := scrapeJob(site)
		return Plan{Config: "global: {scrape_interval: 1s}\nscrape_configs:\n" + job, AnalysisTemplate: template, Servers: []Server{{
			Name: name, Program: program, ReadyPort: port, ReadyPath: ReadyPath,
			Args: []string{"--config.file=" + site.ConfigFile, "--storage.tsdb.path=" + site.Dir + "/data", "--web.listen-address=" + site.Listen(port), "--log.level=warn"},
		}}}, err
	}}
}

// scrapeJob scrapes either the gateway or the Pods, so that a template which reads the wrong one finds no data.
func scrapeJob(site Site) (job, analysisTemplate string, err error) {
	metered, ok := site.Gateway.(providers.Metered)
	if !ok || site.inPod() && metered.Metrics().PodPort == 0 {
		return fmt.Sprintf(scrapePods, site.Kubeconfig), trueweight.DeployFile("analysis.yaml"), nil
	}
	metrics := metered.Metrics()
	source, err := url.Parse(metrics.URL)
	if err != nil {
		return "", "", fmt.Errorf("the metrics of %s: %w", site.Gateway.Name(), err)
	}
	job = fmt.Sprintf("- {job_name: gateway, metrics_path: %q, static_configs: [{targets: [%q]}]}", source.Path, source.Host)
	if proxy := site.Gateway.Helm().Proxy; site.inPod() {
		job = fmt.Sprintf(scrapeProxy, source.Path, proxy.Namespace, labels.Set(proxy.Labels), metrics.PodPort)
	}
	return job, metrics.AnalysisTemplate, nil
}
